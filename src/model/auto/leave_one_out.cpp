#include "model/auto/leave_one_out.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "math/linear_algebra.h"
#include "math/moments.h"

namespace askwhen {

// The sample estimate of tr C² from n rows has a bias of about (tr C)²/n, which is subtracted.
double estimate_effective_column_count(const Matrix& centered_rows) {
  // These lower bounds prevent division by zero.
  constexpr double min_trace = 1e-250;
  constexpr double min_corrected_trace = 1e-9;
  const double trace = compute_dot_product(centered_rows.get_elements(), centered_rows.get_elements());
  if (!(trace > min_trace)) return 1;
  Matrix normalized_covariance(centered_rows.get_column_count(), centered_rows.get_column_count());
  add_product(make_view(normalized_covariance), 1 / trace, make_view(centered_rows).get_transpose(),
              make_view(centered_rows));
  const double trace_of_square =
      compute_dot_product(normalized_covariance.get_elements(), normalized_covariance.get_elements());
  const auto row_count = static_cast<double>(centered_rows.get_row_count());
  return std::clamp((1 - trace_of_square / row_count) / std::max(trace_of_square - 1 / row_count, min_corrected_trace),
                    1.0, static_cast<double>(centered_rows.get_column_count()));
}

Vector compute_residual_stddev(const Matrix& residuals, Vector variances) {
  // Unequal estimates bias decisions, so each variance is shrunk toward the pooled variance with this pseudocount.
  constexpr double prior_label_count = 30;
  Vector sums_of_squares(residuals.get_column_count());
  for (std::size_t i = 0; i < residuals.get_row_count(); ++i) {
    for (std::size_t k = 0; k < sums_of_squares.size(); ++k) {
      sums_of_squares[k] += residuals(i, k) * residuals(i, k) / variances[i];
    }
  }
  std::ranges::sort(variances);
  const double pooled_variance = std::accumulate(sums_of_squares.begin(), sums_of_squares.end(), 0.0) /
                                 static_cast<double>(residuals.get_elements().size());
  Vector stddevs(sums_of_squares.size());
  for (std::size_t k = 0; k < stddevs.size(); ++k) {
    const double noise_variance = (sums_of_squares[k] + prior_label_count * pooled_variance) /
                                  (static_cast<double>(residuals.get_row_count()) + prior_label_count);
    stddevs[k] = std::sqrt(variances[variances.size() / 4] * noise_variance);
  }
  return stddevs;
}

double fit_inverse_temperature(const Matrix& scores, const Matrix& one_hot_labels) {
  // The prior median increases with the log of the class count, because more classes dilute the softmax.
  constexpr double prior_median_intercept = 3;
  constexpr double prior_median_slope = 2;
  // A stronger penalty stabilizes the estimate from few labels, but biases the estimate toward the prior median.
  constexpr double prior_penalty_weight = 2;
  // The search uses a logarithmic grid around the prior median. Each grid point costs one pass over `scores`.
  constexpr int max_grid_index = 10;
  constexpr double grid_spacing = 0.15;
  // Bounds the loss on the only label of a class, which a leave-one-out model cannot predict.
  constexpr double probability_smoothing = 0.01;

  const auto class_count = static_cast<double>(one_hot_labels.get_column_count());
  const double prior_median = prior_median_intercept + prior_median_slope * std::log(class_count);
  double best_inverse_temperature = prior_median;
  double min_loss = std::numeric_limits<double>::infinity();
  for (int grid_index = -max_grid_index; grid_index <= max_grid_index; ++grid_index) {
    const double log_ratio = grid_spacing * grid_index;
    const double inverse_temperature = prior_median * std::exp(log_ratio);
    double loss = prior_penalty_weight * log_ratio * log_ratio;
    for (std::size_t i = 0; i < scores.get_row_count(); ++i) {
      const double max_score = std::ranges::max(scores.get_row(i));
      double normalizer = 0;
      for (const double score : scores.get_row(i)) normalizer += std::exp(inverse_temperature * (score - max_score));
      const double probability =
          std::exp(inverse_temperature *
                   (compute_dot_product(scores.get_row(i), one_hot_labels.get_row(i)) - max_score)) /
          normalizer;
      loss -= std::log(probability + probability_smoothing / class_count);
    }
    if (loss < min_loss) {
      min_loss = loss;
      best_inverse_temperature = inverse_temperature;
    }
  }
  return best_inverse_temperature;
}

double compute_paired_t_statistic(VectorView errors, VectorView baseline_errors) {
  const double scale = std::accumulate(errors.begin(), errors.end(), std::numeric_limits<double>::min());
  Moments differences;
  for (std::size_t i = 0; i < errors.size(); ++i) differences.add_sample((errors[i] - baseline_errors[i]) / scale);
  return differences.get_variance() > 0
             ? differences.mean / std::sqrt(differences.get_variance() / differences.sample_count)
             : 0;
}

}  // namespace askwhen
