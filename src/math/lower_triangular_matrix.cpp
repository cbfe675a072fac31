#include "math/lower_triangular_matrix.h"

#include <algorithm>

namespace askwhen {

void LowerTriangularMatrix::append_row(FloatView row) {
  if (size_ % panel_height == 0) panels_.emplace_back(size_ + panel_height, panel_height);
  for (std::size_t j = 0; j <= size_; ++j) panels_.back()(j, size_ % panel_height) = row[j];
  ++size_;
}

void LowerTriangularMatrix::add_row_products(MatrixView<float> sum, MatrixView<const float> input_rows) const {
  for (std::size_t i = 0; i < panels_.size(); ++i) {
    const std::size_t inner_size = std::min(size_, panels_[i].get_row_count());
    add_product(sum.get_submatrix(0, i * panel_height, sum.row_count, panel_height), 1,
                input_rows.get_submatrix(0, 0, input_rows.row_count, inner_size),
                make_view(panels_[i]).get_submatrix(0, 0, inner_size, panel_height));
  }
}

void LowerTriangularMatrix::multiply_vector(FloatView x, std::vector<float>& result) const {
  result.assign(panels_.size() * panel_height, 0);
  add_row_products(make_row_view(result), make_row_view(x));
}

BasicMatrix<float> LowerTriangularMatrix::multiply_rows(MatrixView<const float> input_rows) const {
  BasicMatrix<float> result(input_rows.row_count, panels_.size() * panel_height);
  add_row_products(make_view(result), input_rows);
  return result;
}

void LowerTriangularMatrix::multiply_transpose(FloatView x, std::vector<float>& result) const {
  result.assign(size_, 0);
  for (std::size_t i = 0; i < panels_.size(); ++i) {
    for (std::size_t j = 0; j < std::min(size_, panels_[i].get_row_count()); ++j) {
      result[j] += compute_dot_product(panels_[i].get_row(j), x.subspan(i * panel_height, panel_height));
    }
  }
}

void LowerTriangularMatrix::extend_product(const BasicMatrix<float>& right, BasicMatrix<float>& result) const {
  std::size_t row_index = result.get_row_count();
  result.resize(size_, right.get_column_count());
  while (row_index < size_) {
    const std::size_t panel_index = row_index / panel_height;
    const std::size_t end_index = std::min(size_, (panel_index + 1) * panel_height);
    const std::size_t row_count = end_index - row_index;
    add_product(make_view(result).get_submatrix(row_index, 0, row_count, result.get_column_count()), 1,
                make_view(panels_[panel_index])
                    .get_submatrix(0, row_index % panel_height, end_index, row_count)
                    .get_transpose(),
                make_view(right).get_submatrix(0, 0, end_index, right.get_column_count()));
    row_index = end_index;
  }
}

}  // namespace askwhen
