#pragma once

#include <vector>

#include "askwhen/archive.h"
#include "math/covariance_functions.h"

namespace askwhen {

/// A lower-triangular matrix L that supports appending rows. Rows are stored in transposed panels for SIMD products.
class LowerTriangularMatrix {
 public:
  std::size_t size() const { return size_; }
  /// Appends `row`, which must have size() + 1 elements.
  void append_row(FloatView row);

  /// Computes result = L·x. `result` is padded with zeros to a multiple of `panel_height`.
  void multiply_vector(FloatView x, std::vector<float>& result) const;
  /// Returns L·x for each row x of `input_rows`, in one pass over L. Each row of the result is bit-identical to the
  /// output of `multiply_vector`.
  BasicMatrix<float> multiply_rows(MatrixView<const float> input_rows) const;
  /// Computes result = Lᵀ·x. `x` must be padded like the output of `multiply_vector`.
  void multiply_transpose(FloatView x, std::vector<float>& result) const;
  /// Appends the missing rows of L·right to `result`. The final `result` is bit-identical for any sequence of calls.
  void extend_product(const BasicMatrix<float>& right, BasicMatrix<float>& result) const;

  void archive(Archive& archive) { archive("size", size_)("panels", panels_); }

 private:
  /// A multiple of the SIMD width. Taller panels store more zeros, and shorter panels make more calls to `add_product`.
  static constexpr std::size_t panel_height = 32;
  /// Computes sum += input_rows · Lᵀ. The column count of `sum` must be padded to a multiple of `panel_height`.
  void add_row_products(MatrixView<float> sum, MatrixView<const float> input_rows) const;

  std::size_t size_ = 0;
  /// Each panel stores the transpose of `panel_height` consecutive rows of L.
  std::vector<BasicMatrix<float>> panels_;
};

}  // namespace askwhen
