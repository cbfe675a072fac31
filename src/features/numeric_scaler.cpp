#include "features/numeric_scaler.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "math/binary_search.h"
#include "math/moments.h"

namespace askwhen {
namespace {

/// Scaled values are clamped to this many standard deviations, beyond which a value is probably a data error.
constexpr double max_z_score = 8;

/// A column whose kurtosis exceeds this, twice that of a normal distribution, gets the asinh transform.
constexpr double heavy_tail_kurtosis = 6;

/// The number of interpolation intervals, which trades the accuracy of ranks against the cost of the search.
constexpr std::size_t quantile_interval_count = 31;

/// A non-negative column whose minimum is below this many mean absolute deviations is transformed around zero.
constexpr double max_deviations_from_zero = 3;

/// Uses the two-pass algorithm, which avoids the serial division per value of Welford's algorithm.
Moments compute_moments(VectorView values) {
  Moments moments{.sample_count = static_cast<double>(values.size())};
  for (const double value : values) moments.mean += value - values[0];
  moments.mean = values[0] + moments.mean / moments.sample_count;
  for (const double value : values) moments.squared_deviation_sum += (value - moments.mean) * (value - moments.mean);
  return moments;
}

/// Returns the fractional rank of each value, in (0, 1). Tied values get their midrank.
Vector compute_midranks(VectorView sorted_values) {
  Vector ranks(sorted_values.size());
  for (std::size_t tie_begin = 0, tie_end = 0; tie_begin < sorted_values.size(); tie_begin = tie_end) {
    while (tie_end < sorted_values.size() && sorted_values[tie_end] == sorted_values[tie_begin]) ++tie_end;
    const double rank = static_cast<double>(tie_begin + tie_end) / static_cast<double>(2 * sorted_values.size());
    std::ranges::fill(std::span(ranks).subspan(tie_begin, tie_end - tie_begin), rank);
  }
  return ranks;
}

void standardize_values(Vector& table, const Moments& moments) {
  for (double& entry : table) entry = (entry - moments.mean) / std::sqrt(moments.get_variance());
}

}  // namespace

std::optional<NumericScaler> NumericScaler::fit_values(Vector values) {
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) return std::nullopt;
  std::ranges::sort(values);
  const Moments raw_moments = compute_moments(values);
  if (!(raw_moments.get_variance() > 0)) return std::nullopt;
  NumericScaler scaler;
  scaler.mean_ = raw_moments.mean;
  scaler.stddev_ = std::sqrt(raw_moments.get_variance());

  const auto value_count = static_cast<double>(values.size());
  const Vector ranks = compute_midranks(values);
  for (std::size_t k = 0; k <= quantile_interval_count; ++k) {
    const std::size_t quantile_index = k * (values.size() - 1) / quantile_interval_count;
    if (k > 0 && values[quantile_index] == scaler.quantiles_.back()) continue;
    scaler.quantiles_.push_back(values[quantile_index]);
    scaler.quantile_ranks_.push_back(ranks[quantile_index]);
  }
  standardize_values(scaler.quantile_ranks_, compute_moments(ranks));

  const double median = values[values.size() / 2];
  double fourth_power_sum = 0;
  double mean_absolute_deviation = 0;
  for (const double value : values) {
    const double z_score = (value - scaler.mean_) / scaler.stddev_;
    fourth_power_sum += z_score * z_score * z_score * z_score;
    mean_absolute_deviation += std::abs(value - median);
  }
  mean_absolute_deviation /= value_count;
  if (fourth_power_sum / value_count <= heavy_tail_kurtosis) return scaler;

  // The asinh transform is linear near `center` and logarithmic far from it.
  const double center =
      values.front() >= 0 && values.front() < mean_absolute_deviation * max_deviations_from_zero ? 0 : median;
  const auto apply_asinh = [&](double value) { return std::asinh((value - center) / mean_absolute_deviation); };
  std::ranges::transform(values, values.begin(), apply_asinh);
  for (const double quantile : scaler.quantiles_) scaler.transformed_quantiles_.push_back(apply_asinh(quantile));
  standardize_values(scaler.transformed_quantiles_, compute_moments(values));
  return scaler;
}

NumericScaler::ScaledValue NumericScaler::operator()(double value) const {
  if (std::isnan(value)) return {0, 0};
  const VectorView interior_quantiles = VectorView(quantiles_).subspan(1, quantiles_.size() - 2);
  const std::size_t interval_index =
      find_partition_index(interior_quantiles, [&](double quantile) { return quantile <= value; });
  const double fraction = std::clamp(
      (value - quantiles_[interval_index]) / (quantiles_[interval_index + 1] - quantiles_[interval_index]), 0.0, 1.0);
  const auto interpolate_table = [&](const Vector& table) {
    return table[interval_index] + fraction * (table[interval_index + 1] - table[interval_index]);
  };
  const double standardized_value =
      transformed_quantiles_.empty() ? (value - mean_) / stddev_ : interpolate_table(transformed_quantiles_);
  return {static_cast<float>(std::clamp(standardized_value, -max_z_score, max_z_score)),
          static_cast<float>(std::clamp(interpolate_table(quantile_ranks_), -max_z_score, max_z_score))};
}

void NumericScaler::archive(Archive& archive) {
  archive("quantiles", quantiles_)("quantile_ranks", quantile_ranks_);
  archive("transformed_quantiles", transformed_quantiles_)("mean", mean_)("stddev", stddev_);
}

}  // namespace askwhen
