#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "askwhen/compare_parts.h"
#include "askwhen/error.h"
#include "askwhen/task.h"
#include "base/class_counter.h"
#include "bindings.h"
#include "outlier_warnings.h"
#include "report/report.h"
#include "session/item_json.h"

namespace askwhen::python {
namespace {

/// A comparison whose trials Python schedules on threads or Dask workers.
class TrialRunner {
 public:
  /// `chunks` yields the rows' ItemChunk objects, and `labels` holds each row's label as JSON.
  TrialRunner(std::string_view task, const Schema& schema, const Solver& solver, const nb::iterable& chunks,
              const std::vector<std::string>& labels, const std::vector<std::string>& rules,
              std::optional<std::uint64_t> trial_count, double holdout)
      : study_{schema, solver.problem, {}}, options_(make_compare_options(parse_task_json(task).settings, rules)) {
    options_.trial_count = trial_count.value_or(options_.trial_count);
    Dataset dataset;
    for (const nb::handle chunk : chunks) {
      std::ranges::copy(nb::cast<const ItemChunk&>(chunk).items, std::back_inserter(dataset.items));
    }
    issue_warnings(run_without_gil([&] { return initialize_study(std::move(dataset), labels, holdout); }));
  }

  std::size_t size() const { return options_.trial_count; }
  void request_stop() { stop_source_.request_stop(); }

  nb::dict run_trial(std::size_t index) const {
    nb::dict fields;
    for (const auto& [name, bytes] :
         run_without_gil([&] { return run_comparison_trial(study_, options_, index, stop_source_.get_token()); })) {
      fields[name.c_str()] = nb::bytes(bytes.data(), bytes.size());
    }
    return fields;
  }

  /// Returns the comparison as JSON and as text, and a function of the command and the thread count that renders the
  /// HTML report on demand.
  std::tuple<std::string, std::string, nb::object> aggregate_results(
      const std::vector<std::map<std::string, nb::bytes>>& results) const {
    std::vector<Snapshot> trials(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      for (const auto& [name, bytes] : results[i]) trials[i][name].assign(bytes.c_str(), bytes.size());
    }
    const Comparison comparison = run_without_gil([&] { return aggregate_trials(study_, options_, trials); });
    const auto render_page = [study = study_, base_options = options_, comparison](const std::string& command,
                                                                                   unsigned thread_count) {
      const nb::gil_scoped_release release;
      CompareOptions options = base_options;
      options.thread_count = thread_count;
      Report report = make_comparison_report(comparison);
      report.command = command;
      add_comparison_diagnostics(report, study, options, comparison);
      return render_html(report);
    };
    return {format_comparison_json(comparison), render_text(make_comparison_report(comparison)),
            nb::cpp_function(render_page)};
  }

 private:
  /// Adds `labels` to `dataset`, validates the study, and returns a notice for each outlier among the labels.
  std::vector<std::string> initialize_study(Dataset dataset, const std::vector<std::string>& labels, double holdout) {
    Settings baseline_settings;
    baseline_settings.model = options_.baseline_model;
    baseline_settings.rule.name = "random";
    const Learner validator(study_.schema, study_.problem, baseline_settings);
    ClassCounter class_counter;
    OutlierScanner outlier_scanner(*study_.problem);
    for (std::size_t row_index = 0; row_index < dataset.size(); ++row_index) {
      try {
        validator.validate_input(dataset.items[row_index]);
        dataset.labels.push_back(parse_label_json(labels.at(row_index), validator));
        validator.validate_input(dataset.labels.back());
        class_counter.add_label(dataset.labels.back());
        outlier_scanner.add_label(dataset.labels.back(), row_index);
      } catch (const InputError& error) {
        throw InputError("row " + std::to_string(row_index) + ": " + error.what());
      }
    }
    study_.make_trial = make_shuffled_splits(std::move(dataset), holdout);
    validate_compare_options(study_, options_);
    return outlier_scanner.format_notices(study_.schema, "");
  }

  Study study_;
  CompareOptions options_;
  std::stop_source stop_source_;
};

}  // namespace

void bind_study(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<TrialRunner>(module, "TrialRunner")
      .def(
          nb::init<std::string_view, const Schema&, const Solver&, const nb::iterable&, const std::vector<std::string>&,
                   const std::vector<std::string>&, std::optional<std::uint64_t>, double>(),
          "task"_a, "schema"_a, "solver"_a, "chunks"_a, "labels"_a, "rules"_a, "trial_count"_a.none(), "holdout"_a)
      .def("__len__", &TrialRunner::size)
      .def("run_trial", &TrialRunner::run_trial)
      .def("request_stop", &TrialRunner::request_stop)
      .def("aggregate_results", &TrialRunner::aggregate_results);
}

}  // namespace askwhen::python
