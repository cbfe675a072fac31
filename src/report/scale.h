#pragma once

#include "askwhen/matrix.h"

namespace askwhen {

/// Maps data values to positions on one axis of a chart.
class AxisScale {
 public:
  /// The range includes `values`, which must be finite and non-empty. The scale is logarithmic only if
  /// `prefers_logarithmic` is set and all `values` are positive.
  AxisScale(VectorView values, bool prefers_logarithmic);

  /// Maps `value` to [0, 1], after clamping it to the range of the axis.
  double compute_position(double value) const;
  /// Returns round tick values within the range, in increasing order.
  Vector compute_ticks() const;
  bool is_logarithmic() const { return is_logarithmic_; }

 private:
  double transform_value(double value) const;

  double min_value_;
  double max_value_;
  bool is_logarithmic_;
};

}  // namespace askwhen
