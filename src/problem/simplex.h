#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "problem/tableau.h"

namespace askwhen {

/// A thread-safe solver for the LP relaxation of a program, which warm-starts from the basis of an earlier call.
///
/// The solution depends only on the costs. A fixed secondary objective makes the optimal vertex unique, and that vertex
/// is recomputed from its active bounds. If rounding error could have affected the choice of vertex, the solve is
/// repeated from a fixed initial basis.
class SimplexSolver {
 public:
  /// `program` must satisfy `Polytope::supports_program`, and `feasible_solution` must be feasible for `program`.
  SimplexSolver(const MixedIntegerProgram& program, VectorView feasible_solution);

  /// `costs` has one element per variable. Returns false if optimality could not be certified.
  bool minimize_cost(VectorView costs, std::span<double> solution) const;
  /// Recomputes a vertex from another solver, so that `solution` is bitwise equal to the result of `minimize_cost` at
  /// the same vertex.
  void recompute_vertex(std::span<double> solution) const;
  /// Returns every vertex in lexicographic order, or `std::nullopt` if the program is too large to enumerate.
  std::optional<Matrix> enumerate_vertices() const;

 private:
  Tableau acquire_tableau() const;

  Polytope polytope_;
  Vector tie_breaking_costs_;
  Tableau initial_tableau_;
  mutable std::mutex pool_mutex_;
  mutable std::vector<Tableau> tableau_pool_;
};

}  // namespace askwhen
