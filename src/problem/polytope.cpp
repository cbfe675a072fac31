#include "problem/polytope.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "math/vectors.h"
#include "problem/cost_scaling.h"

namespace askwhen {
namespace {

/// Bounds the time of a pivot, which is proportional to the number of tableau entries.
constexpr std::size_t max_tableau_size = 250'000;
/// Bounds the ratio between the coefficients of one constraint, which limits the rounding error of a pivot.
constexpr double max_coefficient_ratio = 1e7;
// A bound is active if its distance from a coordinate is within these tolerances, which absorb rounding error.
constexpr double active_absolute_tolerance = 1e-9;
constexpr double active_relative_tolerance = 1e-13;
// Beyond these two limits, the tolerances would classify an inactive bound as active.
constexpr double min_bound_magnitude = 1e-6;
constexpr double max_coordinate_magnitude = 1e7;
/// A distance within this factor of the tolerance is ambiguous, because rounding error could move it across.
constexpr double ambiguity_factor = 10;
/// Gaussian elimination treats a system with a pivot below this tolerance as singular.
constexpr double min_elimination_pivot = 1e-11;

double compute_active_tolerance(VectorView point) {
  return active_absolute_tolerance + active_relative_tolerance * compute_infinity_norm(point);
}

/// Solves a consistent linear system by Gaussian elimination with partial pivoting. `system` is the augmented matrix,
/// and is overwritten. Returns `std::nullopt` if its rank is less than `unknown_count`.
std::optional<Vector> solve_linear_system(Matrix& system, std::size_t unknown_count) {
  if (system.get_row_count() < unknown_count) return {};
  for (std::size_t k = 0; k < unknown_count; ++k) {
    std::size_t pivot_row = k;
    for (std::size_t i = k + 1; i < system.get_row_count(); ++i) {
      if (std::abs(system(i, k)) > std::abs(system(pivot_row, k))) pivot_row = i;
    }
    if (std::abs(system(pivot_row, k)) < min_elimination_pivot) return {};
    if (pivot_row != k) std::ranges::swap_ranges(system.get_row(k), system.get_row(pivot_row));
    for (std::size_t i = k + 1; i < system.get_row_count(); ++i) {
      if (system(i, k) == 0) continue;
      add_scaled(system.get_row(i).subspan(k + 1), -system(i, k) / system(k, k), system.get_row(k).subspan(k + 1));
    }
  }
  Vector solution(unknown_count);
  for (std::size_t k = unknown_count; k-- > 0;) {
    const VectorView suffix = VectorView(solution).subspan(k + 1);
    solution[k] =
        (system(k, unknown_count) - compute_dot_product(system.get_row(k).subspan(k + 1, suffix.size()), suffix)) /
        system(k, k);
  }
  return solution;
}

}  // namespace

Polytope::Polytope(const MixedIntegerProgram& program)
    : constraint_matrix(program.constraint_lower_bounds.size(), program.variables.size()) {
  for (std::size_t j = 0; j < get_variable_count(); ++j) {
    lower_bounds.push_back(program.variables[j].lower_bound);
    upper_bounds.push_back(program.variables[j].upper_bound);
    for (const auto& [constraint_index, coefficient] : program.variables[j].entries) {
      constraint_matrix(constraint_index, j) += coefficient;
    }
  }
  for (std::size_t i = 0; i < get_constraint_count(); ++i) {
    const double row_norm = compute_infinity_norm(constraint_matrix.get_row(i));
    const double scale = row_norm == 0 ? 1 : std::ldexp(1.0, -std::ilogb(row_norm));
    for (double& coefficient : constraint_matrix.get_row(i)) coefficient *= scale;
    lower_bounds.push_back(scale * program.constraint_lower_bounds[i]);
    upper_bounds.push_back(scale * program.constraint_upper_bounds[i]);
  }
}

bool Polytope::supports_program(const MixedIntegerProgram& program) {
  if (program.variables.size() * program.constraint_lower_bounds.size() > max_tableau_size) return false;
  if (std::ranges::any_of(program.variables, &MixedIntegerProgram::Variable::is_semicontinuous)) return false;
  const Polytope polytope(program);
  const auto is_near_zero = [](double bound) { return bound != 0 && std::abs(bound) < min_bound_magnitude; };
  if (std::ranges::any_of(polytope.lower_bounds, is_near_zero) ||
      std::ranges::any_of(polytope.upper_bounds, is_near_zero)) {
    return false;
  }
  return std::ranges::none_of(polytope.constraint_matrix.get_elements(), [](double coefficient) {
    return coefficient != 0 && std::abs(coefficient) * max_coefficient_ratio < 1;
  });
}

Vector Polytope::make_point(VectorView solution) const {
  Vector point(lower_bounds.size());
  std::ranges::copy(solution, point.begin());
  for (std::size_t i = 0; i < get_constraint_count(); ++i)
    point[get_variable_count() + i] = compute_dot_product(constraint_matrix.get_row(i), solution);
  return point;
}

bool Polytope::has_ambiguous_active_set(VectorView point) const {
  const double tolerance = compute_active_tolerance(point);
  for (std::size_t k = 0; k < point.size(); ++k) {
    const double distance = std::min(std::abs(point[k] - lower_bounds[k]), std::abs(point[k] - upper_bounds[k]));
    if (distance > tolerance / ambiguity_factor && distance < tolerance * ambiguity_factor) return true;
  }
  return false;
}

bool Polytope::recompute_vertex(Vector& point) const {
  if (compute_infinity_norm(point) > max_coordinate_magnitude) return false;
  const double tolerance = compute_active_tolerance(point);
  const auto find_active_bound = [&](std::size_t index) -> std::optional<double> {
    if (point[index] <= lower_bounds[index] + tolerance) return lower_bounds[index];
    if (point[index] >= upper_bounds[index] - tolerance) return upper_bounds[index];
    return {};
  };
  Vector solution(get_variable_count());
  std::vector<std::size_t> free_indices;
  for (std::size_t j = 0; j < get_variable_count(); ++j) {
    const auto bound = find_active_bound(j);
    solution[j] = bound.value_or(0) + 0.0;  // Adding 0.0 converts -0.0 to 0.0.
    if (!bound) free_indices.push_back(j);
  }
  Matrix equations;
  Vector equation(free_indices.size() + 1);
  for (std::size_t i = 0; i < get_constraint_count(); ++i) {
    const auto bound = find_active_bound(get_variable_count() + i);
    if (!bound) continue;
    for (std::size_t k = 0; k < free_indices.size(); ++k) equation[k] = constraint_matrix(i, free_indices[k]);
    equation.back() = *bound - compute_dot_product(constraint_matrix.get_row(i), solution);
    equations.append_row(equation);
  }
  const auto free_values = solve_linear_system(equations, free_indices.size());
  if (!free_values) return false;
  for (std::size_t k = 0; k < free_indices.size(); ++k) solution[free_indices[k]] = (*free_values)[k] + 0.0;
  Vector vertex = make_point(solution);
  for (std::size_t k = 0; k < vertex.size(); ++k) {
    const double feasible_value =
        find_active_bound(k).value_or(std::min(std::max(vertex[k], lower_bounds[k]), upper_bounds[k]));
    if (!(std::abs(vertex[k] - feasible_value) <= tolerance)) return false;
    vertex[k] = feasible_value + 0.0;
  }
  point = std::move(vertex);
  return true;
}

}  // namespace askwhen
