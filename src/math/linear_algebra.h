#pragma once

#include <optional>
#include <utility>

#include "math/vectors.h"

namespace askwhen {

/// Returns left · right. Only `left` may be a transposed view.
Matrix multiply_matrices(MatrixView<const double> left, MatrixView<const double> right);
/// Returns a contiguous, row-major copy of `source`.
Matrix copy_matrix(MatrixView<const double> source);

/// Computes result = row · matrix, reusing the storage of `result`.
void multiply_row_by_matrix(VectorView row, const Matrix& matrix, Vector& result);

/// The inverse Cholesky factor of a positive definite matrix A: the lower-triangular W such that W·A·Wᵀ = I.
class InverseCholesky {
 public:
  /// Factorizes `matrix`, reading only its upper triangle. Returns std::nullopt if `matrix` is not positive definite
  /// to working precision.
  static std::optional<InverseCholesky> factorize_matrix(Matrix matrix);

  /// Returns W.
  const Matrix& get_factor() const { return factor_; }
  /// Returns log det A.
  double compute_log_determinant() const;
  /// Returns A⁻¹ = WᵀW.
  Matrix compute_inverse() const;
  /// Returns W · right_hand_side.
  Matrix apply_factor(const Matrix& right_hand_side) const;
  /// Returns A⁻¹ · right_hand_side.
  Matrix solve_system(const Matrix& right_hand_side) const;

 private:
  explicit InverseCholesky(Matrix inverse_factor) : factor_(std::move(inverse_factor)) {}
  Matrix factor_;
};

}  // namespace askwhen
