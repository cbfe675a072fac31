#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "problem/highs_solver.h"
#include "problem/program.h"

namespace askwhen {

/// A 0-1 integer program whose constraints are added incrementally. The caller must keep the program feasible.
class BinaryProgram {
 public:
  BinaryProgram(std::string name, std::size_t variable_count) {
    program_.name = std::move(name);
    program_.variables.resize(variable_count);
    for (MixedIntegerProgram::Variable& variable : program_.variables) {
      variable.upper_bound = 1;
      variable.is_integer = true;
    }
  }

  /// Adds the constraint lower_bound <= coefficients · w <= upper_bound.
  void add_constraint(double lower_bound, VectorView coefficients, double upper_bound) {
    for (std::size_t j = 0; j < coefficients.size(); ++j) {
      if (coefficients[j] != 0)
        program_.variables[j].entries.push_back({program_.constraint_lower_bounds.size(), coefficients[j]});
    }
    program_.constraint_lower_bounds.push_back(lower_bound);
    program_.constraint_upper_bounds.push_back(upper_bound);
  }

  void minimize_cost(VectorView costs, std::span<double> solution) const {
    if (HighsSolver(program_).minimize_cost(Vector(costs.begin(), costs.end()), solution) !=
        HighsSolver::Status::optimal) {
      throw std::runtime_error(program_.name + ": HiGHS returned no solution for a feasible program");
    }
  }

 private:
  MixedIntegerProgram program_;
};

}  // namespace askwhen
