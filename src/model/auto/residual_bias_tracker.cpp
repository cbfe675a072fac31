#include "model/auto/residual_bias_tracker.h"

#include <algorithm>
#include <cmath>

#include "math/vectors.h"

namespace askwhen {

double ResidualBiasTracker::compute_decay_factor(std::size_t average_index, std::uint64_t item_count) const {
  return std::exp(-static_cast<double>(item_count - item_count_at_update_) / time_constants[average_index]);
}

void ResidualBiasTracker::add_residual(std::uint64_t item_count, VectorView residual) {
  // Decay of the scores per label. A slower decay gives the test more power, but delays its response to a change.
  constexpr double forgetting_factor = 1 - 1.0 / 1024;
  // The significance threshold, in standard errors. A lower threshold adds noise on streams without autocorrelation.
  constexpr double min_z_score = 3;
  // Limits the amplification of a moving average when its regression slope is overestimated.
  constexpr double max_slope = 2;
  double max_error_reduction = 0;
  bias_weight_ = 0;
  for (std::size_t k = 0; k < averages_.size(); ++k) {
    MovingAverage& average = averages_[k];
    const double decay_factor = compute_decay_factor(k, item_count);
    const double normalizer = average.compute_normalizer(decay_factor);
    average.residual_sum.resize(residual.size());
    // Correlation within one batch of labels does not imply correlation with later items, so it is not scored.
    if (item_count > item_count_at_update_) {
      const double cross_product = normalizer * compute_dot_product(average.residual_sum, residual);
      average.cross_product_sum = forgetting_factor * average.cross_product_sum + cross_product;
      average.cross_product_variance =
          forgetting_factor * forgetting_factor * average.cross_product_variance + cross_product * cross_product;
      average.squared_bias_sum =
          forgetting_factor * average.squared_bias_sum +
          normalizer * normalizer * compute_dot_product(average.residual_sum, average.residual_sum);
    }
    for (std::size_t j = 0; j < residual.size(); ++j) {
      average.residual_sum[j] = decay_factor * average.residual_sum[j] + residual[j];
    }
    average.residual_count = decay_factor * average.residual_count + 1;

    if (average.cross_product_sum <= min_z_score * std::sqrt(average.cross_product_variance) ||
        average.squared_bias_sum <= 0) {
      continue;
    }
    const double regression_slope = average.cross_product_sum / average.squared_bias_sum;
    if (regression_slope * average.cross_product_sum <= max_error_reduction) continue;
    max_error_reduction = regression_slope * average.cross_product_sum;
    best_average_index_ = k;
    const double shrinkage = min_z_score * min_z_score * average.cross_product_variance /
                             (average.cross_product_sum * average.cross_product_sum);
    bias_weight_ = std::min(regression_slope, max_slope) * (1 - shrinkage);
  }
  item_count_at_update_ = item_count;
}

void ResidualBiasTracker::add_bias(std::uint64_t item_count, Vector& prediction) const {
  if (bias_weight_ == 0) return;
  const MovingAverage& average = averages_[best_average_index_];
  add_scaled(std::span(prediction).first(average.residual_sum.size()),
             bias_weight_ * average.compute_normalizer(compute_decay_factor(best_average_index_, item_count)),
             average.residual_sum);
}

void ResidualBiasTracker::clear() {
  for (MovingAverage& average : averages_) {
    average.residual_sum.clear();
    average.residual_count = 0;
  }
}

void ResidualBiasTracker::MovingAverage::archive(Archive& archive) {
  archive("residual_sum", residual_sum)("residual_count", residual_count)("cross_product_sum", cross_product_sum);
  archive("cross_product_variance", cross_product_variance)("squared_bias_sum", squared_bias_sum);
}

void ResidualBiasTracker::archive(Archive& archive) {
  archive("averages", averages_)("item_count_at_update", item_count_at_update_);
  archive("best_average_index", best_average_index_)("bias_weight", bias_weight_);
}

}  // namespace askwhen
