// Tests Theorem 1 of "Active Learning by Prediction Uncertainty" on 45 predictors a + bx under the absolute loss.
#include <gtest/gtest.h>

#include <algorithm>

#include "model/predictor_class.h"
#include "rule/iwal_class.h"
#include "streams.h"

namespace askwhen {
namespace {

constexpr double failure_probability = 0.1;
constexpr double noise_half_width = 0.5;  // The label noise is uniform, and this value is in units of `label_scale`.
constexpr double true_intercept = 0.25;
constexpr std::size_t items_per_trial = 6000;
constexpr std::size_t trial_count = 10;

Settings make_finite_class_settings(double label_scale, double slack) {
  Settings settings = testing::make_method_settings("finite", "iwal");
  settings.model.loss = "absolute";
  settings.rule.slack = slack;
  settings.rule.label_bound = label_scale;
  settings.rule.delta = failure_probability;
  for (int intercept = -4; intercept <= 4; ++intercept) {
    for (int slope = -2; slope <= 2; ++slope) {
      Matrix& predictor = settings.model.candidates.emplace_back(2, 1);
      predictor(0, 0) = label_scale * intercept / 4;
      predictor(1, 0) = label_scale * slope / 4;
    }
  }
  return settings;
}

/// Returns the excess risk of `predictor` when x is ±1 with equal probability. For noise ε that is uniform in [−h, h],
/// E|bias + ε| is (bias² + h²)/(2h) if |bias| < h, and |bias| otherwise.
double compute_excess_risk(const Matrix& predictor, double label_scale) {
  double risk = 0;
  for (const double x : {-1.0, 1.0}) {
    const double bias = std::abs((predictor(0, 0) + predictor(1, 0) * x) / label_scale - true_intercept);
    risk += (bias < noise_half_width ? (bias * bias + noise_half_width * noise_half_width) / (2 * noise_half_width)
                                     : bias) /
            2;
  }
  return label_scale * (risk - noise_half_width / 2);
}

/// Each member is a sum over all trials.
struct TrialTotals {
  double optimum_retained_count = 0;
  double bound_satisfied_count = 0;
  double confidence_set_size = 0;
  double first_quarter_label_count = 0;
  double label_count = 0;
};

TrialTotals run_theorem_trials(double label_scale, double slack) {
  TrialTotals totals;
  for (std::uint64_t seed = 0; seed < trial_count; ++seed) {
    Settings settings = make_finite_class_settings(label_scale, slack);
    settings.seed = seed;
    Learner learner(Schema::numeric(1, 1), problems::regression(), settings);
    const auto& model = dynamic_cast<const PredictorClass&>(learner.get_model());
    const auto& rule = dynamic_cast<const IwalClassRule&>(learner.get_rule());
    const auto compute_member_risk = [&](std::uint32_t i) {
      return compute_excess_risk(settings.model.candidates[i], label_scale);
    };
    Random random(seed);
    Item item;
    bool is_bound_satisfied = true;
    for (std::size_t item_number = 1; item_number <= items_per_trial; ++item_number) {
      item.numbers = {random.draw_index(2) == 0 ? -1.0 : 1.0};
      const Vector label{label_scale * (true_intercept + random.draw_uniform(-noise_half_width, noise_half_width))};
      const std::vector<std::uint32_t> previous_confidence_set = model.get_confidence_set();
      const auto ticket = learner.observe(item).ticket;
      EXPECT_TRUE(std::ranges::includes(previous_confidence_set, model.get_confidence_set()));
      // The proof bounds the risk of every predictor in the confidence set, which is stronger than the theorem.
      for (const std::uint32_t i : model.get_confidence_set()) {
        is_bound_satisfied = is_bound_satisfied && (item_number == 1 || compute_member_risk(i) <= 2 * rule.get_slack());
      }
      if (ticket) learner.answer(*ticket, label);
      if (item_number == items_per_trial / 4)
        totals.first_quarter_label_count += static_cast<double>(learner.get_status().label_count);
    }
    totals.optimum_retained_count +=
        std::ranges::any_of(model.get_confidence_set(), [&](std::uint32_t i) { return compute_member_risk(i) == 0; })
            ? 1
            : 0;
    totals.bound_satisfied_count += is_bound_satisfied ? 1 : 0;
    totals.confidence_set_size += static_cast<double>(model.get_confidence_set().size());
    totals.label_count += static_cast<double>(learner.get_status().label_count);
  }
  return totals;
}

TEST(IwalTheorem, RiskBoundIsSatisfiedAtTwoLabelScales) {
  for (const double label_scale : {1.0, 100.0}) {
    const TrialTotals totals = run_theorem_trials(label_scale, 1);
    const double label_growth_exponent = std::log(totals.label_count / totals.first_quarter_label_count) / std::log(4);
    EXPECT_GE(totals.optimum_retained_count, (1 - failure_probability) * trial_count) << label_scale;
    EXPECT_GE(totals.bound_satisfied_count, (1 - failure_probability) * trial_count) << label_scale;
    EXPECT_LT(totals.confidence_set_size / trial_count, 45 / 2) << label_scale;
    EXPECT_LT(label_growth_exponent, 0.9) << label_scale;
    RecordProperty(
        "scale_" + std::to_string(static_cast<int>(label_scale)),
        ::testing::PrintToString(Vector{
            totals.optimum_retained_count, totals.bound_satisfied_count, totals.confidence_set_size / trial_count,
            totals.first_quarter_label_count / trial_count, totals.label_count / trial_count, label_growth_exponent}));
  }
}

TEST(IwalTheorem, SlackWithoutRhoEliminatesOptimalPredictor) {
  // The diameter ρ of the predictions is 3 · label_scale = 300, so a slack multiplier of 1/300 cancels ρ.
  const TrialTotals totals = run_theorem_trials(100, 1.0 / 300);
  EXPECT_LT(totals.optimum_retained_count, 0.5 * trial_count);
  RecordProperty("optimum_retained_count", std::to_string(totals.optimum_retained_count));
}

}  // namespace
}  // namespace askwhen
