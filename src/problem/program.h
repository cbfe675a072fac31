#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "askwhen/problem.h"

namespace askwhen {

/// Represents an absent upper bound, and its negation an absent lower bound.
constexpr double infinite_bound = std::numeric_limits<double>::infinity();

/// A linear or mixed-integer program, stored by column.
struct MixedIntegerProgram {
  /// A nonzero element of the constraint matrix.
  struct Entry {
    std::size_t constraint_index = 0;
    double coefficient = 0;
  };

  struct Variable {
    std::string name;
    double objective_coefficient = 0;
    double lower_bound = 0;
    double upper_bound = 0;
    bool is_integer = false;
    bool is_semicontinuous = false;  ///< If true, zero is feasible in addition to the values between the bounds.
    std::vector<Entry> entries;

    /// Returns whether `value` is in the variable's domain, up to rounding error in the bounds.
    bool accepts_value(double value) const;

    /// Makes a semi-continuous variable an ordinary variable whose bounds include zero.
    void relax_semicontinuity() {
      if (!std::exchange(is_semicontinuous, false)) return;
      lower_bound = std::min(lower_bound, 0.0);
      upper_bound = std::max(upper_bound, 0.0);
    }
  };

  std::string name;  ///< Identifies the program in error messages.
  Sense sense = Sense::min;
  std::vector<Variable> variables;
  Vector constraint_lower_bounds;
  Vector constraint_upper_bounds;

  /// Returns the LP relaxation, in which every variable is continuous.
  MixedIntegerProgram make_relaxation() const {
    MixedIntegerProgram relaxation = *this;
    for (Variable& variable : relaxation.variables) {
      variable.relax_semicontinuity();
      variable.is_integer = false;
    }
    return relaxation;
  }

  /// Returns the index of the first constraint that `solution` violates by more than rounding error.
  std::optional<std::size_t> find_violated_constraint(VectorView solution) const;

  /// Multiplies each constraint whose coefficients are too small for the solvers by a power of two.
  void scale_constraints();
};

/// Parses `file`. Throws InputError, with the line, if the file is malformed or uses an unsupported feature.
MixedIntegerProgram read_program(const problems::ProgramFile& file);

/// Returns every feasible point of a pure integer program, in lexicographic order. Returns `std::nullopt` if `program`
/// has a non-integer variable or the enumeration exceeds its size or step limit.
std::optional<Matrix> enumerate_feasible_points(const MixedIntegerProgram& program);

}  // namespace askwhen
