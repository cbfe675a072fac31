#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/problem.h"
#include "base/format.h"
#include "math/vectors.h"
#include "problem/binary_program.h"
#include "problem/knapsack_branch_and_bound.h"
#include "problem/solve_timer.h"

namespace askwhen::problems {
namespace {

/// Capacities are multiplied by this factor to absorb rounding error, so that 0.1 + 0.2 does not exceed 0.3.
constexpr double capacity_tolerance_factor = 1 + 1e-12;
// Each of these two limits corresponds to tens of milliseconds, the minimum time that HiGHS needs for a hard knapsack.
constexpr double max_dp_table_size = 3e7;
constexpr std::size_t max_branch_and_bound_steps = 30'000'000;
/// Converts the table size to a step limit that gives branch and bound about the run time of dynamic programming.
constexpr std::size_t dp_entries_per_search_step = 4;
/// A scaled weight within this relative error of an integer is treated as that integer.
constexpr double weight_integrality_tolerance = 1e-14;
/// The tolerances of HiGHS are absolute, so every constraint is scaled to this capacity.
constexpr double normalized_capacity = 1000;
/// Weights are clamped to this multiple of the capacity, which keeps them infeasible and the coefficients finite.
constexpr double max_weight_capacity_ratio = 2;

/// A one-dimensional knapsack that is scaled so that every weight is an integer.
struct IntegerKnapsack {
  std::vector<std::size_t> weights;
  std::size_t capacity = 0;

  std::size_t get_table_size() const { return weights.size() * (capacity + 1); }
};

/// Returns `std::nullopt` unless a power of ten makes all `weights` integers within `max_dp_table_size`.
std::optional<IntegerKnapsack> make_integer_knapsack(VectorView weights, double capacity) {
  for (const double scale : {1.0, 1e1, 1e2, 1e3, 1e4}) {
    const double scaled_capacity = std::floor(capacity * scale);
    if ((scaled_capacity + 1) * static_cast<double>(weights.size()) > max_dp_table_size) break;
    const auto is_integer = [&](double weight) {
      return std::abs(std::round(weight * scale) - weight * scale) <= weight_integrality_tolerance * weight * scale;
    };
    if (!std::ranges::all_of(weights, is_integer)) continue;
    IntegerKnapsack instance{.weights = {}, .capacity = static_cast<std::size_t>(scaled_capacity)};
    for (const double weight : weights) {
      instance.weights.push_back(static_cast<std::size_t>(std::min(scaled_capacity + 1, std::round(weight * scale))));
    }
    return instance;
  }
  return {};
}

/// The state of the dynamic program is the residual capacity.
void solve_by_dynamic_programming(const IntegerKnapsack& instance, VectorView costs, std::span<double> solution) {
  thread_local Vector cost_buffer;
  thread_local std::vector<std::uint8_t> selection_table;
  const std::size_t table_width = instance.capacity + 1;
  cost_buffer.assign(table_width, 0);
  selection_table.assign(instance.get_table_size(), 0);
  double* min_costs = cost_buffer.data();
  for (std::size_t j = 0; j < costs.size(); ++j) {
    const double cost = costs[j];
    const std::size_t weight = instance.weights[j];
    std::uint8_t* is_selected = &selection_table[j * table_width];
    for (std::size_t capacity = table_width; cost < 0 && capacity-- > weight;) {
      const double cost_with_item = min_costs[capacity - weight] + cost;
      const double cost_without_item = min_costs[capacity];
      min_costs[capacity] = std::min(cost_without_item, cost_with_item);
      is_selected[capacity] = cost_with_item < cost_without_item ? 1 : 0;
    }
  }
  for (std::size_t j = costs.size(), capacity = instance.capacity; j-- > 0;) {
    if (selection_table[j * table_width + capacity] == 0) continue;
    solution[j] = 1;
    capacity -= instance.weights[j];
  }
}

class Knapsack final : public Problem {
 public:
  Knapsack(Matrix weights, Vector capacities, Sense sense, double time_limit)
      : Problem(Form::polytope, sense, weights.get_column_count()),
        weights_(std::move(weights)),
        capacities_(std::move(capacities)),
        time_limit_(time_limit) {
    for (double& capacity : capacities_) capacity *= capacity_tolerance_factor;
    if (weights_.get_column_count() <= KnapsackBranchAndBound::max_item_count)
      branch_and_bound_.emplace(weights_, capacities_);
    if (weights_.get_row_count() == 1) integer_knapsack_ = make_integer_knapsack(weights_.get_row(0), capacities_[0]);
  }

 protected:
  // Branch and bound is usually the fastest method, but its worst case is exponential, so `max_steps` limits it to the
  // run time of the fallback method.
  void minimise(VectorView costs, std::span<double> solution) const override {
    const std::size_t max_steps = integer_knapsack_ ? integer_knapsack_->get_table_size() / dp_entries_per_search_step
                                                    : max_branch_and_bound_steps;
    const SolveTimer timer("knapsack", time_limit_);
    if (branch_and_bound_ && branch_and_bound_->minimize_cost(costs, solution, max_steps)) return;
    SolveTimer::check_deadline();
    if (integer_knapsack_) {
      solve_by_dynamic_programming(*integer_knapsack_, costs, solution);
    } else {
      solve_with_highs(costs, solution);
    }
  }

 private:
  bool is_feasible(VectorView solution) const {
    for (std::size_t k = 0; k < weights_.get_row_count(); ++k) {
      if (compute_dot_product(weights_.get_row(k), solution) > capacities_[k]) return false;
    }
    return true;
  }

  void solve_with_highs(VectorView costs, std::span<double> solution) const {
    constexpr double negative_infinity = -std::numeric_limits<double>::infinity();
    BinaryProgram program("knapsack", costs.size());
    Vector coefficients(costs.size());
    for (std::size_t k = 0; k < weights_.get_row_count(); ++k) {
      std::ranges::transform(weights_.get_row(k), coefficients.begin(), [capacity = capacities_[k]](double weight) {
        return weight == 0 ? 0 : normalized_capacity * std::min(max_weight_capacity_ratio, weight / capacity);
      });
      program.add_constraint(negative_infinity, coefficients, normalized_capacity);
    }
    // HiGHS can return a subset that exceeds a capacity by less than its tolerance. A cover inequality excludes that
    // subset from the next solve.
    for (program.minimize_cost(costs, solution); !is_feasible(solution); program.minimize_cost(costs, solution)) {
      program.add_constraint(negative_infinity, solution, std::accumulate(solution.begin(), solution.end(), -1.0));
    }
  }

  Matrix weights_;
  Vector capacities_;
  double time_limit_;
  std::optional<KnapsackBranchAndBound> branch_and_bound_;
  std::optional<IntegerKnapsack> integer_knapsack_;
};

}  // namespace

ProblemPointer knapsack(Matrix weights, Vector capacities, Sense sense, double time_limit) {
  if (weights.get_elements().empty()) throw InputError("a knapsack requires weights for at least one label column");
  if (weights.get_row_count() != capacities.size()) {
    throw InputError(std::format("a knapsack requires one capacity per row of weights: expected {}, but got {}",
                                 weights.get_row_count(), capacities.size()));
  }
  for (const VectorView values : {VectorView(weights.get_elements()), VectorView(capacities)}) {
    for (const double value : values) {
      if (std::isfinite(value) && value >= 0) continue;
      throw InputError(std::format("knapsack weights and capacities must be finite and non-negative, but got {}",
                                   format_number(value)));
    }
  }
  return std::make_shared<Knapsack>(std::move(weights), std::move(capacities), sense, time_limit);
}

}  // namespace askwhen::problems
