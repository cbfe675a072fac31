#pragma once

#include <array>
#include <cstdint>

#include "askwhen/archive.h"

namespace askwhen {

/// Estimates an additive bias from recent residuals, for streams with autocorrelated errors.
///
/// The tracker maintains exponential moving averages of the residuals with several time constants, measured in items.
/// Each average is scored as a predictor of the next residual, and the bias is zero until a score is significant.
class ResidualBiasTracker {
 public:
  /// Updates the averages. `residual` is the label minus the prediction without the bias, and `item_count` is the
  /// number of items observed.
  void add_residual(std::uint64_t item_count, VectorView residual);
  /// Adds the bias at time `item_count` to `prediction`.
  void add_bias(std::uint64_t item_count, Vector& prediction) const;
  /// Resets the moving averages, but retains their scores.
  void clear();
  void archive(Archive& archive);

 private:
  struct MovingAverage {
    Vector residual_sum;
    double residual_count = 0;
    // Exponentially weighted sums of bias·residual, (bias·residual)² and bias·bias, respectively.
    double cross_product_sum = 0;
    double cross_product_variance = 0;
    double squared_bias_sum = 0;

    /// Returns the factor that converts `residual_sum` to the bias, after `residual_sum` and `residual_count` are
    /// multiplied by `decay_factor`.
    double compute_normalizer(double decay_factor) const { return decay_factor / (decay_factor * residual_count + 1); }
    void archive(Archive& archive);
  };

  double compute_decay_factor(std::size_t average_index, std::uint64_t item_count) const;

  /// A short time constant tracks rapid changes, and a long time constant has a lower variance.
  static constexpr std::array time_constants{6.0, 24.0, 96.0, 384.0};
  std::vector<MovingAverage> averages_{time_constants.size()};
  std::uint64_t item_count_at_update_ = 0;
  std::uint64_t best_average_index_ = 0;
  double bias_weight_ = 0;
};

}  // namespace askwhen
