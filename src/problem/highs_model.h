#pragma once

#include <interfaces/highs_c_api.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "problem/program.h"

namespace askwhen {

enum class SolveStatus : std::uint8_t { optimal, infeasible, unbounded };

/// A program in the form that HiGHS takes. Every solve is a cold start, so that tie-breaking does not depend on earlier
/// calls. The const methods are thread-safe.
class HighsModel {
 public:
  enum class Tolerance : std::uint8_t { standard, tight };

  /// The bounds of each variable.
  struct Box {
    Vector lower_bounds;
    Vector upper_bounds;
  };

  /// Semi-continuous variables are treated as ordinary variables.
  explicit HighsModel(const MixedIntegerProgram& program);

  /// Minimizes `costs` over `box` and the constraints, and writes `solution` if the status is `optimal`. The solution
  /// is feasible only up to `tolerance`. If HiGHS cannot distinguish unbounded from infeasible, the status is
  /// `infeasible` for all-zero `costs` and `unbounded` otherwise. Obeys the thread's SolveTimer.
  SolveStatus minimize_cost(const Vector& costs, const Box& box, Tolerance tolerance, Vector& solution) const;

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle acquire_instance() const;

  std::string program_name_;
  Vector row_lower_bounds_;
  Vector row_upper_bounds_;
  // The next three members store the constraint matrix in compressed sparse column format.
  Vector coefficients_;
  std::vector<HighsInt> column_starts_;
  std::vector<HighsInt> row_indices_;
  std::vector<HighsInt> variable_types_;
  mutable std::mutex pool_mutex_;
  mutable std::vector<Handle> instance_pool_;
};

}  // namespace askwhen
