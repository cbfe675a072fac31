#pragma once

#include <optional>
#include <span>
#include <vector>

#include "problem/highs_model.h"
#include "problem/program.h"

namespace askwhen {

/// A thread-safe solver for one program with variable costs, which returns only verified solutions.
///
/// HiGHS accepts 1e-7 as the integer 0, so with a coefficient of 1e7 its rounded solution can violate a constraint by
/// 1. This class then branches on the responsible variable, because HiGHS treats a fixed variable exactly.
class HighsSolver {
 public:
  using Status = SolveStatus;

  explicit HighsSolver(const MixedIntegerProgram& program);

  /// `costs` has one element per variable. Writes `solution` only if the status is `optimal`. Obeys the thread's
  /// SolveTimer.
  Status minimize_cost(Vector costs, std::span<double> solution) const;

 private:
  using Box = HighsModel::Box;

  /// Returns `point` with every value inside `box`, and every integer variable rounded.
  Vector round_point(Vector point, const Box& box) const;
  /// Returns the boxes into which `box` is split to exclude `point`, or `std::nullopt` if `rounded_point` is feasible.
  /// The list is empty if no discrete variable causes the violation.
  std::optional<std::vector<Box>> find_branches(const Box& box, const Vector& point, const Vector& rounded_point) const;

  std::size_t variable_count_;
  /// The program, followed by an indicator variable for each bounded semi-continuous variable.
  MixedIntegerProgram program_;
  HighsModel model_;
  Box root_box_;
};

}  // namespace askwhen
