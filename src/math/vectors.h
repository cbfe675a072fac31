#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include "askwhen/matrix.h"

// Vector and matrix operations. The SIMD instruction set is selected at run time.
namespace askwhen {

/// A non-owning, strided view of a matrix.
template <class Number>
struct MatrixView {
  Number* data;
  std::size_t row_count;
  std::size_t column_count;
  std::size_t row_stride;
  std::size_t column_stride = 1;

  Number& operator()(std::size_t row_index, std::size_t column_index) const {
    return data[row_index * row_stride + column_index * column_stride];
  }
  /// Returns the `height` × `width` view whose first element is at (`row_index`, `column_index`).
  MatrixView get_submatrix(std::size_t row_index, std::size_t column_index, std::size_t height,
                           std::size_t width) const {
    return {data + row_index * row_stride + column_index * column_stride, height, width, row_stride, column_stride};
  }
  MatrixView get_transpose() const { return {data, column_count, row_count, column_stride, row_stride}; }
  operator MatrixView<const Number>() const { return {data, row_count, column_count, row_stride, column_stride}; }
};

template <class Number>
MatrixView<Number> make_view(BasicMatrix<Number>& matrix) {
  return {matrix.get_elements().data(), matrix.get_row_count(), matrix.get_column_count(), matrix.get_column_count()};
}
template <class Number>
MatrixView<const Number> make_view(const BasicMatrix<Number>& matrix) {
  return {matrix.get_elements().data(), matrix.get_row_count(), matrix.get_column_count(), matrix.get_column_count()};
}
/// Returns a view of the contiguous `range` as a matrix with one row.
template <class Range>
auto make_row_view(Range&& range) {
  return MatrixView<std::remove_pointer_t<decltype(range.data())>>{range.data(), 1, range.size(), range.size()};
}

/// Returns the dot product of `left` and the first `left.size()` elements of `right`.
double compute_dot_product(VectorView left, VectorView right);
float compute_dot_product(std::span<const float> left, std::span<const float> right);

/// Tests `values` in one SIMD pass: a sum of squares is NaN if and only if an element is NaN.
inline bool has_nan(VectorView values) { return std::isnan(compute_dot_product(values, values)); }

/// Computes sum += scale · values.
void add_scaled(std::span<double> sum, double scale, VectorView values);
void add_scaled(std::span<float> sum, float scale, std::span<const float> values);

/// Computes sum += scale · left · right. Only `left` may be a transposed view, and `sum` must not overlap an operand.
void add_product(const MatrixView<double>& sum, double scale, const MatrixView<const double>& left,
                 const MatrixView<const double>& right);
void add_product(const MatrixView<float>& sum, float scale, const MatrixView<const float>& left,
                 const MatrixView<const float>& right);

/// Computes matrix += scale · column · rowᵀ.
void add_outer_product(Matrix& matrix, double scale, VectorView column, VectorView row);

struct RankCounts {
  std::size_t greater_count = 0;
  std::size_t equal_count = 0;
};
/// Counts the elements of `values` that are greater than `pivot`, and the elements that are equal to `pivot`.
RankCounts compute_rank(VectorView values, double pivot);

}  // namespace askwhen
