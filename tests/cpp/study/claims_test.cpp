#include "study/claims.h"

#include <gtest/gtest.h>

#include <cmath>

#include "study/estimate.h"

namespace askwhen {
namespace {

TEST(Claims, PairedTestDetectsDifferenceSmallerThanTrialVariance) {
  const Vector lower_losses{1, 50, 100, 20};
  const Vector higher_losses{2, 51.1, 100.9, 21};
  EXPECT_EQ(test_lower_mean("", lower_losses, higher_losses, 0.9).outcome, ClaimOutcome::confirmed);
  EXPECT_EQ(test_lower_mean("", higher_losses, lower_losses, 0.9).outcome, ClaimOutcome::contradicted);
  EXPECT_EQ(test_lower_mean("", lower_losses, Vector{3, 48, 101, 20}, 0.9).outcome, ClaimOutcome::inconclusive);
  EXPECT_EQ(test_lower_mean("", lower_losses, lower_losses, 0.9).outcome, ClaimOutcome::inconclusive);
}

TEST(Claims, EquivalenceRequiresEntireIntervalWithinTolerance) {
  const Vector reference{10, 10, 10, 10};
  EXPECT_EQ(test_equivalence("", Vector{11, 10.5, 11, 10.5}, reference, 0.9).outcome, ClaimOutcome::confirmed);
  EXPECT_EQ(test_equivalence("", Vector{2, 18, 4, 16}, reference, 0.9).outcome, ClaimOutcome::inconclusive);
  EXPECT_EQ(test_equivalence("", Vector{15, 16, 15, 16}, reference, 0.9).outcome, ClaimOutcome::contradicted);
  EXPECT_EQ(test_equivalence("", Vector{5, 6, 5, 6}, reference, 0.9).outcome, ClaimOutcome::contradicted);
}

TEST(Claims, VarianceContributionsAverageToSampleVariance) {
  const std::vector<Score> scores{{35, {.mean = 2}, {1, 2, 3}}, {36, {.mean = 3}, {0, 3, 6}}};
  EXPECT_DOUBLE_EQ(estimate_sample_mean(compute_variance_contributions(scores), 0.9).mean, (1.0 + 9.0) / 2);
}

TEST(Claims, FitsTheExponentOfAPowerLaw) {
  const Vector item_counts{10, 30, 1000};
  std::vector<Estimate> values;
  for (const double item_count : item_counts) values.push_back({.mean = 7 * std::pow(item_count, -0.6)});
  EXPECT_NEAR(fit_power_law(item_counts, values, -0.5).slope.value_or(0), -0.6, 1e-12);
  EXPECT_EQ(fit_power_law(item_counts, values, -0.5).outcome, ClaimOutcome::confirmed);
  EXPECT_EQ(fit_power_law(item_counts, values, -0.75).outcome, ClaimOutcome::contradicted);
}

TEST(Claims, ReportsFirstZeroWhenSlopeIsUndefined) {
  const Vector item_counts{10, 20, 40};
  const PowerLawFit fit = fit_power_law(item_counts, {{.mean = 1}, {}, {}}, -0.5);
  EXPECT_FALSE(fit.slope);
  EXPECT_EQ(fit.first_zero_item_count, 20);
  EXPECT_EQ(fit.outcome, ClaimOutcome::confirmed);
  EXPECT_EQ(fit_power_law(item_counts, {{.mean = 1}, {}, {.mean = 1}}, -0.5).outcome, ClaimOutcome::inconclusive);
}

}  // namespace
}  // namespace askwhen
