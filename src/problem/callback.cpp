#include <algorithm>
#include <cmath>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/problem.h"
#include "problem/scratch_buffer.h"

namespace askwhen::problems {
namespace {

class Callback final : public Problem {
 public:
  Callback(std::size_t column_count, Solver solver, Sense sense)
      : Problem(Form::polytope, sense, column_count), solver_(std::move(solver)) {}

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override {
    // `Problem::solve` negates the costs for `Sense::max`, but `solver_` expects the original signs.
    ScratchBuffer<Vector> original_costs;
    original_costs.get().resize(costs.size());
    std::ranges::transform(costs, original_costs.get().begin(), [&](double cost) { return get_sign() * cost; });
    solver_(original_costs.get(), solution);
    if (!std::ranges::all_of(solution, [](double value) { return std::isfinite(value); })) {
      throw InputError("the callback's solution contains a value that is not finite");
    }
  }

 private:
  Solver solver_;
};

}  // namespace

ProblemPointer callback(std::size_t column_count, Solver solver, Sense sense) {
  if (column_count == 0 || !solver) {
    throw InputError("a callback problem requires a solver and at least one label column");
  }
  return std::make_shared<Callback>(column_count, std::move(solver), sense);
}

}  // namespace askwhen::problems
