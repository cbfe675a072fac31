#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "askwhen/archive.h"

namespace askwhen {

/// Linear weights for hashed inputs, estimated by a Kalman filter with a diagonal covariance, because a full covariance
/// matrix would be too large. The hashed inputs of an item are normalized to a vector of unit length.
class SparseWeights {
 public:
  using Hashes = std::span<const std::uint32_t>;

  /// Adds the contribution of `hashes` to `prediction`, and returns their leverage.
  double add_prediction(Hashes hashes, std::span<double> prediction) const;
  /// Applies one Kalman update. `residual` is the label minus the sum of the dense and sparse predictions.
  void update_weights(Hashes hashes, VectorView residual, double example_weight);

  /// Returns the posterior variance of the weight of `hash`, in units of the label noise variance.
  double get_variance(std::uint32_t hash) const;

  void archive(Archive& archive);

 private:
  /// Limits the lookup table to 1 MiB. Fewer buckets cause more hash collisions.
  static constexpr std::uint32_t bucket_count = 1 << 18;

  /// Holds 1-based row numbers. The value 0 marks a bucket that occurs in no example.
  std::vector<std::uint32_t> row_number_by_bucket_;
  std::vector<std::uint32_t> bucket_by_row_;
  Vector variances_;
  Matrix weights_;
};

}  // namespace askwhen
