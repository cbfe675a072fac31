#include "goal/loss_calibrator.h"

#include <algorithm>
#include <cmath>

namespace askwhen {
namespace {

/// Keeps the mean at least 10⁻⁴ from 0 and 1, so that the predicted variance is positive.
constexpr double max_logit = 9;
/// The forgetting window, in labels, starts short and grows because the model changes fastest while it has few labels.
constexpr double min_forgetting_window = 50;
constexpr double max_forgetting_window = 2000;
constexpr double forgetting_window_growth = 0.25;
/// The minimum Fisher information per unit of residual, which limits the step where the logistic curve is flat.
constexpr double min_information_per_residual = 0.25;

}  // namespace

ExpectedLoss LossCalibrator::predict_loss(double score) const {
  const double mean = 1 / (1 + std::exp(-std::clamp(intercept_ + slope_ * score, -max_logit, max_logit)));
  return {mean, mean * (1 - mean) * std::min(1.0, squared_residual_sum_ / bernoulli_variance_sum_)};
}

void LossCalibrator::add_observation(double score, double loss) {
  const double forgetting_factor =
      1 - 1 / std::min(min_forgetting_window + ++label_count_ * forgetting_window_growth, max_forgetting_window);
  const double mean = predict_loss(score).mean;
  const double residual = loss - mean;
  const double bernoulli_variance = mean * (1 - mean);
  squared_residual_sum_ = forgetting_factor * squared_residual_sum_ + residual * residual;
  bernoulli_variance_sum_ = forgetting_factor * bernoulli_variance_sum_ + bernoulli_variance;

  // These are the covariances of each parameter with the logit.
  const double intercept_covariance = intercept_variance_ + covariance_ * score;
  const double slope_covariance = covariance_ + slope_variance_ * score;
  const double information = std::max(bernoulli_variance, std::abs(residual) * min_information_per_residual);
  const double damping = 1 / (1 + information * (intercept_covariance + slope_covariance * score));
  intercept_ += intercept_covariance * damping * residual;
  slope_ += slope_covariance * damping * residual;
  intercept_variance_ -= intercept_covariance * intercept_covariance * information * damping;
  slope_variance_ -= slope_covariance * slope_covariance * information * damping;
  covariance_ -= intercept_covariance * slope_covariance * information * damping;
  // Forgetting stops at the prior variances. Otherwise a constant score would make one variance grow without bound.
  if (intercept_variance_ > prior_intercept_variance || slope_variance_ > prior_slope_variance) return;
  intercept_variance_ /= forgetting_factor;
  slope_variance_ /= forgetting_factor;
  covariance_ /= forgetting_factor;
}

void LossCalibrator::archive(Archive& archive) {
  archive("intercept", intercept_)("slope", slope_)("label_count", label_count_);
  archive("intercept_variance", intercept_variance_)("slope_variance", slope_variance_)("covariance", covariance_);
  archive("squared_residual_sum", squared_residual_sum_)("bernoulli_variance_sum", bernoulli_variance_sum_);
}

}  // namespace askwhen
