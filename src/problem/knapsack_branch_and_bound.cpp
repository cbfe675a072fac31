#include "problem/knapsack_branch_and_bound.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "math/vectors.h"
#include "problem/solve_timer.h"

namespace askwhen {
namespace {

/// A node is pruned unless its bound exceeds the incumbent value by this factor, since a smaller difference is rounding
/// error.
constexpr double min_improvement_factor = 1 + 1e-14;
/// This many steps take about a millisecond.
constexpr std::size_t steps_per_deadline_check = 200'000;

/// Returns the maximum number of elements of `weights` whose sum does not exceed `capacity`.
std::size_t compute_max_cardinality(VectorView weights, double capacity) {
  Vector prefix_sums(weights.begin(), weights.end());
  std::ranges::sort(prefix_sums);
  std::partial_sum(prefix_sums.begin(), prefix_sums.end(), prefix_sums.begin());
  return static_cast<std::size_t>(std::ranges::upper_bound(prefix_sums, capacity) - prefix_sums.begin());
}

}  // namespace

/// Branches on items in descending order of value per surrogate weight, where the value of an item is its negated cost.
/// Each depth has a separate candidate list and separate residual capacities.
class KnapsackBranchAndBound::DepthFirstSearch {
 public:
  bool find_optimum(const KnapsackBranchAndBound& knapsack, VectorView costs, std::span<double> solution,
                    std::size_t max_steps) {
    knapsack_ = &knapsack;
    costs_ = costs;
    remaining_steps_ = static_cast<std::ptrdiff_t>(std::min(max_steps, steps_per_deadline_check));
    reserved_steps_ = static_cast<std::ptrdiff_t>(max_steps) - remaining_steps_;
    incumbent_value_ = max_item_value_ = 0;
    selected_items_.clear();
    incumbent_items_.clear();
    const std::size_t level_count = knapsack.max_cardinality_ + 2;
    candidate_lists_.resize(level_count * costs.size());
    residual_capacities_.resize(level_count * knapsack.capacities_.size());
    std::ranges::copy(knapsack.capacities_, residual_capacities_.begin());
    expand_node(std::span(candidate_lists_).first(sort_candidates()), 0);
    if (remaining_steps_ < 0) return false;
    for (const std::uint32_t item : incumbent_items_) solution[item] = 1;
    return true;
  }

 private:
  using ItemList = std::span<std::uint32_t>;

  /// Insertion-sorts the feasible items with negative cost into the root candidate list, and returns their count.
  std::size_t sort_candidates() {
    weight_value_ratios_.resize(costs_.size());
    std::size_t candidate_count = 0;
    for (const std::uint32_t item : knapsack_->feasible_items_) {
      if (costs_[item] >= 0) continue;
      max_item_value_ = std::max(max_item_value_, -costs_[item]);
      const double ratio = knapsack_->surrogate_weights_[item] / -costs_[item];
      std::size_t index = candidate_count++;
      for (; index > 0 && weight_value_ratios_[index - 1] > ratio; --index) {
        weight_value_ratios_[index] = weight_value_ratios_[index - 1];
        candidate_lists_[index] = candidate_lists_[index - 1];
      }
      weight_value_ratios_[index] = ratio;
      candidate_lists_[index] = item;
    }
    return candidate_count;
  }

  /// Returns the optimal value of the fractional knapsack over `candidates` under the surrogate constraint.
  double compute_dantzig_bound(ItemList candidates, double capacity) const {
    double bound = 0;
    for (const std::uint32_t item : candidates) {
      const double weight = knapsack_->surrogate_weights_[item];
      if (weight > capacity) return bound - costs_[item] * (capacity / weight);
      capacity -= weight;
      bound -= costs_[item];
    }
    return bound;
  }

  /// Copies the elements of `items` that satisfy `predicate` to `destination`, without branching. The ranges may
  /// overlap if `destination` does not come after `items.data()`.
  template <class Predicate>
  static ItemList filter_items(ItemList items, std::uint32_t* destination, Predicate predicate) {
    std::size_t output_count = 0;
    for (const std::uint32_t item : items) {
      destination[output_count] = item;
      output_count += predicate(item) ? 1 : 0;
    }
    return {destination, output_count};
  }

  /// Checks the deadline, and moves steps from `reserved_steps_` to `remaining_steps_`. Returns false if none remain.
  bool release_reserved_steps() {
    if (reserved_steps_ == 0) return false;
    SolveTimer::check_deadline();
    const std::ptrdiff_t step_count = std::min<std::ptrdiff_t>(reserved_steps_, steps_per_deadline_check);
    reserved_steps_ -= step_count;
    remaining_steps_ += step_count;
    return remaining_steps_ >= 0;
  }

  /// `value` is the total value of `selected_items_`. The recursion depth is at most `max_item_count`.
  void expand_node(ItemList candidates, double value) {
    const std::size_t depth = selected_items_.size();
    const std::size_t dimension_count = knapsack_->capacities_.size();
    double* capacities = &residual_capacities_[depth * dimension_count];
    const double surrogate_capacity =
        std::inner_product(capacities, capacities + dimension_count, knapsack_->surrogate_multipliers_.begin(), 0.0);
    const double cardinality_bound = value + static_cast<double>(knapsack_->max_cardinality_ - depth) * max_item_value_;
    while (!candidates.empty() &&
           std::min(cardinality_bound, value + compute_dantzig_bound(candidates, surrogate_capacity)) >
               incumbent_value_ * min_improvement_factor) {
      remaining_steps_ -= static_cast<std::ptrdiff_t>(candidates.size());
      if (remaining_steps_ < 0 && !release_reserved_steps()) return;
      const std::uint32_t item = candidates.front();
      ItemList child_candidates = candidates.subspan(1);
      for (std::size_t k = 0; k < dimension_count; ++k) {
        const double* weights = knapsack_->weights_.get_row(k).data();
        const double child_capacity = capacities[dimension_count + k] = capacities[k] - weights[item];
        child_candidates = filter_items(child_candidates, &candidate_lists_[(depth + 1) * costs_.size()],
                                        [=](auto j) { return weights[j] <= child_capacity; });
      }
      selected_items_.push_back(item);
      if (value - costs_[item] > incumbent_value_) {
        incumbent_value_ = value - costs_[item];
        incumbent_items_ = selected_items_;
      }
      if (!child_candidates.empty()) expand_node(child_candidates, value - costs_[item]);
      selected_items_.pop_back();
      // The branch that excludes `item` also excludes every candidate that `item` dominates in cost and all weights.
      const std::uint8_t* has_lower_weight = knapsack_->has_lower_weight_.get_row(item).data();
      const auto is_undominated = [has_lower_weight, costs = costs_, item_cost = costs_[item]](auto j) {
        return (has_lower_weight[j] | static_cast<int>(costs[j] < item_cost)) != 0;
      };
      candidates = filter_items(candidates.subspan(1), candidates.data(), is_undominated);
    }
  }

  const KnapsackBranchAndBound* knapsack_ = nullptr;
  VectorView costs_;
  std::ptrdiff_t remaining_steps_ = 0;
  std::ptrdiff_t reserved_steps_ = 0;
  double incumbent_value_ = 0;
  double max_item_value_ = 0;
  Vector weight_value_ratios_;
  Vector residual_capacities_;
  std::vector<std::uint32_t> candidate_lists_;
  std::vector<std::uint32_t> selected_items_;
  std::vector<std::uint32_t> incumbent_items_;
};

KnapsackBranchAndBound::KnapsackBranchAndBound(Matrix weights, Vector capacities)
    : weights_(std::move(weights)),
      capacities_(std::move(capacities)),
      surrogate_weights_(weights_.get_column_count()),
      feasible_items_(surrogate_weights_.size()),
      max_cardinality_(surrogate_weights_.size()),
      has_lower_weight_(surrogate_weights_.size(), surrogate_weights_.size()) {
  std::ranges::iota(feasible_items_, 0U);
  for (std::size_t k = 0; k < weights_.get_row_count(); ++k) {
    const VectorView item_weights = weights_.get_row(k);
    const double capacity = capacities_[k];
    // The multiplier of a dimension is proportional to the fraction of `total_weight` that exceeds `capacity`.
    const double total_weight = std::accumulate(item_weights.begin(), item_weights.end(), 0.0);
    surrogate_multipliers_.push_back(total_weight > capacity && capacity > 0 ? (1 - capacity / total_weight) / capacity
                                                                             : 0);
    add_scaled(surrogate_weights_, surrogate_multipliers_.back(), item_weights);
    max_cardinality_ = std::min(max_cardinality_, compute_max_cardinality(item_weights, capacity));
    std::erase_if(feasible_items_, [&](std::uint32_t item) { return item_weights[item] > capacity; });
    for (std::size_t i = 0; i < item_weights.size(); ++i) {
      for (std::size_t j = 0; j < item_weights.size(); ++j) {
        has_lower_weight_(i, j) |= item_weights[j] < item_weights[i] ? 1 : 0;
      }
    }
  }
  const double surrogate_capacity = compute_dot_product(surrogate_multipliers_, capacities_);
  max_cardinality_ = std::min(max_cardinality_, compute_max_cardinality(surrogate_weights_, surrogate_capacity));
  std::ranges::sort(feasible_items_, {}, [&](std::uint32_t item) { return std::pair(surrogate_weights_[item], item); });
}

bool KnapsackBranchAndBound::minimize_cost(VectorView costs, std::span<double> solution, std::size_t max_steps) const {
  thread_local DepthFirstSearch search;
  return search.find_optimum(*this, costs, solution, max_steps);
}

}  // namespace askwhen
