#pragma once

#include <optional>

#include "math/lower_triangular_matrix.h"
#include "model/auto/kernel.h"

namespace askwhen {

/// Returns the kernel matrix of `points`. Only the upper triangle is filled.
Matrix compute_kernel_matrix(const Kernel& kernel, const std::vector<Point>& points);

/// A zero-mean Gaussian process with one kernel for all outputs. Variances are in units of the noise variance.
///
/// Inference is exact while every labeled point is in the basis. `start_projection` switches to the projected process
/// approximation: the basis is fixed and labels contribute through their covariance with the basis, so memory and time
/// per item are constant. Means then use the entire basis, but variances use a subset, because their cost is quadratic.
class GaussianProcess {
 public:
  /// The leave-one-out predictive distribution of each training label.
  struct LeaveOneOutResult {
    Matrix means;
    Vector variances;        ///< These variances include the label noise.
    Vector quadratic_forms;  ///< yᵀK⁻¹y for each output.
  };

  /// Replaces the training set, with one element of `noise_variances` per point. Returns std::nullopt if the covariance
  /// matrix is not positive definite to working precision.
  std::optional<LeaveOneOutResult> fit_exact(const Kernel& kernel, std::vector<Point> points, const Matrix& targets,
                                             VectorView noise_variances);
  /// Discards all labels, and starts a projected process on `basis`.
  void start_projection(const Kernel& kernel, std::vector<Point> basis, std::size_t output_count,
                        double noise_variance = 1);
  /// Adds one label. A projected process buffers the label until `flush_labels`. Returns false without adding the label
  /// if the rounding error is comparable to `noise_variance`, in which case the caller must refit.
  bool add_label(const Point& point, VectorView target, double noise_variance);
  /// Recomputes the posterior of a projected process from all added labels.
  void flush_labels();

  /// Writes the kernel values between `point` and the basis to `kernel_row`, the input of `compute_mean` and
  /// `compute_variance`.
  void compute_kernel_row(const Point& point, std::vector<float>& kernel_row) const {
    row_evaluator_.compute_row(kernel_, point, kernel_row);
  }
  void compute_mean(FloatView kernel_row, Vector& posterior_mean) const;
  /// Returns the posterior variance at `point`, and writes v = W · kernel_row to `whitened_row`. The posterior
  /// covariance of two points is k − v·v′ for an exact process, and v·v′ for a projected process.
  double compute_variance(const Point& point, FloatView kernel_row, std::vector<float>& whitened_row) const;
  /// Returns the posterior variance at `point` from a precomputed `whitened_row`.
  double compute_variance(const Point& point, FloatView whitened_row) const;

  const Kernel& get_kernel() const { return kernel_; }
  const std::vector<Point>& get_basis() const { return basis_; }
  /// Returns the inverse Cholesky factor W, which has one row for each leading basis point that variances use.
  const LowerTriangularMatrix& get_inverse_cholesky() const { return inverse_cholesky_; }
  bool is_projected() const { return !precision_.empty(); }
  /// Returns the noise variance for new labels: 1, unless `fit_exact` or `start_projection` received a larger value.
  double get_label_noise() const { return label_noise_; }
  /// Returns a counter for cache invalidation, which increases whenever W is replaced instead of extended.
  std::uint64_t get_generation() const { return generation_; }

  void archive(Archive& archive);

 private:
  void reset_basis(const Kernel& kernel, std::vector<Point> basis);
  /// Stores the first `row_count` rows of `inverse_factor`, and `weights`, in single precision.
  void set_posterior(const Matrix& inverse_factor, std::size_t row_count, const Matrix& weights);
  void accumulate_buffered_labels();

  Kernel kernel_;
  std::vector<Point> basis_;
  KernelRowEvaluator row_evaluator_;
  LowerTriangularMatrix inverse_cholesky_;
  std::vector<std::vector<float>> weights_;  ///< Indexed by output, then by basis point.
  std::uint64_t generation_ = 0;
  double label_noise_ = 1;

  // The weights α of a projected process solve `precision_` · α = `cross_moments_`, where `precision_` = K + Σ kkᵀ and
  // `cross_moments_` = Σ kyᵀ.
  Matrix precision_;
  Matrix cross_moments_;
  Matrix buffered_rows_;
  Matrix buffered_targets_;
};

}  // namespace askwhen
