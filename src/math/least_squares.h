#pragma once

#include <cstdint>

#include "askwhen/archive.h"

namespace askwhen {

/// Incremental weighted least squares: minimizes Σ weight·‖y − Wᵀx‖² by Gentleman's square-root-free Givens rotations.
/// The Gram matrix Σ weight·xxᵀ is stored as RᵀDR with R unit upper-triangular, so the precision does not depend on the
/// scale of the features.
///
/// The dimensions of x and y may increase between calls. Shorter vectors are padded with zeros.
class LeastSquares {
 public:
  /// Adds the row (x, y) = (`features`, `targets`). A negative `weight` downdates the fit. Returns false if the
  /// downdated objective has no minimum, in which case the caller must discard this object.
  bool add_row(VectorView features, VectorView targets, double weight);

  /// Writes Wᵀx to `prediction` for x = `features`, and returns the leverage xᵀ(Σ weight·xxᵀ)⁻¹x. The leverage is
  /// infinite if x is outside the span of the added rows.
  double predict_targets(VectorView features, Vector& prediction) const;

  double get_residual_sum_of_squares() const { return residual_sum_of_squares_; }
  std::uint64_t get_row_count() const { return row_count_; }
  void archive(Archive& archive);

 private:
  Vector pivots_;           ///< The diagonal of D.
  Matrix factor_;           ///< The strict upper triangle of R.
  Matrix rotated_targets_;  ///< The product RW.
  double residual_sum_of_squares_ = 0;
  std::uint64_t row_count_ = 0;
};

}  // namespace askwhen
