#include "problem/program.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "problem/scratch_buffer.h"

namespace askwhen {
namespace {

// A violation is rounding error if it is within the sum of an absolute tolerance, and a tolerance relative to the sum
// of the magnitudes of the constraint's terms.
constexpr double violation_absolute_tolerance = 1e-8;
constexpr double violation_relative_tolerance = 1e-12;
/// If all coefficients of a constraint are smaller, absolute tolerances permit a large error in its variables.
constexpr double min_constraint_norm = 1e-2;
// HiGHS drops a coefficient of at most 1e-9, and rejects one of at least 1e15.
constexpr double min_solver_coefficient = 1e-7;
constexpr double max_solver_coefficient = 1e14;

bool is_in_interval(double value, double lower_bound, double upper_bound, double magnitude) {
  const double tolerance = violation_absolute_tolerance + violation_relative_tolerance * magnitude;
  return value >= lower_bound - tolerance && value <= upper_bound + tolerance;
}

}  // namespace

bool MixedIntegerProgram::Variable::accepts_value(double value) const {
  if (is_semicontinuous && value == 0) return true;
  return is_in_interval(value, lower_bound, upper_bound, std::abs(value)) &&
         (!is_integer || value == std::round(value));
}

std::optional<std::size_t> MixedIntegerProgram::find_violated_constraint(VectorView solution) const {
  const std::size_t constraint_count = constraint_lower_bounds.size();
  ScratchBuffer<Vector> buffer;
  buffer.get().assign(2 * constraint_count, 0.0);
  const std::span activities = std::span(buffer.get()).first(constraint_count);
  const std::span magnitudes = std::span(buffer.get()).last(constraint_count);
  for (std::size_t j = 0; j < variables.size(); ++j) {
    if (solution[j] == 0) continue;
    for (const auto& [constraint_index, coefficient] : variables[j].entries) {
      activities[constraint_index] += coefficient * solution[j];
      magnitudes[constraint_index] += std::abs(coefficient * solution[j]);
    }
  }
  for (std::size_t i = 0; i < constraint_count; ++i) {
    if (!is_in_interval(activities[i], constraint_lower_bounds[i], constraint_upper_bounds[i], magnitudes[i])) return i;
  }
  return {};
}

void MixedIntegerProgram::scale_constraints() {
  const std::size_t constraint_count = constraint_lower_bounds.size();
  Vector max_magnitudes(constraint_count);
  for (const Variable& variable : variables) {
    for (const auto& [i, coefficient] : variable.entries)
      max_magnitudes[i] = std::max(max_magnitudes[i], std::abs(coefficient));
  }
  Vector min_magnitudes = max_magnitudes;
  for (const Variable& variable : variables) {
    const double max_value = std::max(std::abs(variable.lower_bound), std::abs(variable.upper_bound));
    for (const auto& [i, coefficient] : variable.entries) {
      // Exports contain residues such as 1e-17, which cannot affect their constraint.
      const double magnitude = std::abs(coefficient);
      const bool is_negligible =
          magnitude * max_value < violation_relative_tolerance * std::min(1.0, max_magnitudes[i]) ||
          magnitude < std::numeric_limits<double>::epsilon() * max_magnitudes[i];
      if (!is_negligible) min_magnitudes[i] = std::min(min_magnitudes[i], magnitude);
    }
  }
  std::vector<int> exponents(constraint_count);
  for (std::size_t i = 0; i < constraint_count; ++i) {
    if (max_magnitudes[i] == 0) continue;
    const int max_exponent = std::ilogb(max_magnitudes[i]);
    const int exponent = std::max(max_magnitudes[i] < min_constraint_norm ? -max_exponent : 0,
                                  std::ilogb(min_solver_coefficient) - std::ilogb(min_magnitudes[i]));
    exponents[i] = std::clamp(std::ilogb(max_solver_coefficient) - max_exponent, 0, exponent);
    constraint_lower_bounds[i] = std::ldexp(constraint_lower_bounds[i], exponents[i]);
    constraint_upper_bounds[i] = std::ldexp(constraint_upper_bounds[i], exponents[i]);
  }
  for (Variable& variable : variables) {
    for (auto& [i, coefficient] : variable.entries) coefficient = std::ldexp(coefficient, exponents[i]);
  }
}

}  // namespace askwhen
