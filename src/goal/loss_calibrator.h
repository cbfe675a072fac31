#pragma once

#include "askwhen/archive.h"

namespace askwhen {

/// The predicted mean and variance of a loss in [0, 1].
struct ExpectedLoss {
  double mean = 0;
  double variance = 0;
};

/// Online Platt scaling: fits the expected loss as logistic(intercept + slope·score), using an extended Kalman filter
/// with exponential forgetting. The initial intercept 0 and slope 1 suit a score that is the log-odds of an error.
class LossCalibrator {
 public:
  ExpectedLoss predict_loss(double score) const;
  void add_observation(double score, double loss);
  void archive(Archive& archive);

 private:
  /// The prior allows the intercept to deviate by about 1, and the slope by about 0.5.
  static constexpr double prior_intercept_variance = 1;
  static constexpr double prior_slope_variance = 0.25;

  double intercept_ = 0;
  double slope_ = 1;
  double intercept_variance_ = prior_intercept_variance;
  double slope_variance_ = prior_slope_variance;
  double covariance_ = 0;
  /// Discounted sums of (loss − mean)² and of mean·(1 − mean). Their ratio is the dispersion, about 1 for binary
  /// losses.
  double squared_residual_sum_ = 1;
  double bernoulli_variance_sum_ = 1;
  double label_count_ = 0;
};

}  // namespace askwhen
