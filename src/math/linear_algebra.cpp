#include "math/linear_algebra.h"

#include <algorithm>
#include <cmath>

namespace askwhen {
namespace {

/// Triangular products process this many rows at a time, which skips most of the zero triangle. Taller panels multiply
/// more zeros, and shorter panels make more calls to `add_product`.
constexpr std::size_t panel_size = 84;
/// The recursive factorization splits at a multiple of this size, so that the trailing block starts on a cache line.
constexpr std::size_t split_alignment = 8;

/// Computes sum += scale · lower · right, where `lower` is lower-triangular.
void add_lower_product(MatrixView<double> sum, double scale, MatrixView<const double> lower,
                       MatrixView<const double> right) {
  for (std::size_t i = 0; i < lower.row_count; i += panel_size) {
    const std::size_t height = std::min(panel_size, lower.row_count - i);
    add_product(sum.get_submatrix(i, 0, height, sum.column_count), scale, lower.get_submatrix(i, 0, height, i + height),
                right.get_submatrix(0, 0, i + height, right.column_count));
  }
}

/// Overwrites `matrix` (A) with its inverse Cholesky factor W, reading only the upper triangle. Returns false if A is
/// not positive definite.
///
/// The recursion partitions A into 2 × 2 blocks. With U = W₁₁A₁₂, W₂₂ is the inverse Cholesky factor of the Schur
/// complement A₂₂ − UᵀU, and W₂₁ = −W₂₂UᵀW₁₁.
bool factorize_in_place(MatrixView<double> matrix) {
  if (matrix.row_count == 1) {
    if (!(matrix(0, 0) > 0)) return false;
    matrix(0, 0) = 1 / std::sqrt(matrix(0, 0));
    return true;
  }
  const std::size_t leading_size = matrix.row_count > 2 * split_alignment
                                       ? matrix.row_count / (2 * split_alignment) * split_alignment
                                       : matrix.row_count / 2;
  const std::size_t trailing_size = matrix.row_count - leading_size;
  const auto leading_block = matrix.get_submatrix(0, 0, leading_size, leading_size);
  const auto trailing_block = matrix.get_submatrix(leading_size, leading_size, trailing_size, trailing_size);
  if (!factorize_in_place(leading_block)) return false;

  Matrix u(leading_size, trailing_size);
  add_lower_product(make_view(u), 1, leading_block, matrix.get_submatrix(0, leading_size, leading_size, trailing_size));
  const auto u_transpose = make_view(u).get_transpose();
  for (std::size_t i = 0; i < trailing_size; i += panel_size) {
    const std::size_t height = std::min(panel_size, trailing_size - i);
    add_product(trailing_block.get_submatrix(i, i, height, trailing_size - i), -1,
                u_transpose.get_submatrix(i, 0, height, leading_size),
                make_view(u).get_submatrix(0, i, leading_size, trailing_size - i));
  }
  if (!factorize_in_place(trailing_block)) return false;

  for (std::size_t i = 0; i < leading_size; ++i) {
    for (std::size_t j = leading_size; j < matrix.row_count; ++j) matrix(i, j) = matrix(j, i) = 0;
  }
  Matrix cross_product(trailing_size, leading_size);  // UᵀW₁₁
  for (std::size_t j = 0; j < leading_size; j += 2 * panel_size) {
    const std::size_t width = std::min(2 * panel_size, leading_size - j);
    add_product(make_view(cross_product).get_submatrix(0, j, trailing_size, width), 1,
                u_transpose.get_submatrix(0, j, trailing_size, leading_size - j),
                leading_block.get_submatrix(j, j, leading_size - j, width));
  }
  add_lower_product(matrix.get_submatrix(leading_size, 0, trailing_size, leading_size), -1, trailing_block,
                    make_view(cross_product));
  return true;
}

}  // namespace

Matrix multiply_matrices(MatrixView<const double> left, MatrixView<const double> right) {
  Matrix result(left.row_count, right.column_count);
  add_product(make_view(result), 1, left, right);
  return result;
}

Matrix copy_matrix(MatrixView<const double> source) {
  Matrix result(source.row_count, source.column_count);
  for (std::size_t i = 0; i < source.row_count; ++i) {
    for (std::size_t j = 0; j < source.column_count; ++j) result(i, j) = source(i, j);
  }
  return result;
}

void multiply_row_by_matrix(VectorView row, const Matrix& matrix, Vector& result) {
  result.assign(matrix.get_column_count(), 0);
  add_product(make_row_view(result), 1, make_row_view(row), make_view(matrix));
}

std::optional<InverseCholesky> InverseCholesky::factorize_matrix(Matrix matrix) {
  if (!matrix.empty() && !factorize_in_place(make_view(matrix))) return std::nullopt;
  return InverseCholesky(std::move(matrix));
}

double InverseCholesky::compute_log_determinant() const {
  double sum = 0;
  for (std::size_t i = 0; i < factor_.get_row_count(); ++i) sum -= 2 * std::log(factor_(i, i));
  return sum;
}

Matrix InverseCholesky::compute_inverse() const {
  const std::size_t size = factor_.get_row_count();
  const auto factor_view = make_view(factor_);
  Matrix result(size, size);
  for (std::size_t i = 0; i < size; i += panel_size) {
    const std::size_t height = std::min(panel_size, size - i);
    add_product(make_view(result).get_submatrix(i, 0, height, i + height), 1,
                factor_view.get_submatrix(i, i, size - i, height).get_transpose(),
                factor_view.get_submatrix(i, 0, size - i, i + height));
  }
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < i; ++j) result(j, i) = result(i, j);
  }
  return result;
}

Matrix InverseCholesky::apply_factor(const Matrix& right_hand_side) const {
  Matrix result(right_hand_side.get_row_count(), right_hand_side.get_column_count());
  add_lower_product(make_view(result), 1, make_view(factor_), make_view(right_hand_side));
  return result;
}

Matrix InverseCholesky::solve_system(const Matrix& right_hand_side) const {
  const Matrix whitened_rows = apply_factor(right_hand_side);
  const std::size_t size = factor_.get_row_count();
  const std::size_t column_count = right_hand_side.get_column_count();
  Matrix result(size, column_count);
  for (std::size_t i = 0; i < size; i += panel_size) {
    const std::size_t height = std::min(panel_size, size - i);
    add_product(make_view(result).get_submatrix(i, 0, height, column_count), 1,
                make_view(factor_).get_submatrix(i, i, size - i, height).get_transpose(),
                make_view(whitened_rows).get_submatrix(i, 0, size - i, column_count));
  }
  return result;
}

}  // namespace askwhen
