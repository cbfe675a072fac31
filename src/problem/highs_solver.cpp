#include "problem/highs_solver.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "base/format.h"
#include "math/vectors.h"
#include "problem/cost_scaling.h"

namespace askwhen {
namespace {

/// The tolerances of HiGHS are absolute, so costs are scaled to this magnitude to make ties independent of the cost
/// unit. A power of two introduces no rounding error.
constexpr double highs_cost_scale = 1024;
/// A semi-continuous variable with a larger bound is handled by branching, because the bound would become a coefficient
/// that defeats the integrality tolerance.
constexpr double max_indicator_coefficient = 1e6;

/// Replaces each bounded semi-continuous variable x with an ordinary variable, a new binary variable z, and the
/// constraints lower_bound·z <= x <= upper_bound·z. HiGHS's own reformulation lowers an upper bound to 1e5.
MixedIntegerProgram add_indicator_variables(MixedIntegerProgram program) {
  for (std::size_t j = 0, variable_count = program.variables.size(); j < variable_count; ++j) {
    MixedIntegerProgram::Variable& variable = program.variables[j];
    if (!variable.is_semicontinuous ||
        std::max(-variable.lower_bound, variable.upper_bound) > max_indicator_coefficient)
      continue;
    const std::size_t first_index = program.constraint_lower_bounds.size();
    program.constraint_lower_bounds.append_range(Vector{0, -infinite_bound});
    program.constraint_upper_bounds.append_range(Vector{infinite_bound, 0});
    MixedIntegerProgram::Variable indicator{.name = {}, .upper_bound = 1, .is_integer = true, .entries = {}};
    indicator.entries = {{first_index, -variable.lower_bound}, {first_index + 1, -variable.upper_bound}};
    variable.entries.push_back({first_index, 1});
    variable.entries.push_back({first_index + 1, 1});
    variable.relax_semicontinuity();
    program.variables.push_back(std::move(indicator));
  }
  return program;
}

/// Returns the non-empty intersections of `box` with each of `intervals` in the coordinate `index`.
std::vector<HighsModel::Box> split_box(const HighsModel::Box& box, std::size_t index,
                                       std::initializer_list<std::pair<double, double>> intervals) {
  std::vector<HighsModel::Box> boxes;
  for (const auto& [lower_bound, upper_bound] : intervals) {
    HighsModel::Box branch = box;
    branch.lower_bounds[index] = std::max(box.lower_bounds[index], lower_bound);
    branch.upper_bounds[index] = std::min(box.upper_bounds[index], upper_bound);
    if (branch.lower_bounds[index] <= branch.upper_bounds[index]) boxes.push_back(std::move(branch));
  }
  return boxes;
}

}  // namespace

HighsSolver::HighsSolver(const MixedIntegerProgram& program)
    : variable_count_(program.variables.size()), program_(add_indicator_variables(program)), model_(program_) {
  for (MixedIntegerProgram::Variable variable : program_.variables) {
    variable.relax_semicontinuity();
    root_box_.lower_bounds.push_back(variable.lower_bound);
    root_box_.upper_bounds.push_back(variable.upper_bound);
  }
}

Vector HighsSolver::round_point(Vector point, const Box& box) const {
  for (std::size_t j = 0; j < point.size(); ++j) {
    const double value = std::max(box.lower_bounds[j], std::min(box.upper_bounds[j], point[j]));
    point[j] = (program_.variables[j].is_integer ? std::round(value) : value) + 0.0;  // Converts -0.0 to 0.0.
  }
  return point;
}

std::optional<std::vector<HighsSolver::Box>> HighsSolver::find_branches(const Box& box, const Vector& point,
                                                                        const Vector& rounded_point) const {
  for (std::size_t j = 0; j < point.size(); ++j) {
    const MixedIntegerProgram::Variable& variable = program_.variables[j];
    if (variable.is_semicontinuous && !variable.accepts_value(rounded_point[j])) {
      return split_box(box, j, {{variable.lower_bound, variable.upper_bound}, {0, 0}});
    }
  }
  const auto constraint_index = program_.find_violated_constraint(rounded_point);
  if (!constraint_index) return {};
  std::optional<std::size_t> branch_index;
  double max_rounding_effect = -1;
  for (std::size_t j = 0; j < point.size(); ++j) {
    const MixedIntegerProgram::Variable& variable = program_.variables[j];
    if (!variable.is_integer || box.lower_bounds[j] == box.upper_bounds[j]) continue;
    for (const MixedIntegerProgram::Entry& entry : variable.entries) {
      const double rounding_effect = std::abs(entry.coefficient * (point[j] - rounded_point[j]));
      if (entry.constraint_index != constraint_index || rounding_effect <= max_rounding_effect) continue;
      max_rounding_effect = rounding_effect;
      branch_index = j;
    }
  }
  if (!branch_index) return std::vector<Box>{};
  const double value = rounded_point[*branch_index];
  return split_box(box, *branch_index, {{-infinite_bound, value - 1}, {value + 1, infinite_bound}, {value, value}});
}

HighsSolver::Status HighsSolver::minimize_cost(Vector costs, std::span<double> solution) const {
  costs = normalize_costs(costs);
  for (double& cost : costs) cost *= highs_cost_scale;
  costs.resize(program_.variables.size());
  std::optional<Vector> incumbent;
  Vector point;
  using Tolerance = HighsModel::Tolerance;
  for (std::vector<std::pair<Box, Tolerance>> stack{{root_box_, Tolerance::standard}}; !stack.empty();) {
    auto [box, tolerance] = std::move(stack.back());
    stack.pop_back();
    const Status status = model_.minimize_cost(costs, box, tolerance, point);
    if (status == Status::unbounded) return status;
    if (status == Status::infeasible) continue;
    if (incumbent && compute_dot_product(costs, point) >= compute_dot_product(costs, *incumbent)) continue;
    Vector rounded_point = round_point(point, box);
    auto branches = find_branches(box, point, rounded_point);
    if (!branches) {
      incumbent = std::move(rounded_point);
    } else if (tolerance == Tolerance::standard) {
      stack.emplace_back(std::move(box), Tolerance::tight);
    } else if (branches->empty()) {
      throw std::runtime_error(
          std::format("{}: the solver's solution violates a constraint; rescale the program to narrow the range of its "
                      "coefficients",
                      program_.name));
    } else {
      for (Box& branch : *branches) stack.emplace_back(std::move(branch), tolerance);
    }
  }
  if (!incumbent) return Status::infeasible;
  std::ranges::copy(VectorView(*incumbent).first(variable_count_), solution.begin());
  return Status::optimal;
}

}  // namespace askwhen
