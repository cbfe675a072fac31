#include <algorithm>
#include <cmath>
#include <utility>

#include "problem/highs_solver.h"
#include "problem/program.h"

namespace askwhen {
namespace {

/// Bounds the recursion depth of the enumeration.
constexpr std::size_t max_enumerated_variable_count = 256;
/// A scan of a matrix with this many elements is still faster than one HiGHS solve.
constexpr std::size_t max_point_matrix_size = 200'000;
/// Bounds the time spent on a program that is too large to enumerate.
constexpr std::size_t max_enumeration_steps = 5'000'000;
/// Keeps every variable value exactly representable as both an integer and a double.
constexpr double max_integer_bound = 1e9;
// A bound violation within these tolerances is treated as rounding error.
constexpr double feasibility_absolute_tolerance = 1e-9;
constexpr double feasibility_relative_tolerance = 1e-14;

/// Rounds every variable bound to an integer, after deriving the infinite bounds from the LP relaxation. Returns false
/// if a variable is unbounded or a bound exceeds `max_integer_bound`.
bool tighten_bounds(MixedIntegerProgram& program) {
  const HighsSolver relaxation(program.make_relaxation());
  Vector point(program.variables.size());
  for (std::size_t j = 0; j < point.size(); ++j) {
    MixedIntegerProgram::Variable& variable = program.variables[j];
    for (const auto& [bound, cost] : {std::pair{&variable.lower_bound, 1.0}, std::pair{&variable.upper_bound, -1.0}}) {
      if (std::isinf(*bound)) {
        Vector costs(point.size());
        costs[j] = cost;
        if (relaxation.minimize_cost(costs, point) != HighsSolver::Status::optimal) return false;
        *bound = std::round(point[j]);
      }
      if (std::abs(*bound) > max_integer_bound) return false;
    }
    variable.lower_bound = std::ceil(variable.lower_bound - feasibility_absolute_tolerance);
    variable.upper_bound = std::floor(variable.upper_bound + feasibility_absolute_tolerance);
  }
  return true;
}

/// Assigns the variables in order, and backtracks when the unassigned variables cannot satisfy a constraint.
class BacktrackingEnumerator {
 public:
  explicit BacktrackingEnumerator(const MixedIntegerProgram& program)
      : program_(program),
        point_(program.variables.size()),
        activities_(program.constraint_lower_bounds.size()),
        residual_ranges_(point_.size()) {
    std::vector<ActivityRange> suffix_ranges(activities_.size());
    for (std::size_t j = point_.size(); j-- > 0;) {
      const MixedIntegerProgram::Variable& variable = program.variables[j];
      for (const auto& [constraint_index, coefficient] : variable.entries) {
        ActivityRange& range = suffix_ranges[constraint_index];
        residual_ranges_[j].push_back(range);
        range.min_activity += std::min(coefficient * variable.lower_bound, coefficient * variable.upper_bound);
        range.max_activity += std::max(coefficient * variable.lower_bound, coefficient * variable.upper_bound);
      }
    }
  }

  std::optional<Matrix> enumerate_points() {
    if (!enumerate_suffix(0) || feasible_points_.empty()) return std::nullopt;
    return std::move(feasible_points_);
  }

 private:
  struct ActivityRange {
    double min_activity = 0;
    double max_activity = 0;
  };

  static double compute_tolerance(double bound) {
    return feasibility_absolute_tolerance + feasibility_relative_tolerance * std::abs(bound);
  }

  /// Enumerates the values of the variables from `variable_index` onward. Returns false if `max_point_matrix_size` or
  /// `max_enumeration_steps` is exceeded.
  bool enumerate_suffix(std::size_t variable_index) {
    if (variable_index == point_.size()) {
      feasible_points_.append_row(point_);
      return feasible_points_.get_elements().size() <= max_point_matrix_size;
    }
    const MixedIntegerProgram::Variable& variable = program_.variables[variable_index];
    // The activities are restored from a copy, because subtraction would accumulate rounding error.
    Vector saved_activities;
    saved_activities.reserve(variable.entries.size());
    for (const MixedIntegerProgram::Entry& entry : variable.entries)
      saved_activities.push_back(activities_[entry.constraint_index]);
    for (auto value = std::llround(variable.lower_bound); value <= std::llround(variable.upper_bound); ++value) {
      step_count_ += 1 + saved_activities.size();
      if (step_count_ > max_enumeration_steps) return false;
      point_[variable_index] = static_cast<double>(value);
      if (update_activities(variable_index, saved_activities) && !enumerate_suffix(variable_index + 1)) return false;
    }
    for (std::size_t k = 0; k < saved_activities.size(); ++k) {
      activities_[variable.entries[k].constraint_index] = saved_activities[k];
    }
    return true;
  }

  /// Sets `activities_` to `saved_activities` plus the contribution of the variable at `variable_index`. Returns false
  /// if a constraint can no longer be satisfied.
  bool update_activities(std::size_t variable_index, const Vector& saved_activities) {
    for (std::size_t k = 0; k < saved_activities.size(); ++k) {
      const auto& [constraint_index, coefficient] = program_.variables[variable_index].entries[k];
      const double activity = activities_[constraint_index] =
          saved_activities[k] + coefficient * point_[variable_index];
      const double lower_bound = program_.constraint_lower_bounds[constraint_index];
      const double upper_bound = program_.constraint_upper_bounds[constraint_index];
      const ActivityRange& residual_range = residual_ranges_[variable_index][k];
      if (activity + residual_range.min_activity > upper_bound + compute_tolerance(upper_bound)) return false;
      if (activity + residual_range.max_activity < lower_bound - compute_tolerance(lower_bound)) return false;
    }
    return true;
  }

  const MixedIntegerProgram& program_;
  Vector point_;
  /// The activity of each constraint, summed over the assigned variables.
  Vector activities_;
  /// Element [j][k] is the activity range that the variables after j can contribute to the constraint of entry k of j.
  std::vector<std::vector<ActivityRange>> residual_ranges_;
  Matrix feasible_points_;
  std::size_t step_count_ = 0;
};

}  // namespace

std::optional<Matrix> enumerate_feasible_points(const MixedIntegerProgram& program) {
  const auto is_pure_integer = [](const MixedIntegerProgram::Variable& variable) {
    return variable.is_integer && !variable.is_semicontinuous;
  };
  if (program.variables.size() > max_enumerated_variable_count) return {};
  if (!std::ranges::all_of(program.variables, is_pure_integer)) return {};
  MixedIntegerProgram bounded_program = program;
  if (!tighten_bounds(bounded_program)) return {};
  return BacktrackingEnumerator(bounded_program).enumerate_points();
}

}  // namespace askwhen
