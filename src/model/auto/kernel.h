#pragma once

#include <vector>

#include "askwhen/archive.h"
#include "features/key_index.h"
#include "features/point.h"
#include "math/covariance_functions.h"

namespace askwhen {

/// A set of points in a structure-of-arrays layout, for SIMD comparison of one point with the entire set.
class PointSet {
 public:
  void append_point(const Point& point);
  std::size_t size() const { return size_; }

  /// Returns a view with one column per point. `column_count` may exceed size(), up to the padded size.
  MatrixView<const float> get_values(std::size_t column_count) const {
    return make_view(values_).get_submatrix(0, 0, values_.get_row_count(), column_count);
  }
  MatrixView<const float> get_ranks(std::size_t column_count) const {
    return make_view(ranks_).get_submatrix(0, 0, ranks_.get_row_count(), column_count);
  }
  /// Writes the dot product of `point.tokens` with the tokens of each point in the set to `dot_products`.
  void compute_token_products(const Point& point, std::span<float> dot_products) const;

 private:
  struct Posting {
    std::uint32_t point_index;
    float value;
  };

  /// The values of one token key. The list is sparse until the key is so frequent that a dense vector is faster to add.
  struct PostingList {
    std::vector<Posting> sparse_postings;
    std::vector<float> dense_values;
    void add_posting(Posting posting);
  };

  std::size_t size_ = 0;
  BasicMatrix<float> values_;
  BasicMatrix<float> ranks_;
  KeyIndex keys_;
  std::vector<PostingList> posting_lists_;  ///< The inverted index, in the order of `keys_`.
};

/// The prior covariance of the expected labels at two points with values z, ranks u and tokens t:
///
///     k = constant_variance + Σ linear_weights_j·z_j·z′_j + text_variance·t·t′ + matern_variance·(1 + r)·e^−r
///         + laplacian_variance·exp(−Σ laplacian_inverse_lengthscales_j·|u_j − u′_j|)
///     r² = (z − z′)ᵀM(z − z′) + text_inverse_squared_lengthscale·‖t − t′‖²
///
/// M is `metric`, or diag(`inverse_squared_lengthscales`) if `metric` is empty. The Laplacian term is the limiting
/// kernel of a forest of random trees, and is nearly additive when its inverse length scales are small.
struct Kernel {
  float constant_variance = 1;
  float text_variance = 1;
  float matern_variance = 0;
  float laplacian_variance = 0;
  float text_inverse_squared_lengthscale = 0;
  std::vector<float> linear_weights;
  std::vector<float> inverse_squared_lengthscales;
  std::vector<float> laplacian_inverse_lengthscales;
  BasicMatrix<float> metric;

  /// Output buffers of `evaluate_terms`, with one element per point. All have the same size, a multiple of
  /// `simd_padding`.
  struct TermBuffers {
    /// Contains the token dot products on entry, and the kernel values minus `constant_variance` on return.
    std::span<float> covariances;
    std::span<float> matern_correlations;  ///< (1 + r)·e^−r
    std::span<float> matern_exponentials;  ///< e^−r
    std::span<float> laplacian_correlations;
  };

  /// Returns r² between `point` and the origin.
  float compute_squared_norm(const Point& point) const;
  /// Returns k(`point`, `point`).
  float compute_variance(const Point& point) const;
  /// Evaluates the kernel between `point` and each point of `point_set`. `squared_norms` contains the result of
  /// `compute_squared_norm` for each point of `point_set`, followed by padding.
  void evaluate_terms(const Point& point, const PointSet& point_set, FloatView squared_norms,
                      const TermBuffers& terms) const;

  void archive(Archive& archive);
};

/// Computes rows of the kernel matrix between arbitrary points and a stored set of points.
class KernelRowEvaluator {
 public:
  void append_point(const Kernel& kernel, const Point& point);
  std::size_t size() const { return point_set_.size(); }
  /// Writes the kernel value between `point` and each stored point to `kernel_row`, followed by unspecified padding.
  void compute_row(const Kernel& kernel, const Point& point, std::vector<float>& kernel_row) const;

 private:
  PointSet point_set_;
  std::vector<float> squared_norms_;
};

}  // namespace askwhen
