#include "problem/tableau.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "math/linear_algebra.h"
#include "problem/cost_scaling.h"
#include "problem/solve_timer.h"

namespace askwhen {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// The ratio test ignores elements below this tolerance, because pivoting on them amplifies rounding error.
constexpr double min_pivot_magnitude = 1e-9;
/// The bound violation that the Harris ratio test permits, so that the largest of several pivots can be selected.
constexpr double harris_tolerance = 1e-11;
/// A pivot treats elements below this tolerance as zero, and skips their columns.
constexpr double zero_tolerance = 1e-14;
/// A reduced cost below this multiple of `tie_tolerance` is nearly a tie, and contributes to the error estimate.
constexpr double near_tie_factor = 1000;
/// The iteration limit terminates cycling among degenerate bases.
constexpr std::size_t max_iterations_per_coordinate = 20;

}  // namespace

Tableau::Tableau(const Polytope& polytope, VectorView solution)
    : polytope_(&polytope),
      point_(polytope.make_point(solution)),
      edge_directions_(copy_matrix(make_view(polytope.constraint_matrix).get_transpose())),
      basic_indices_(polytope.get_constraint_count()),
      nonbasic_indices_(polytope.get_variable_count()),
      reduced_costs_(nonbasic_indices_.size()),
      squared_edge_norms_(nonbasic_indices_.size()) {
  std::ranges::iota(nonbasic_indices_, 0UZ);
  std::ranges::iota(basic_indices_, nonbasic_indices_.size());
}

std::optional<double> Tableau::minimize_cost(VectorView costs, VectorView tie_breaking_costs) {
  is_fixed_.assign(nonbasic_indices_.size(), false);
  double error = 0;
  for (const VectorView objective : {costs, tie_breaking_costs}) {
    if (!run_primal_simplex(objective)) return {};
    error = std::max(error, compute_dual_residual(objective));
    bool has_tie = false;
    for (std::size_t j = 0; j < nonbasic_indices_.size(); ++j) {
      if (is_fixed_[j] ||
          polytope_->lower_bounds[nonbasic_indices_[j]] == polytope_->upper_bounds[nonbasic_indices_[j]])
        continue;
      const double magnitude = std::abs(reduced_costs_[j]);
      if (magnitude < near_tie_factor * tie_tolerance) error = std::max(error, std::min(magnitude, tie_tolerance));
      is_fixed_[j] = magnitude > tie_tolerance;
      has_tie = has_tie || !is_fixed_[j];
    }
    if (!has_tie) return error;
  }
  return {};
}

bool Tableau::run_primal_simplex(VectorView costs) {
  const auto get_cost = [&](std::size_t index) { return index < costs.size() ? costs[index] : 0; };
  const auto get_pivot_magnitude = [&](const Step& step) {
    return step.pivot_row ? std::abs(edge_directions_(step.column_index, *step.pivot_row)) : infinity;
  };
  Vector basic_costs(basic_indices_.size());
  std::ranges::transform(basic_indices_, basic_costs.begin(), get_cost);
  for (std::size_t j = 0; j < nonbasic_indices_.size(); ++j) {
    reduced_costs_[j] = get_cost(nonbasic_indices_[j]) + compute_dot_product(edge_directions_.get_row(j), basic_costs);
  }
  std::vector<Step> candidates;
  for (std::size_t iteration = 0; iteration < max_iterations_per_coordinate * point_.size(); ++iteration) {
    SolveTimer::check_deadline_periodically(iteration);
    const auto column = select_entering_column();
    if (!column) return true;
    candidates.clear();
    run_ratio_test(*column, reduced_costs_[*column] < 0 ? 1 : -1, candidates);
    if (candidates.empty()) return false;
    apply_step(std::ranges::max(candidates, {}, get_pivot_magnitude));
  }
  return false;
}

// The residual uses the original constraint matrix, so it detects rounding error that has accumulated in the tableau.
double Tableau::compute_dual_residual(VectorView costs) const {
  Vector residual(costs.begin(), costs.end());
  for (std::size_t j = 0; j < nonbasic_indices_.size(); ++j) {
    if (nonbasic_indices_[j] < residual.size()) {
      residual[nonbasic_indices_[j]] -= reduced_costs_[j];
    } else {
      add_scaled(residual, -reduced_costs_[j],
                 polytope_->constraint_matrix.get_row(nonbasic_indices_[j] - residual.size()));
    }
  }
  return std::isfinite(compute_dot_product(residual, residual)) ? compute_infinity_norm(residual) : infinity;
}

std::optional<std::size_t> Tableau::select_entering_column() {
  std::optional<std::size_t> best_column;
  double max_squared_slope = 0;
  for (std::size_t j = 0; j < nonbasic_indices_.size(); ++j) {
    const std::size_t index = nonbasic_indices_[j];
    const double reduced_cost = reduced_costs_[j];
    const bool is_improving = (reduced_cost < -tie_tolerance && point_[index] < polytope_->upper_bounds[index]) ||
                              (reduced_cost > tie_tolerance && point_[index] > polytope_->lower_bounds[index]);
    if (!is_improving || is_fixed_[j] || reduced_cost * reduced_cost <= max_squared_slope) continue;
    if (squared_edge_norms_[j] == 0)
      squared_edge_norms_[j] = 1 + compute_dot_product(edge_directions_.get_row(j), edge_directions_.get_row(j));
    if (reduced_cost * reduced_cost <= max_squared_slope * squared_edge_norms_[j]) continue;
    max_squared_slope = reduced_cost * reduced_cost / squared_edge_norms_[j];
    best_column = j;
  }
  return best_column;
}

double Tableau::compute_max_step(std::size_t column, double direction, std::size_t row, double tolerance) const {
  const double rate = direction * edge_directions_(column, row);
  if (std::abs(rate) < min_pivot_magnitude) return infinity;
  const std::size_t index = basic_indices_[row];
  const double slack =
      rate > 0 ? polytope_->upper_bounds[index] - point_[index] : point_[index] - polytope_->lower_bounds[index];
  return (std::max(slack, 0.0) + tolerance) / std::abs(rate);
}

void Tableau::run_ratio_test(std::size_t column, double direction, std::vector<Step>& candidates) const {
  const std::size_t index = nonbasic_indices_[column];
  const double bound_flip_length =
      direction > 0 ? polytope_->upper_bounds[index] - point_[index] : point_[index] - polytope_->lower_bounds[index];
  double max_length = bound_flip_length;
  for (std::size_t i = 0; i < basic_indices_.size(); ++i) {
    max_length = std::min(max_length, compute_max_step(column, direction, i, harris_tolerance));
  }
  if (max_length == infinity) return;
  if (bound_flip_length <= max_length) candidates.push_back({column, direction * bound_flip_length, {}});
  for (std::size_t i = 0; i < basic_indices_.size(); ++i) {
    if (const double length = compute_max_step(column, direction, i, 0); length <= max_length) {
      candidates.push_back({column, direction * length, i});
    }
  }
}

std::vector<Tableau::Step> Tableau::enumerate_steps() const {
  std::vector<Step> candidates;
  for (std::size_t j = 0; j < nonbasic_indices_.size(); ++j) {
    const std::size_t index = nonbasic_indices_[j];
    if (point_[index] < polytope_->upper_bounds[index]) run_ratio_test(j, 1, candidates);
    if (point_[index] > polytope_->lower_bounds[index]) run_ratio_test(j, -1, candidates);
  }
  return candidates;
}

void Tableau::apply_step(const Step& step) {
  point_[nonbasic_indices_[step.column_index]] += step.displacement;
  for (std::size_t i = 0; i < basic_indices_.size(); ++i) {
    point_[basic_indices_[i]] += step.displacement * edge_directions_(step.column_index, i);
  }
  if (step.pivot_row) apply_pivot(step.column_index, *step.pivot_row);
  const std::size_t index = nonbasic_indices_[step.column_index];
  const bool is_at_lower_bound =
      point_[index] - polytope_->lower_bounds[index] < polytope_->upper_bounds[index] - point_[index];
  point_[index] = is_at_lower_bound ? polytope_->lower_bounds[index] : polytope_->upper_bounds[index];
}

void Tableau::apply_pivot(std::size_t column, std::size_t row) {
  const std::span<double> edge = edge_directions_.get_row(column);
  const double inverse_pivot = 1 / std::exchange(edge[row], 1);
  for (double& rate : edge) rate *= inverse_pivot;
  reduced_costs_[column] *= inverse_pivot;
  squared_edge_norms_[column] = 0;
  for (std::size_t j = 0; j < nonbasic_indices_.size(); ++j) {
    if (j == column) continue;
    const double rate = edge_directions_(j, row);
    if (std::abs(rate) < zero_tolerance) continue;
    add_scaled(edge_directions_.get_row(j), -rate, edge);
    edge_directions_(j, row) = -rate * inverse_pivot;
    reduced_costs_[j] -= rate * reduced_costs_[column];
    squared_edge_norms_[j] = 0;
  }
  std::swap(basic_indices_[row], nonbasic_indices_[column]);
}

std::string Tableau::get_basis_status() const {
  std::string status(point_.size(), 'b');
  for (const std::size_t index : nonbasic_indices_) {
    status[index] = point_[index] == polytope_->upper_bounds[index] ? 'u' : '?';
    if (point_[index] == polytope_->lower_bounds[index]) status[index] = 'l';
  }
  return status;
}

}  // namespace askwhen
