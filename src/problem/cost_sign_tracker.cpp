#include "problem/cost_sign_tracker.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "problem/scratch_buffer.h"

namespace askwhen {

CostSignTracker::CostSignTracker(ProblemPointer problem)
    : Problem(problem->get_form(), problem->get_sense(), problem->get_label_column_count()),
      problem_(std::move(problem)) {}

ProblemPointer CostSignTracker::wrap_problem(ProblemPointer problem) {
  if (!problem->is_hard_for_negative_costs() || find_tracker(*problem) != nullptr) return problem;
  return std::make_shared<CostSignTracker>(std::move(problem));
}

void CostSignTracker::record_label(VectorView label) const {
  if (has_negative_cost(label)) has_negative_label_ = true;
}

void CostSignTracker::clamp_costs(std::span<double> costs) const {
  if (has_negative_label_) return;
  std::ranges::replace_if(costs, [&](double cost) { return get_sign() * cost < 0; }, 0.0);
}

void CostSignTracker::minimise(VectorView costs, std::span<double> solution) const {
  // `Problem::solve` negates the costs for `Sense::max`, and `problem_` expects the original signs.
  ScratchBuffer<Vector> original_costs;
  ScratchBuffer<Vector> exact_solution;
  original_costs.get().resize(costs.size());
  std::ranges::transform(costs, original_costs.get().begin(), [&](double cost) { return get_sign() * cost; });
  clamp_costs(original_costs.get());
  problem_->solve(original_costs.get(), exact_solution.get());
  std::ranges::copy(exact_solution.get(), solution.begin());
}

}  // namespace askwhen
