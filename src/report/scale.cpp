#include "report/scale.h"

#include <algorithm>
#include <cmath>

namespace askwhen {
namespace {

/// The tick count is limited because more labels would overlap on a narrow screen.
constexpr std::size_t max_tick_count = 7;
/// The range is extended by this fraction, so that the extreme points are not on the border of the plot.
constexpr double axis_padding_fraction = 0.03;
/// Below this ratio of maximum to minimum, a logarithmic axis contains too few of the ticks {1, 2, 5}·10ⁿ.
constexpr double min_logarithmic_tick_ratio = 8;

/// Returns evenly spaced ticks whose step is 1, 2 or 5 times a power of ten.
Vector compute_linear_ticks(double min_value, double max_value) {
  constexpr double relative_tolerance = 1e-9;
  const double min_step = (max_value - min_value) / (max_tick_count - 1);
  const double power_of_ten = std::pow(10, std::floor(std::log10(min_step)));
  double step = 10 * power_of_ten;
  for (const double factor : {5, 2, 1}) {
    if (factor * power_of_ten >= min_step) step = factor * power_of_ten;
  }
  Vector tick_values;
  for (std::size_t i = 0; i < max_tick_count; ++i) {
    const double tick = (std::ceil(min_value / step) + static_cast<double>(i)) * step;
    if (tick <= max_value + step * relative_tolerance) tick_values.push_back(tick);
  }
  return tick_values;
}

/// Returns the values in range of the form factor·10ⁿ, for each of `factors` and for n in steps of `stride`.
Vector compute_logarithmic_ticks(double min_value, double max_value, const Vector& factors, int stride) {
  Vector tick_values;
  for (auto exponent = static_cast<int>(std::floor(std::log10(min_value))); exponent <= std::log10(max_value);
       exponent += stride) {
    for (const double factor : factors) {
      const double tick = factor * std::pow(10, exponent);
      if (tick >= min_value && tick <= max_value) tick_values.push_back(tick);
    }
  }
  return tick_values;
}

}  // namespace

AxisScale::AxisScale(VectorView values, bool prefers_logarithmic)
    : min_value_(std::ranges::min(values)),
      max_value_(std::ranges::max(values)),
      is_logarithmic_(prefers_logarithmic && min_value_ > 0) {
  if (is_logarithmic_) {
    const double padding_factor =
        max_value_ > min_value_ ? std::pow(max_value_ / min_value_, axis_padding_fraction) : 2;
    min_value_ /= padding_factor;
    max_value_ *= padding_factor;
  } else {
    min_value_ = std::min(min_value_, 0.0);
    max_value_ = max_value_ > min_value_ ? max_value_ + axis_padding_fraction * (max_value_ - min_value_)
                                         : min_value_ + std::max(1.0, -min_value_);
  }
}

double AxisScale::transform_value(double value) const { return is_logarithmic_ ? std::log(value) : value; }

double AxisScale::compute_position(double value) const {
  return (transform_value(std::clamp(value, min_value_, max_value_)) - transform_value(min_value_)) /
         (transform_value(max_value_) - transform_value(min_value_));
}

Vector AxisScale::compute_ticks() const {
  if (!is_logarithmic_ || max_value_ < min_logarithmic_tick_ratio * min_value_) {
    return compute_linear_ticks(min_value_, max_value_);
  }
  Vector tick_values = compute_logarithmic_ticks(min_value_, max_value_, {1, 2, 5}, 1);
  if (tick_values.size() > max_tick_count) tick_values = compute_logarithmic_ticks(min_value_, max_value_, {1, 3}, 1);
  for (int stride = 1; tick_values.size() > max_tick_count; ++stride) {
    tick_values = compute_logarithmic_ticks(min_value_, max_value_, {1}, stride);
  }
  return tick_values;
}

}  // namespace askwhen
