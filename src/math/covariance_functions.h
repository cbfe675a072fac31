#pragma once

#include "math/vectors.h"

// SIMD loops that evaluate the terms of the Gaussian process kernel. Each column of `points` is one point. A span with
// one element per point must have a size that is a multiple of `simd_padding`.
namespace askwhen {

/// The number of floats in a cache line and in an AVX-512 register. Padding to this size removes remainder loops.
constexpr std::size_t simd_padding = 16;
/// Rounds `size` up to a multiple of `simd_padding`.
constexpr std::size_t compute_padded_size(std::size_t size) {
  return (size + simd_padding - 1) / simd_padding * simd_padding;
}

using FloatView = std::span<const float>;

/// Computes distances[k] = Σ_j weights[j] · |x[j] − points(j, k)|.
void compute_manhattan_distances(std::span<float> distances, FloatView x, FloatView weights,
                                 MatrixView<const float> points);
/// Adds the gradient of Σ_k coefficients[k] · distances[k] with respect to the weights:
/// gradient[j] += Σ_k coefficients[k] · |x[j] − points(j, k)|.
void add_manhattan_gradient(std::span<double> gradient, FloatView x, FloatView coefficients,
                            MatrixView<const float> points);

/// Replaces each element x of `values` with e^−x.
void apply_exponential_decay(std::span<float> values);
/// Replaces each squared distance r² in `values` with the Matérn 3/2 correlation (1 + r)·e^−r. Writes e^−r, which is
/// −2 times the derivative of the correlation with respect to r², to `exponentials`.
void apply_matern_correlation(std::span<float> values, std::span<float> exponentials);

}  // namespace askwhen
