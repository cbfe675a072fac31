#pragma once

#include <optional>
#include <string>
#include <vector>

#include "problem/polytope.h"

namespace askwhen {

/// The bounded-variable primal simplex method on a dense tableau. Each column is an edge direction: the rate of change
/// of the basic variables with respect to one nonbasic variable.
class Tableau {
 public:
  /// A reduced cost within this tolerance of zero is a tie. The costs must be normalized to a magnitude near 1.
  static constexpr double tie_tolerance = 1e-10;

  /// A change of the nonbasic variable of `column_index` by `displacement`. The basic variable of `pivot_row` leaves
  /// the basis; if `pivot_row` is empty, the step is a bound flip.
  struct Step {
    std::size_t column_index = 0;
    double displacement = 0;
    std::optional<std::size_t> pivot_row;
  };

  /// `solution` is any feasible starting solution. `polytope` must outlive the tableau and its copies.
  Tableau(const Polytope& polytope, VectorView solution);

  /// Minimizes `costs`, and then `tie_breaking_costs` over the optimal face. Returns an estimate of the rounding error:
  /// the maximum of the dual residual and of the nearly tied reduced costs. Returns `std::nullopt` if no unique optimum
  /// is found.
  std::optional<double> minimize_cost(VectorView costs, VectorView tie_breaking_costs);

  Vector& get_point() { return point_; }
  /// Returns one character per coordinate of the point: 'b' if basic, 'l' or 'u' if nonbasic at the lower or upper
  /// bound, and '?' if nonbasic at neither bound.
  std::string get_basis_status() const;
  /// Returns every step that leads to an adjacent feasible basis.
  std::vector<Step> enumerate_steps() const;
  void apply_step(const Step& step);

 private:
  /// Pivots until the basis is optimal. Returns false if `costs` is unbounded or the iteration limit is reached.
  bool run_primal_simplex(VectorView costs);
  double compute_dual_residual(VectorView costs) const;
  /// Selects the entering column by steepest-edge pricing. Returns `std::nullopt` if the basis is optimal.
  std::optional<std::size_t> select_entering_column();
  /// Returns the step length along `column` in `direction` at which the basic variable of `row` violates its bound by
  /// `tolerance`.
  double compute_max_step(std::size_t column, double direction, std::size_t row, double tolerance) const;
  /// Appends the steps that pass the Harris ratio test to `candidates`. Appends nothing if the edge is unbounded.
  void run_ratio_test(std::size_t column, double direction, std::vector<Step>& candidates) const;
  void apply_pivot(std::size_t column, std::size_t row);

  const Polytope* polytope_;
  Vector point_;
  Matrix edge_directions_;  ///< The transposed tableau, with one row per nonbasic variable.
  std::vector<std::size_t> basic_indices_;
  std::vector<std::size_t> nonbasic_indices_;
  Vector reduced_costs_;
  Vector squared_edge_norms_;   ///< A cache for steepest-edge pricing, in which 0 marks an invalid element.
  std::vector<bool> is_fixed_;  ///< True for the columns whose entry would worsen the primary objective.
};

}  // namespace askwhen
