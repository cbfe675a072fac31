#include "study/label_saving.h"

#include <gtest/gtest.h>

#include "study/estimate.h"

namespace askwhen {
namespace {

Score make_score(double label_count, const Vector& trial_losses) {
  return {label_count, estimate_sample_mean(trial_losses, 0.95), trial_losses};
}
Score make_constant_score(double label_count, double loss) { return make_score(label_count, {loss, loss, loss}); }

/// Returns scores whose loss is 100 divided by the label count.
std::vector<Score> make_power_law_scores() {
  return {make_constant_score(10, 10), make_constant_score(100, 1), make_constant_score(800, 0.125)};
}

TEST(LabelSaving, IsExactOnAPowerLaw) {
  const LabelSaving saving = compute_label_saving(make_power_law_scores(), make_constant_score(100, 0.25), 0.95);
  EXPECT_EQ(saving.outcome, LabelSaving::Outcome::significant_saving);
  EXPECT_EQ(saving.baseline_label_count, 400);
}

TEST(LabelSaving, IsALowerBoundIfBaselineNeverReachesTheLoss) {
  const LabelSaving saving = compute_label_saving(make_power_law_scores(), make_constant_score(100, 0.1), 0.95);
  EXPECT_EQ(saving.outcome, LabelSaving::Outcome::censored_saving);
  EXPECT_EQ(saving.baseline_label_count, 800);
}

TEST(LabelSaving, InterpolatesBaselineAtTheMethodLabelCount) {
  const LabelSaving saving = compute_label_saving(make_power_law_scores(), make_constant_score(50, 1.25), 0.95);
  EXPECT_NEAR(saving.loss_difference.mean, 0.75, 1e-12);
  EXPECT_EQ(saving.baseline_label_count, 80);
}

TEST(LabelSaving, IsNotReportedForInsignificantOrNegativeDifference) {
  const LabelSaving saving = compute_label_saving(make_power_law_scores(), make_score(100, {0.2, 0.5, 1.4}), 0.95);
  EXPECT_EQ(saving.outcome, LabelSaving::Outcome::not_significant);
  EXPECT_FALSE(saving.baseline_label_count);
  EXPECT_EQ(compute_label_saving(make_power_law_scores(), make_constant_score(100, 2), 0.95).outcome,
            LabelSaving::Outcome::significantly_worse);
}

TEST(LabelSaving, PairedTestCancelsCorrelatedNoise) {
  const std::vector<Score> baseline_scores{make_score(100, {1, 5, 9}), make_constant_score(800, 1)};
  EXPECT_EQ(compute_label_saving(baseline_scores, make_score(100, {0.5, 4.5, 8.4}), 0.95).outcome,
            LabelSaving::Outcome::significant_saving);
}

TEST(LabelSaving, IsNotReportedIfBaselineReachesTheLossWithFewerLabels) {
  const std::vector<Score> baseline_scores{make_constant_score(50, 0.4), make_constant_score(100, 1),
                                           make_constant_score(800, 0.1)};
  EXPECT_FALSE(compute_label_saving(baseline_scores, make_constant_score(100, 0.5), 0.95).baseline_label_count);
}

TEST(LabelSaving, HandlesZeroLoss) {
  const std::vector<Score> baseline_scores{make_constant_score(100, 1), make_constant_score(400, 0)};
  EXPECT_EQ(compute_label_saving(baseline_scores, make_constant_score(100, 0.5), 0.95).baseline_label_count, 200);
  EXPECT_EQ(compute_label_saving(baseline_scores, make_constant_score(100, 0), 0.95).baseline_label_count, 400);
}

}  // namespace
}  // namespace askwhen
