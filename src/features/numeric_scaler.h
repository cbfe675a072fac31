#pragma once

#include <optional>

#include "askwhen/archive.h"

namespace askwhen {

/// Maps the values of one numeric column to the standardized value and the standardized rank of a Point.
class NumericScaler {
 public:
  struct ScaledValue {
    float value;
    float rank;
  };

  /// Fits a scaler to `values`, which must not contain NaN. Returns nullopt if their variance is zero.
  static std::optional<NumericScaler> fit_values(Vector values);

  /// Scales `value`. NaN maps to 0 on both scales.
  ScaledValue operator()(double value) const;
  void archive(Archive& archive);

 private:
  /// The distinct quantiles of the column, which are the knots of a piecewise linear interpolation.
  Vector quantiles_;
  Vector quantile_ranks_;  ///< The standardized rank of each quantile.
  /// The standardized asinh transform of each quantile. Empty for a light-tailed column, which uses the z-score.
  Vector transformed_quantiles_;
  double mean_ = 0;
  double stddev_ = 1;
};

}  // namespace askwhen
