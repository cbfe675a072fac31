#include "math/covariance_functions.h"

#include "math/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/covariance_functions.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// math-inl.h must be included after highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace askwhen::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::CappedTag<float, simd_padding>;

/// Limit on x in e^−x, so that products of the results are not subnormal numbers, whose arithmetic is slow.
constexpr float max_decay_exponent = 20;

/// Computes the distances from index `k` onward, in strips of `VectorCount` SIMD vectors. Returns the index of the
/// first distance that does not fit in a complete strip.
template <std::size_t VectorCount>
HWY_INLINE std::size_t compute_manhattan_strips(std::span<float> distances, FloatView x, FloatView weights,
                                                const MatrixView<const float>& points, std::size_t k) {
  const FloatTag tag;
  const std::size_t lane_count = hn::Lanes(tag);
  for (; k + VectorCount * lane_count <= distances.size(); k += VectorCount * lane_count) {
    hn::Vec<FloatTag> sums[VectorCount];  // std::array would discard the vector type's attributes.
    HWY_UNROLL(4)
    for (auto& sum : sums) sum = hn::Zero(tag);
    for (std::size_t j = 0; j < x.size(); ++j) {
      const auto coordinate = hn::Set(tag, x[j]);
      const auto weight = hn::Set(tag, weights[j]);
      const float* row = points.data + j * points.row_stride + k;
      HWY_UNROLL(4)
      for (std::size_t i = 0; i < VectorCount; ++i) {
        sums[i] = hn::MulAdd(weight, hn::AbsDiff(coordinate, hn::LoadU(tag, row + i * lane_count)), sums[i]);
      }
    }
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < VectorCount; ++i) hn::StoreU(sums[i], tag, distances.data() + k + i * lane_count);
  }
  return k;
}

void compute_manhattan_distances_simd(std::span<float> distances, FloatView x, FloatView weights,
                                      const MatrixView<const float>& points) {
  const std::size_t remainder_index = compute_manhattan_strips<4>(distances, x, weights, points, 0);
  compute_manhattan_strips<1>(distances, x, weights, points, remainder_index);
}

void add_manhattan_gradient_simd(std::span<double> gradient, FloatView x, FloatView coefficients,
                                 const MatrixView<const float>& points) {
  const FloatTag tag;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const auto coordinate = hn::Set(tag, x[j]);
    const float* row = points.data + j * points.row_stride;
    auto sum = hn::Zero(tag);
    for (std::size_t k = 0; k < coefficients.size(); k += hn::Lanes(tag)) {
      sum = hn::MulAdd(hn::LoadU(tag, coefficients.data() + k), hn::AbsDiff(coordinate, hn::LoadU(tag, row + k)), sum);
    }
    gradient[j] += hn::ReduceSum(tag, sum);
  }
}

HWY_INLINE hn::Vec<FloatTag> compute_negative_exponential(FloatTag tag, hn::Vec<FloatTag> exponent) {
  return hn::Exp(tag, hn::Neg(hn::Min(exponent, hn::Set(tag, max_decay_exponent))));
}

void apply_exponential_decay_simd(std::span<float> values) {
  const FloatTag tag;
  for (std::size_t k = 0; k < values.size(); k += hn::Lanes(tag)) {
    hn::StoreU(compute_negative_exponential(tag, hn::LoadU(tag, values.data() + k)), tag, values.data() + k);
  }
}

void apply_matern_correlation_simd(std::span<float> values, std::span<float> exponentials) {
  constexpr float max_squared_distance = max_decay_exponent * max_decay_exponent;
  const FloatTag tag;
  for (std::size_t k = 0; k < values.size(); k += hn::Lanes(tag)) {
    const auto distance =
        hn::Sqrt(hn::Clamp(hn::LoadU(tag, values.data() + k), hn::Zero(tag), hn::Set(tag, max_squared_distance)));
    const auto exponential = compute_negative_exponential(tag, distance);
    hn::StoreU(exponential, tag, exponentials.data() + k);
    hn::StoreU(hn::MulAdd(distance, exponential, exponential), tag, values.data() + k);
  }
}

}  // namespace askwhen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace askwhen {

HWY_EXPORT(compute_manhattan_distances_simd);
HWY_EXPORT(add_manhattan_gradient_simd);
HWY_EXPORT(apply_exponential_decay_simd);
HWY_EXPORT(apply_matern_correlation_simd);

void compute_manhattan_distances(std::span<float> distances, FloatView x, FloatView weights,
                                 MatrixView<const float> points) {
  HWY_DYNAMIC_DISPATCH(compute_manhattan_distances_simd)(distances, x, weights, points);
}

void add_manhattan_gradient(std::span<double> gradient, FloatView x, FloatView coefficients,
                            MatrixView<const float> points) {
  HWY_DYNAMIC_DISPATCH(add_manhattan_gradient_simd)(gradient, x, coefficients, points);
}

void apply_exponential_decay(std::span<float> values) { HWY_DYNAMIC_DISPATCH(apply_exponential_decay_simd)(values); }

void apply_matern_correlation(std::span<float> values, std::span<float> exponentials) {
  HWY_DYNAMIC_DISPATCH(apply_matern_correlation_simd)(values, exponentials);
}

}  // namespace askwhen
#endif
