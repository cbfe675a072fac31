#pragma once

#include "askwhen/archive.h"

namespace askwhen {

/// A running mean and variance, computed by Welford's algorithm.
struct Moments {
  double sample_count = 0;
  double mean = 0;
  double squared_deviation_sum = 0;  ///< Σ (value − mean)²

  void add_sample(double value) {
    const double deviation = value - mean;
    mean += deviation / ++sample_count;
    squared_deviation_sum += deviation * (value - mean);
  }
  /// Returns the unbiased sample variance, or 0 if `sample_count` is less than 2.
  double get_variance() const { return sample_count > 1 ? squared_deviation_sum / (sample_count - 1) : 0; }
  void archive(Archive& archive) {
    archive("sample_count", sample_count)("mean", mean)("squared_deviation_sum", squared_deviation_sum);
  }
};

}  // namespace askwhen
