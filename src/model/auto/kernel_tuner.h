#pragma once

#include "model/auto/kernel_prior.h"

namespace askwhen {

/// The transformed labels on which the kernel hyperparameters are tuned.
struct TuningTargets {
  /// One row per point, and one column per dimension of the decision subspace.
  Matrix targets;
  /// The effective number of independent columns of `targets`.
  double effective_output_count = 1;
  /// True if the mean of each column was subtracted.
  bool is_centered = true;
};

/// Tunes kernel hyperparameters for a set of points, by maximizing the marginal likelihood times a KernelPrior.
class KernelTuner {
 public:
  /// `input_indices` maps each coordinate to an input in [0, `input_count`).
  KernelTuner(std::vector<Point> points, std::vector<std::uint32_t> input_indices, std::size_t input_count,
              bool is_classification);

  /// Optimizes `parameters` in place, and returns their kernel. `parameters` may be empty, or a warm start.
  Kernel tune_kernel(const TuningTargets& tuning_targets, Vector& parameters, int max_evaluations);
  /// Returns the negative log posterior density of `parameters`, with the scale of the targets profiled out, and writes
  /// its `gradient`.
  double compute_negative_log_posterior(const TuningTargets& tuning_targets, VectorView parameters,
                                        std::span<double> gradient);

  KernelPrior make_prior(const TuningTargets& tuning_targets) const;
  const std::vector<Point>& get_points() const { return points_; }

 private:
  /// Returns the upper triangle of K + I, and caches the terms of `kernel`.
  Matrix compute_covariance(const Kernel& kernel);
  /// Returns Σ covariance_gradient ∘ ∂K/∂θ for each element θ of `hyperparameters`. `kernel` must be the argument of
  /// the most recent call to `compute_covariance`.
  LogHyperparameters compute_gradient(const LogHyperparameters& hyperparameters, const Kernel& kernel,
                                      const Matrix& covariance_gradient) const;
  /// Returns Z · lower_triangle, where the columns of Z are the values of the points.
  BasicMatrix<float> multiply_values(const BasicMatrix<float>& lower_triangle) const;

  std::vector<Point> points_;
  std::vector<std::uint32_t> input_indices_;
  std::size_t input_count_;
  bool is_classification_;
  PointSet point_set_;
  BasicMatrix<float> token_products_;
  // The lower triangles of the terms that `compute_covariance` caches.
  BasicMatrix<float> matern_correlations_;
  BasicMatrix<float> matern_exponentials_;
  BasicMatrix<float> laplacian_correlations_;
};

}  // namespace askwhen
