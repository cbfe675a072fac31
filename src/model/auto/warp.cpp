#include "model/auto/warp.h"

#include <algorithm>
#include <cmath>

namespace askwhen {
namespace {

/// The shift, relative to the mean label magnitude, makes zero a valid label and prevents the smallest labels from
/// dominating the fit.
constexpr double relative_warp_shift = 0.2;
/// Linear extrapolation starts at this multiple of the largest label magnitude, slightly outside the observed range.
constexpr double extrapolation_start_ratio = 1.2;
/// The extrapolation slope of the exponential, relative to its tangent. Any positive slope preserves the order of
/// predictions, and a smaller slope limits their overshoot.
constexpr double exponential_extrapolation_slope = 0.3;
/// A label with a larger magnitude relative to the scale requires a new warp, to remain within single precision.
constexpr double max_relative_label_magnitude = 1e12;

}  // namespace

std::vector<Warp> Warp::make_candidates(const Matrix& labels) {
  std::vector<Warp> warps(1);
  const auto [min_label, max_label] = std::ranges::minmax(labels.get_elements());
  // Division by a power of two is exact, and scales labels of any magnitude into the single-precision range.
  if (min_label != 0 || max_label != 0) warps[0].scale_ = std::exp2(std::ilogb(std::max(-min_label, max_label)));
  if ((min_label < 0 && max_label > 0) || min_label == max_label) return warps;
  Warp warp;
  warp.sign_ = max_label > 0 ? 1 : -1;
  double magnitude_sum = 0;
  for (const double label : labels.get_elements()) magnitude_sum += std::abs(label);
  warp.scale_ = magnitude_sum / static_cast<double>(labels.get_elements().size());
  warp.shift_ = relative_warp_shift;
  for (warp.kind_ = square_root_kind; warp.kind_ < kind_count; ++warp.kind_) {
    warp.extrapolation_threshold_ =
        warp.transform_label(extrapolation_start_ratio * (max_label > 0 ? max_label : min_label));
    warps.push_back(warp);
  }
  return warps;
}

bool Warp::is_in_domain(VectorView label) const {
  return std::ranges::all_of(label, [&](double element) {
    return std::abs(element) < max_relative_label_magnitude * scale_ && (is_identity() || sign_ * element >= 0);
  });
}

double Warp::transform_label(double label) const {
  if (is_identity()) return label / scale_;
  const double magnitude = sign_ * label / scale_ + shift_;
  return kind_ == square_root_kind ? 2 * std::sqrt(magnitude) : std::log(magnitude);
}

double Warp::apply_inverse(double warped_value) const {
  const double clamped_value = std::min(warped_value, extrapolation_threshold_);
  const double square_root = std::max(clamped_value, 0.0) / 2;
  const double magnitude =
      kind_ == square_root_kind
          ? square_root * (square_root + warped_value - clamped_value)
          : std::exp(clamped_value) * (1 + exponential_extrapolation_slope * (warped_value - clamped_value));
  return sign_ * scale_ * (magnitude - shift_);
}

// Two-point Gauss-Hermite quadrature is exact for a quadratic inverse.
double Warp::compute_label_mean(double warped_mean, double warped_stddev) const {
  if (is_identity()) return warped_mean * scale_;
  return (apply_inverse(warped_mean - warped_stddev) + apply_inverse(warped_mean + warped_stddev)) / 2;
}

double Warp::compute_inverse_derivative(double label) const {
  if (is_identity()) return scale_;
  const double magnitude = std::max(sign_ * label / scale_, 0.0) + shift_;
  return scale_ * (kind_ == square_root_kind ? std::sqrt(magnitude) : magnitude);
}

void Warp::archive(Archive& archive) {
  archive("kind", kind_)("sign", sign_)("scale", scale_)("shift", shift_);
  archive("extrapolation_threshold", extrapolation_threshold_);
}

}  // namespace askwhen
