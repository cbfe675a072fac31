#include "math/vectors.h"

#include <algorithm>
#include <array>

#include "math/simd_targets.h"
#include "math/vector_dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/vectors.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace askwhen::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Block size of the inner dimension of a product. A strip of `right` with this many rows remains in the L1 cache while
/// every row of `left` is multiplied by the strip.
constexpr std::size_t max_inner_size = 128;
/// Rows of `left` that are packed at a time. More rows amortize the packing of `right`, but occupy more cache.
constexpr std::size_t max_packed_rows = 168;
/// Packing copies both operands, so a product needs at least this many rows and columns to amortize the copies.
constexpr std::size_t min_packed_size = 32;
/// Operands with a smaller stride cause too few cache conflict misses to benefit from packing.
constexpr std::size_t min_packed_stride = 256;

template <class Number>
Number compute_dot_product_simd(const Number* left, const Number* right, std::size_t size) {
  const hn::ScalableTag<Number> tag;
  const std::size_t lane_count = hn::Lanes(tag);
  auto even_sum = hn::Zero(tag);
  auto odd_sum = hn::Zero(tag);
  std::size_t i = 0;
  for (; i + 2 * lane_count <= size; i += 2 * lane_count) {
    even_sum = hn::MulAdd(hn::LoadU(tag, left + i), hn::LoadU(tag, right + i), even_sum);
    odd_sum = hn::MulAdd(hn::LoadU(tag, left + i + lane_count), hn::LoadU(tag, right + i + lane_count), odd_sum);
  }
  Number sum = hn::ReduceSum(tag, hn::Add(even_sum, odd_sum));
  for (; i < size; ++i) sum += left[i] * right[i];
  return sum;
}

template <class Number>
void add_scaled_simd(Number* sum, Number scale, const Number* values, std::size_t size) {
  const hn::ScalableTag<Number> tag;
  const std::size_t lane_count = hn::Lanes(tag);
  const auto factor = hn::Set(tag, scale);
  std::size_t i = 0;
  for (; i + lane_count <= size; i += lane_count) {
    hn::StoreU(hn::MulAdd(factor, hn::LoadU(tag, values + i), hn::LoadU(tag, sum + i)), tag, sum + i);
  }
  for (; i < size; ++i) sum[i] += scale * values[i];
}

/// The GEMM microkernel: accumulates `Height` × `Width` SIMD vectors of the product in registers, and adds the tile to
/// `sum` at (`row_index`, `column_index`).
template <std::size_t Height, std::size_t Width, class Tag, class Number>
HWY_INLINE void add_tile(Tag tag, const MatrixView<Number>& sum, Number scale, const MatrixView<const Number>& left,
                         const MatrixView<const Number>& right, std::size_t row_index, std::size_t column_index) {
  const std::size_t lane_count = hn::Lanes(tag);
  hn::Vec<Tag> tile[Height * Width];  // std::array would discard the vector type's attributes.
  HWY_UNROLL(16)
  for (auto& accumulator : tile) accumulator = hn::Zero(tag);
  const Number* left_column = &left(row_index, 0);
  const Number* right_row = right.data + column_index;
  for (std::size_t k = 0; k < left.column_count;
       ++k, left_column += left.column_stride, right_row += right.row_stride) {
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < Height; ++i) {
      const auto factor = hn::Set(tag, left_column[i * left.row_stride]);
      HWY_UNROLL(12)
      for (std::size_t j = 0; j < Width; ++j) {
        tile[i * Width + j] = hn::MulAdd(factor, hn::LoadU(tag, right_row + j * lane_count), tile[i * Width + j]);
      }
    }
  }
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < Height; ++i) {
    HWY_UNROLL(12)
    for (std::size_t j = 0; j < Width; ++j) {
      Number* destination = sum.data + (row_index + i) * sum.row_stride + column_index + j * lane_count;
      hn::StoreU(hn::MulAdd(hn::Set(tag, scale), tile[i * Width + j], hn::LoadU(tag, destination)), tag, destination);
    }
  }
}

/// Adds the columns of the product from `column_index` onward, in strips of `Width` SIMD vectors. Returns the index of
/// the first column that does not fit in a complete strip.
template <std::size_t Width, class Tag, class Number>
HWY_INLINE std::size_t add_strips(Tag tag, const MatrixView<Number>& sum, Number scale,
                                  const MatrixView<const Number>& left, const MatrixView<const Number>& right,
                                  std::size_t column_index) {
  const std::size_t strip_width = Width * hn::Lanes(tag);
  for (; column_index + strip_width <= right.column_count; column_index += strip_width) {
    std::size_t i = 0;
    if constexpr (Width <= 3) {
      for (; i + 4 <= left.row_count; i += 4) add_tile<4, Width>(tag, sum, scale, left, right, i, column_index);
    }
    for (; i < left.row_count; ++i) add_tile<1, Width>(tag, sum, scale, left, right, i, column_index);
  }
  return column_index;
}

/// `add_strips` for the 4 × 3 tile, which occupies all 16 AVX2 registers. If it is inlined beside the other tiles, GCC
/// 16 spills an accumulator, which halves the throughput.
template <class Number>
HWY_NOINLINE std::size_t add_full_register_strips(const MatrixView<Number>& sum, Number scale,
                                                  const MatrixView<const Number>& left,
                                                  const MatrixView<const Number>& right, std::size_t column_index) {
  return add_strips<3>(hn::ScalableTag<Number>(), sum, scale, left, right, column_index);
}

/// Computes sum += scale · left · right, where `left` has at most `max_inner_size` columns.
template <class Number>
void add_panel_product(const MatrixView<Number>& sum, Number scale, const MatrixView<const Number>& left,
                       const MatrixView<const Number>& right) {
  const hn::ScalableTag<Number> tag;
  std::size_t column_index = 0;
  if (left.row_count < 4) {
    column_index = add_strips<12>(tag, sum, scale, left, right, column_index);
    column_index = add_strips<8>(tag, sum, scale, left, right, column_index);
    column_index = add_strips<5>(tag, sum, scale, left, right, column_index);
    column_index = add_strips<4>(tag, sum, scale, left, right, column_index);
  }
  // Two strips of width 2 have more instruction-level parallelism than strips of widths 3 and 1.
  if (right.column_count - column_index == 4 * hn::Lanes(tag)) {
    column_index = add_strips<2>(tag, sum, scale, left, right, column_index);
  }
  if (right.column_count - column_index >= 3 * hn::Lanes(tag)) {
    column_index = add_full_register_strips(sum, scale, left, right, column_index);
  }
  column_index = add_strips<1>(tag, sum, scale, left, right, column_index);
  column_index = add_strips<1>(hn::CappedTag<Number, 2>(), sum, scale, left, right, column_index);
  add_strips<1>(hn::CappedTag<Number, 1>(), sum, scale, left, right, column_index);
}

/// Copies `source` contiguously into `buffer`, preserving the storage order, and returns a view of the copy.
template <class Number>
MatrixView<const Number> pack_matrix(const MatrixView<const Number>& source, BasicMatrix<Number>& buffer) {
  if (source.column_stride != 1) return pack_matrix(source.get_transpose(), buffer).get_transpose();
  if (buffer.get_column_count() < source.row_count * source.column_count)
    buffer = {1, source.row_count * source.column_count};
  Number* const destination = buffer.get_elements().data();
  for (std::size_t i = 0; i < source.row_count; ++i) {
    std::copy_n(&source(i, 0), source.column_count, destination + i * source.column_count);
  }
  return {destination, source.row_count, source.column_count, source.column_count};
}

/// Calls `add_panel_product` on packed copies of the operands, because a large stride causes cache conflict misses.
template <class Number>
void add_packed_panel_product(const MatrixView<Number>& sum, Number scale, const MatrixView<const Number>& left,
                              const MatrixView<const Number>& right) {
  const std::size_t strip_width = 3 * hn::Lanes(hn::ScalableTag<Number>());
  thread_local BasicMatrix<Number> left_buffer;
  thread_local BasicMatrix<Number> right_buffer;
  for (std::size_t i = 0; i < left.row_count; i += max_packed_rows) {
    const std::size_t height = std::min(max_packed_rows, left.row_count - i);
    const MatrixView<const Number> left_panel =
        pack_matrix(left.get_submatrix(i, 0, height, left.column_count), left_buffer);
    for (std::size_t j = 0; j < right.column_count; j += strip_width) {
      const std::size_t width = std::min(strip_width, right.column_count - j);
      add_panel_product(sum.get_submatrix(i, j, height, width), scale, left_panel,
                        pack_matrix(right.get_submatrix(0, j, right.row_count, width), right_buffer));
    }
  }
}

template <class Number>
void add_product_simd(const MatrixView<Number>& sum, Number scale, const MatrixView<const Number>& left,
                      const MatrixView<const Number>& right) {
  if (left.column_count == 0) return;
  if (left.row_count < min_packed_size && left.column_count <= max_inner_size)
    return add_panel_product(sum, scale, left, right);
  const bool use_packing = left.row_count >= min_packed_size && right.column_count >= min_packed_size &&
                           std::max(right.row_stride, left.column_stride) >= min_packed_stride;
  for (std::size_t k = 0; k < left.column_count; k += max_inner_size) {
    const std::size_t inner_size = std::min(max_inner_size, left.column_count - k);
    (use_packing ? add_packed_panel_product<Number>
                 : add_panel_product<Number>)(sum, scale, left.get_submatrix(0, k, left.row_count, inner_size),
                                              right.get_submatrix(k, 0, inner_size, right.column_count));
  }
}

[[gnu::flatten]] void add_outer_product_simd(const MatrixView<double>& sum, double scale, const double* column,
                                             const double* row) {
  for (std::size_t i = 0; i < sum.row_count; ++i) add_scaled_simd(&sum(i, 0), scale * column[i], row, sum.column_count);
}

RankCounts compute_rank_simd(const double* values, std::size_t size, double pivot) {
  const hn::ScalableTag<double> tag;
  const auto pivot_vector = hn::Set(tag, pivot);
  // A true mask lane is −1 as an integer, so subtracting the mask increments the count.
  const hn::RebindToSigned<decltype(tag)> integer_tag;
  auto greater_counts = hn::Zero(integer_tag);
  auto equal_counts = hn::Zero(integer_tag);
  std::size_t i = 0;
  for (; i + hn::Lanes(tag) <= size; i += hn::Lanes(tag)) {
    const auto elements = hn::LoadU(tag, values + i);
    greater_counts =
        hn::Sub(greater_counts, hn::BitCast(integer_tag, hn::VecFromMask(tag, hn::Gt(elements, pivot_vector))));
    equal_counts =
        hn::Sub(equal_counts, hn::BitCast(integer_tag, hn::VecFromMask(tag, hn::Eq(elements, pivot_vector))));
  }
  RankCounts rank{static_cast<std::size_t>(hn::ReduceSum(integer_tag, greater_counts)),
                  static_cast<std::size_t>(hn::ReduceSum(integer_tag, equal_counts))};
  for (; i < size; ++i) {
    rank.greater_count += values[i] > pivot ? 1 : 0;
    rank.equal_count += values[i] == pivot ? 1 : 0;
  }
  return rank;
}

VectorDispatchTable make_dispatch_table() {
  return {{compute_dot_product_simd, add_scaled_simd, add_product_simd},
          {compute_dot_product_simd, add_scaled_simd, add_product_simd},
          add_outer_product_simd,
          compute_rank_simd};
}

}  // namespace askwhen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace askwhen {
namespace {

/// The table is cached, because dynamic dispatch costs as much as an operation on a short vector.
const VectorDispatchTable& get_dispatch_table() {
  HWY_EXPORT_T(table_factories, make_dispatch_table);
  static const VectorDispatchTable dispatch_table = HWY_DYNAMIC_DISPATCH_T(table_factories)();
  return dispatch_table;
}

}  // namespace

double compute_dot_product(VectorView left, VectorView right) {
  return get_dispatch_table().double_functions.compute_dot_product(left.data(), right.data(), left.size());
}

float compute_dot_product(std::span<const float> left, std::span<const float> right) {
  return get_dispatch_table().float_functions.compute_dot_product(left.data(), right.data(), left.size());
}

void add_scaled(std::span<double> sum, double scale, VectorView values) {
  get_dispatch_table().double_functions.add_scaled(sum.data(), scale, values.data(), values.size());
}

void add_scaled(std::span<float> sum, float scale, std::span<const float> values) {
  get_dispatch_table().float_functions.add_scaled(sum.data(), scale, values.data(), values.size());
}

void add_product(const MatrixView<double>& sum, double scale, const MatrixView<const double>& left,
                 const MatrixView<const double>& right) {
  get_dispatch_table().double_functions.add_product(sum, scale, left, right);
}

void add_product(const MatrixView<float>& sum, float scale, const MatrixView<const float>& left,
                 const MatrixView<const float>& right) {
  get_dispatch_table().float_functions.add_product(sum, scale, left, right);
}

void add_outer_product(Matrix& matrix, double scale, VectorView column, VectorView row) {
  if (row.empty()) return;
  get_dispatch_table().add_outer_product(make_view(matrix).get_submatrix(0, 0, column.size(), row.size()), scale,
                                         column.data(), row.data());
}

RankCounts compute_rank(VectorView values, double pivot) {
  return get_dispatch_table().compute_rank(values.data(), values.size(), pivot);
}

}  // namespace askwhen
#endif
