#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "askwhen/error.h"
#include "askwhen/task.h"
#include "bindings.h"
#include "config/program_file.h"
#include "signal_polling.h"

namespace askwhen::python {
namespace {

/// `function` takes and returns a float64 array.
Solver make_callback_solver(std::size_t size, nb::object function, bool is_maximization) {
  // The last reference can be released on any thread, so the deleter acquires the GIL.
  const std::shared_ptr<nb::object> shared_function(new nb::object(std::move(function)), [](nb::object* object) {
    const nb::gil_scoped_acquire acquire;
    delete object;
  });
  const auto solve_costs = [shared_function](VectorView costs, std::span<double> solution) {
    const nb::gil_scoped_acquire acquire;
    const auto result_array = nb::cast<nb::ndarray<const double, nb::ndim<1>, nb::c_contig>>(
        (*shared_function)(make_array(Vector(costs.begin(), costs.end()))));
    if (result_array.size() != solution.size()) {
      throw InputError("the solver returned " + std::to_string(result_array.size()) + " numbers for " +
                       std::to_string(solution.size()) + " costs; it must return one for each");
    }
    std::copy_n(result_array.data(), result_array.size(), solution.begin());
  };
  return {problems::callback(size, solve_costs, is_maximization ? Sense::max : Sense::min)};
}

}  // namespace

void bind_problem(nb::module_& module) {
  enable_signal_polling();
  nb::register_exception_translator([](const std::exception_ptr& exception, void* /*payload*/) {
    try {
      std::rethrow_exception(exception);
    } catch (const TimeLimitError& error) {
      PyErr_SetString(PyExc_TimeoutError, error.what());
    }
  });
  nb::class_<Solver>(module, "Solver")
      .def("__init__",
           [](Solver* self, std::string_view task, const std::vector<std::string>& labels) {
             new (self) Solver{run_without_gil([&] { return make_problem(parse_task_json(task).problem, labels); })};
           })
      .def_static("make_from_callback", &make_callback_solver)
      .def("describe_program", [](const Solver& self) { return self.problem->describe_program(); })
      .def("solve",
           [](const Solver& self, const InputMatrix& costs) {
             return make_array(run_without_gil([&] { return self.problem->solve(copy_to_matrix(costs)); }));
           })
      .def("regret",
           [](const Solver& self, const InputMatrix& predicted_costs, const InputMatrix& costs) {
             return make_array(run_without_gil([&] {
               return compute_regret(*self.problem, copy_to_matrix(predicted_costs), copy_to_matrix(costs));
             }));
           })
      .def("spo_plus", [](const Solver& self, const InputMatrix& predicted_costs, const InputMatrix& costs) {
        Matrix subgradients;
        Vector losses = run_without_gil([&] {
          return compute_spo_plus_loss(*self.problem, copy_to_matrix(predicted_costs), copy_to_matrix(costs),
                                       subgradients);
        });
        return std::pair(make_array(std::move(losses)), make_array(std::move(subgradients)));
      });

  module.def("read_program_text",
             [](const std::filesystem::path& path) { return read_program_text(path, path.string()); });
  module.def("read_variable_names", [](const std::string& name, const std::string& text) {
    return problems::read_variable_names({name, text});
  });
}

}  // namespace askwhen::python
