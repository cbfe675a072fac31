#pragma once

#include <span>

#include "problem/program.h"

namespace askwhen {

/// The LP relaxation of a program in dense form. Each constraint is scaled so that its largest coefficient magnitude is
/// in [1, 2). A point consists of the value of each variable, followed by the activity of each constraint.
struct Polytope {
  explicit Polytope(const MixedIntegerProgram& program);

  /// Returns whether `program` is small enough and sufficiently well scaled for the dense simplex method.
  static bool supports_program(const MixedIntegerProgram& program);

  std::size_t get_variable_count() const { return constraint_matrix.get_column_count(); }
  std::size_t get_constraint_count() const { return constraint_matrix.get_row_count(); }
  /// Returns `solution` followed by its constraint activities.
  Vector make_point(VectorView solution) const;
  /// Returns whether rounding error could change the set of active bounds at `point`.
  bool has_ambiguous_active_set(VectorView point) const;
  /// Recomputes `point` from its active bounds, so that the result is bitwise independent of the pivot sequence and of
  /// the basis of a degenerate vertex. Returns false, with `point` unchanged, if the active bounds do not determine a
  /// feasible point.
  bool recompute_vertex(Vector& point) const;

  Matrix constraint_matrix;
  Vector lower_bounds;  ///< The lower bound of each coordinate of a point.
  Vector upper_bounds;  ///< The upper bound of each coordinate of a point.
};

}  // namespace askwhen
