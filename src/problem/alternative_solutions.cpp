#include "problem/alternative_solutions.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "math/moments.h"

namespace askwhen {
namespace {

/// A smaller difference between two solution values is treated as rounding error.
constexpr double min_solution_delta = 1e-9;
/// Each perturbation costs one solve, so this count trades run time against the probability of finding the nearest tie.
constexpr int perturbation_count = 6;
// The perturbation scale, in standard deviations, shrinks when the solution changes and grows when it does not, so that
// the scale approaches the distance to the nearest tie.
constexpr double initial_perturbation_scale = 0.5;
constexpr double perturbation_shrink_factor = 0.5;
constexpr double perturbation_growth_factor = 2.5;
// These two terms keep the perturbation nonzero when all costs are equal, or all are zero.
constexpr double min_relative_cost_stddev = 0.01;
constexpr double min_absolute_cost_stddev = 1e-100;

using AlternativeVisitor = std::function<void(const AlternativeSolution&)>;

/// The swap that is nearest to a tie exchanges the worst selected column with the best unselected column, so only the
/// swaps that involve one of those two columns are visited.
void visit_swaps(const Problem& problem, VectorView costs, VectorView solution, const AlternativeVisitor& visitor) {
  std::optional<std::size_t> worst_selected_index;
  std::optional<std::size_t> best_unselected_index;
  const auto compute_gap = [&](std::size_t removed_index, std::size_t added_index) {
    return problem.get_sign() * (costs[added_index] - costs[removed_index]);
  };
  for (std::size_t k = 0; k < costs.size(); ++k) {
    if (solution[k] != 0 && (!worst_selected_index || compute_gap(*worst_selected_index, k) > 0)) {
      worst_selected_index = k;
    }
    if (solution[k] == 0 && (!best_unselected_index || compute_gap(*best_unselected_index, k) < 0)) {
      best_unselected_index = k;
    }
  }
  if (!worst_selected_index || !best_unselected_index) return;
  thread_local AlternativeSolution alternative;
  for (std::size_t k = 0; k < costs.size(); ++k) {
    if (k == *worst_selected_index) continue;
    const std::size_t removed_index = solution[k] != 0 ? k : *worst_selected_index;
    const std::size_t added_index = solution[k] != 0 ? *best_unselected_index : k;
    alternative.deltas = {{removed_index, -1}, {added_index, 1}};
    alternative.objective_gap = compute_gap(removed_index, added_index);
    visitor(alternative);
  }
}

}  // namespace

double AlternativeSolution::compute_delta_norm() const {
  double squared_norm = 0;
  for (const Delta& delta : deltas) squared_norm += delta.value * delta.value;
  return std::sqrt(squared_norm);
}

bool has_exact_alternatives(const Problem& problem) {
  return problem.is_top_k_selection() || problem.get_vertices() != nullptr;
}

void for_each_alternative(const Problem& problem, VectorView costs, VectorView solution, VectorView cost_stddevs,
                          Random& random, const AlternativeVisitor& visitor) {
  if (problem.is_top_k_selection()) {
    visit_swaps(problem, costs, solution, visitor);
    return;
  }
  AlternativeSolution alternative;
  const double optimal_objective = problem.compute_objective(costs, solution);
  // Returns whether `candidate` differs from `solution`, and calls `visitor` only in that case.
  const auto visit_candidate = [&](VectorView candidate) {
    alternative.deltas.clear();
    for (std::size_t k = 0; k < costs.size(); ++k) {
      const double delta = candidate[k] - solution[k];
      if (std::abs(delta) > min_solution_delta) alternative.deltas.push_back({k, delta});
    }
    alternative.objective_gap =
        std::max(0.0, problem.get_sign() * (problem.compute_objective(costs, candidate) - optimal_objective));
    if (!alternative.deltas.empty()) visitor(alternative);
    return !alternative.deltas.empty();
  };
  if (const Matrix* vertices = problem.get_vertices()) {
    for (std::size_t i = 0; i < vertices->get_row_count(); ++i) visit_candidate(vertices->get_row(i));
    return;
  }
  Vector perturbed_costs(costs.size());
  Vector perturbed_solution;
  double scale = initial_perturbation_scale;
  for (int i = 0; i < perturbation_count; ++i) {
    for (std::size_t k = 0; k < costs.size(); ++k) {
      perturbed_costs[k] = costs[k] + scale * cost_stddevs[k] * random.draw_normal();
    }
    problem.solve(perturbed_costs, perturbed_solution);
    scale *= visit_candidate(perturbed_solution) ? perturbation_shrink_factor : perturbation_growth_factor;
  }
}

double compute_distance_to_degeneracy(const Problem& problem, VectorView costs, VectorView solution, Random& random) {
  Vector cost_stddevs;
  if (!has_exact_alternatives(problem)) {
    Moments moments;
    for (const double cost : costs) moments.add_sample(cost);
    cost_stddevs.assign(costs.size(), std::sqrt(moments.get_variance()) +
                                          min_relative_cost_stddev * std::abs(moments.mean) + min_absolute_cost_stddev);
  }
  double min_distance = std::numeric_limits<double>::infinity();
  for_each_alternative(problem, costs, solution, cost_stddevs, random, [&](const AlternativeSolution& alternative) {
    min_distance = std::min(min_distance, alternative.objective_gap / alternative.compute_delta_norm());
  });
  return min_distance;
}

}  // namespace askwhen
