#pragma once

#include <functional>

#include "askwhen/problem.h"
#include "math/random.h"

namespace askwhen {

/// A feasible solution w′, represented by its difference from the optimal solution w.
struct AlternativeSolution {
  struct Delta {
    std::size_t column_index;
    double value;
  };
  /// The nonzero elements of w′ − w over the label columns. There is at least one.
  std::vector<Delta> deltas;
  /// The non-negative amount by which the objective value of w′ is worse than that of w.
  double objective_gap = 0;

  /// Returns the Euclidean norm of `deltas`.
  double compute_delta_norm() const;
};

/// Returns whether `for_each_alternative` is guaranteed to visit the alternative that is nearest to a tie.
bool has_exact_alternatives(const Problem& problem);

/// Calls `visitor` with alternatives to `solution`, which must be optimal for `costs`. The alternatives are the
/// single swaps of a top-k selection, or all enumerated vertices. For other problems, they are the solutions for costs
/// with Gaussian perturbations proportional to `cost_stddevs`, which has one element per label column.
void for_each_alternative(const Problem& problem, VectorView costs, VectorView solution, VectorView cost_stddevs,
                          Random& random, const std::function<void(const AlternativeSolution&)>& visitor);

/// Returns ν(ĉ), the minimum of objective_gap / ‖w′ − w‖ over the alternatives, which is the Euclidean distance from
/// `costs` to the nearest costs with tied optima. The result is an upper bound unless `has_exact_alternatives` is true,
/// and is infinite if no alternative is found.
double compute_distance_to_degeneracy(const Problem& problem, VectorView costs, VectorView solution, Random& random);

}  // namespace askwhen
