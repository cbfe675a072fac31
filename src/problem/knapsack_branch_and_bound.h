#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "askwhen/matrix.h"

namespace askwhen {

/// A branch and bound solver for the multidimensional 0-1 knapsack problem, with bounds from a surrogate relaxation.
class KnapsackBranchAndBound {
 public:
  /// The item count is limited because memory use is quadratic in it.
  static constexpr std::size_t max_item_count = 2000;

  /// `weights` has one row per element of `capacities`.
  KnapsackBranchAndBound(Matrix weights, Vector capacities);

  /// Sets the items of the minimum-cost feasible subset to 1 in `solution`. Returns false, with `solution` unchanged,
  /// if the search exceeds `max_steps` item evaluations.
  bool minimize_cost(VectorView costs, std::span<double> solution, std::size_t max_steps) const;

 private:
  class DepthFirstSearch;

  Matrix weights_;
  Vector capacities_;
  /// The surrogate constraint is the sum of the capacity constraints, weighted by these multipliers.
  Vector surrogate_multipliers_;
  /// The coefficient of each item in the surrogate constraint.
  Vector surrogate_weights_;
  /// The indices of the items that are individually feasible, in ascending order of surrogate weight.
  std::vector<std::uint32_t> feasible_items_;
  /// An upper bound on the number of items in a feasible subset.
  std::size_t max_cardinality_;
  /// Element (i, j) is 1 if item j has a lower weight than item i in at least one dimension.
  BasicMatrix<std::uint8_t> has_lower_weight_;
};

}  // namespace askwhen
