#include "study/claims.h"

#include <algorithm>
#include <cmath>

#include "study/estimate.h"

namespace askwhen {
namespace {

/// Returns the least-squares slope of log(`values`) against log(`item_counts`).
double fit_log_log_slope(VectorView item_counts, std::span<const Estimate> values) {
  double mean_log_count = 0;
  for (const double item_count : item_counts) {
    mean_log_count += std::log(item_count) / static_cast<double>(item_counts.size());
  }
  double sum_of_products = 0;
  double sum_of_squares = 0;
  for (std::size_t i = 0; i < item_counts.size(); ++i) {
    const double deviation = std::log(item_counts[i]) - mean_log_count;
    sum_of_products += deviation * std::log(values[i].mean / values.front().mean);
    sum_of_squares += deviation * deviation;
  }
  return sum_of_products / sum_of_squares;
}

}  // namespace

Claim test_lower_mean(std::string statement, VectorView sample, VectorView reference, double confidence) {
  Claim claim{std::move(statement), estimate_paired_difference(sample, reference, confidence)};
  if (claim.difference.get_upper_bound() < 0) claim.outcome = ClaimOutcome::confirmed;
  if (claim.difference.get_lower_bound() > 0) claim.outcome = ClaimOutcome::contradicted;
  return claim;
}

Claim test_equivalence(std::string statement, VectorView sample, VectorView reference, double confidence) {
  Claim claim{std::move(statement), estimate_paired_difference(sample, reference, confidence)};
  const double tolerance = PaperFigures::equivalence_tolerance * estimate_sample_mean(reference, confidence).mean;
  const double absolute_difference = std::abs(claim.difference.mean);
  if (absolute_difference + claim.difference.margin <= tolerance) claim.outcome = ClaimOutcome::confirmed;
  if (absolute_difference - claim.difference.margin > tolerance) claim.outcome = ClaimOutcome::contradicted;
  return claim;
}

Vector compute_variance_contributions(std::span<const Score> scores) {
  Vector contributions(scores.front().trial_losses.size());
  const auto trial_count = static_cast<double>(contributions.size());
  const double weight = trial_count / (trial_count - 1) / static_cast<double>(scores.size());
  for (const Score& score : scores) {
    for (std::size_t i = 0; i < contributions.size(); ++i) {
      contributions[i] += weight * std::pow(score.trial_losses[i] - score.loss.mean, 2);
    }
  }
  return contributions;
}

PowerLawFit fit_power_law(VectorView item_counts, std::vector<Estimate> values, double exponent) {
  PowerLawFit fit;
  fit.exponent = exponent;
  const auto first_zero = std::ranges::find(values, 0.0, &Estimate::mean);
  if (first_zero == values.end()) {
    fit.slope = fit_log_log_slope(item_counts, values);
    fit.outcome = *fit.slope <= exponent ? ClaimOutcome::confirmed : ClaimOutcome::contradicted;
  } else {
    fit.first_zero_item_count = item_counts[static_cast<std::size_t>(first_zero - values.begin())];
    if (values.back().mean == 0) fit.outcome = ClaimOutcome::confirmed;
  }
  fit.values = std::move(values);
  return fit;
}

}  // namespace askwhen
