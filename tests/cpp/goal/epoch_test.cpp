#include "goal/epoch.h"

#include <gtest/gtest.h>

#include <deque>

#include "askwhen/error.h"
#include "streams.h"

namespace askwhen {
namespace {

/// Two contexts whose labels are ±0.1·x plus noise of ±1 or ±0.8. With the small diameter the loss spans [0, 1], so
/// the bounds and rates become nontrivial within a few thousand items.
struct EpochTrial {
  static constexpr std::uint64_t first_epoch_length = 1024;

  static Settings make_settings(std::uint64_t seed = 0) {
    Settings settings;
    settings.rule.name = "epoch";
    settings.model.diameter = 0.4;
    settings.seed = seed;
    return settings;
  }

  static Schema make_schema() {
    Schema schema = Schema::numeric(1, 1);
    schema.context = "context";
    return schema;
  }

  explicit EpochTrial(const Settings& settings)
      : learner(make_schema(), problems::regression(), settings), random(settings.seed) {}

  const EpochRule& get_rule() const { return dynamic_cast<const EpochRule&>(learner.get_rule()); }

  /// Resets the totals, and processes `item_count` items.
  void process_items(std::uint64_t item_count) {
    competitor_losses = {0, 0};
    served_loss = label_count = 0;
    for (std::uint64_t i = 0; i < item_count; ++i) {
      const std::size_t context_index = random.draw_uniform() < 0.75 ? 0 : 1;
      const double feature = random.draw_uniform() < 0.5 ? -1 : 1;
      const double noise = (context_index == 0 ? 1 : 0.8) * (random.draw_uniform() < 0.5 ? -label_scale : label_scale);
      const Label label = Vector{(context_index == 0 ? 0.1 : -0.1) * label_scale * feature + noise};
      competitor_losses[context_index] += noise * noise;
      const Step& step = learner.observe({{feature}, {}, "", context_index == 0 ? "a" : "b"});
      const bool is_canceled = random.draw_uniform() < cancel_probability;
      if (!step.ticket || is_canceled) served_loss += learner.compute_loss(step.solution, label);
      if (step.ticket && is_canceled) learner.cancel(*step.ticket);
      if (step.ticket && !is_canceled) pending_labels.emplace_back(*step.ticket, label);
      for (; pending_labels.size() > label_delay; pending_labels.pop_front()) {
        learner.answer(pending_labels.front().first, pending_labels.front().second);
        label_count += 1;
      }
    }
  }

  bool are_bounds_valid() const {
    const LossBounds bounds_a = get_rule().get_competitor_bounds("a").value();
    const LossBounds bounds_b = get_rule().get_competitor_bounds("b").value();
    return bounds_a.lower_bound <= competitor_losses[0] && competitor_losses[0] <= bounds_a.upper_bound &&
           bounds_b.lower_bound <= competitor_losses[1] && competitor_losses[1] <= bounds_b.upper_bound;
  }

  double compute_regret() const { return served_loss - competitor_losses[0] - competitor_losses[1]; }

  Learner learner;
  Random random;
  double label_scale = 1;
  double cancel_probability = 0;
  std::size_t label_delay = 0;
  std::deque<std::pair<Ticket, Label>> pending_labels;
  Vector competitor_losses;
  double served_loss = 0;
  double label_count = 0;
};

TEST(Epoch, BoundsCoverTheCompetitorAndEachEpochBreaksEven) {
  constexpr int run_count = 20;
  int covered_run_count = 0;
  for (std::uint64_t seed = 0; seed < run_count; ++seed) {
    Settings settings = EpochTrial::make_settings(seed);
    settings.rule.tight = seed % 2 == 0;
    if (seed % 4 < 2) settings.rule.shares = {{"a", 0.75}, {"b", 0.25}};
    EpochTrial trial(settings);
    trial.process_items(EpochTrial::first_epoch_length);
    ASSERT_EQ(trial.label_count, EpochTrial::first_epoch_length);
    bool is_covered = true;
    for (const std::uint64_t growth_factor : {2U, 4U, 8U}) {
      trial.process_items(growth_factor * EpochTrial::first_epoch_length);
      is_covered = is_covered && trial.are_bounds_valid();
      EXPECT_LT(trial.compute_regret(), 0);
    }
    covered_run_count += is_covered ? 1 : 0;
    EXPECT_GT(trial.get_rule().get_competitor_bounds("a")->lower_bound, 0.2 * trial.competitor_losses[0]);
    EXPECT_LT(trial.label_count, 0.6 * 8 * EpochTrial::first_epoch_length);
  }
  EXPECT_GE(covered_run_count, (1 - EpochRule::default_failure_probability) * run_count);
}

TEST(Epoch, QueryCountIsInvariantToTheLabelScale) {
  EpochTrial unscaled_trial(EpochTrial::make_settings());
  EpochTrial scaled_trial(EpochTrial::make_settings());
  scaled_trial.label_scale = 1000;
  unscaled_trial.process_items(7000);
  scaled_trial.process_items(7000);
  EXPECT_EQ(unscaled_trial.label_count, scaled_trial.label_count);
  EXPECT_NEAR(scaled_trial.served_loss / unscaled_trial.served_loss, 1e6, 1);
}

TEST(Epoch, TwoPhaseSchemeQueriesHalfTheHorizonAndThenFixesTheRates) {
  Settings settings = EpochTrial::make_settings();
  settings.rule.two_phase = true;
  settings.goal.horizon = 8000;
  EpochTrial trial(settings);
  trial.process_items(4000);
  EXPECT_EQ(trial.label_count, 4000);
  trial.process_items(4000);
  EXPECT_LT(trial.label_count, 1500);
  EXPECT_TRUE(trial.are_bounds_valid());
  EXPECT_LT(trial.compute_regret(), 0);
  const Item item{{1}, {}, "", "a"};
  const double rate = trial.learner.observe(item).probability;
  trial.process_items(10'000);
  EXPECT_EQ(trial.learner.observe(item).probability, rate);
  EXPECT_EQ(trial.learner.observe({{1}, {}, "", "new"}).probability, 1);
}

TEST(Epoch, DelayedLabelsWidenTheBounds) {
  EpochTrial immediate_trial(EpochTrial::make_settings());
  EpochTrial delayed_trial(EpochTrial::make_settings());
  delayed_trial.label_delay = 300;
  immediate_trial.process_items(3 * EpochTrial::first_epoch_length);
  delayed_trial.process_items(EpochTrial::first_epoch_length);
  delayed_trial.process_items(2 * EpochTrial::first_epoch_length);
  EXPECT_TRUE(delayed_trial.are_bounds_valid());
  EXPECT_LT(delayed_trial.get_rule().get_competitor_bounds("a")->lower_bound,
            immediate_trial.get_rule().get_competitor_bounds("a")->lower_bound);
  EXPECT_GT(delayed_trial.get_rule().get_competitor_bounds("a")->upper_bound,
            immediate_trial.get_rule().get_competitor_bounds("a")->upper_bound);
}

TEST(Epoch, ReplacesCanceledQueries) {
  Settings settings = EpochTrial::make_settings();
  settings.rule.two_phase = true;
  settings.rule.first_epoch = 4000;
  EpochTrial reliable_trial(settings);
  EpochTrial failing_trial(settings);
  reliable_trial.process_items(4000);
  failing_trial.process_items(4000);
  failing_trial.cancel_probability = 0.4;
  reliable_trial.process_items(20'000);
  failing_trial.process_items(20'000);
  EXPECT_NEAR(failing_trial.label_count / reliable_trial.label_count, 1, 0.1);
  EXPECT_NEAR(failing_trial.get_rule().get_statuses().front().served_loss.value() * 24'000 / failing_trial.served_loss,
              1, 0.1);
}

TEST(Epoch, StatusEstimatesTheServedLoss) {
  EpochTrial trial(EpochTrial::make_settings());
  trial.process_items(15'000);
  const std::vector<GuaranteeStatus> statuses = trial.get_rule().get_statuses();
  ASSERT_EQ(statuses.size(), 3U);
  EXPECT_EQ(statuses[0].query_count, trial.label_count);
  EXPECT_EQ(statuses[1].item_count + statuses[2].item_count, 15'000U);
  EXPECT_NEAR(statuses[0].served_loss.value() * 15'000 / trial.served_loss, 1, 0.1);
  EXPECT_LT(statuses[0].served_loss, statuses[0].loss_bound);
  EXPECT_TRUE(statuses[0].is_satisfied);
}

TEST(Epoch, ExhaustedBudgetInvalidatesTheGuarantee) {
  Settings settings = EpochTrial::make_settings();
  settings.goal.budget = LabelCount{100};
  settings.goal.horizon = 5000;
  EpochTrial trial(settings);
  trial.process_items(100);
  EXPECT_TRUE(trial.get_rule().get_statuses().front().is_satisfied);
  trial.process_items(1);
  EXPECT_FALSE(trial.get_rule().get_statuses().front().is_satisfied);
}

TEST(Epoch, RuleAndOgdModelAreMutualDefaults) {
  EXPECT_EQ(apply_defaults(EpochTrial::make_settings()).model.name, "ogd");
  Settings settings;
  settings.model.name = "ogd";
  EXPECT_EQ(apply_defaults(settings).rule.name, "random");
  settings.goal.break_even = true;
  EXPECT_EQ(apply_defaults(settings).rule.name, "epoch");
}

TEST(Epoch, RejectsInvalidSettings) {
  const auto expect_rejected = [](auto modify_settings) {
    Settings settings = EpochTrial::make_settings();
    modify_settings(settings);
    EXPECT_THROW(EpochTrial{settings}, InputError);
  };
  expect_rejected([](Settings& settings) { settings.model = testing::make_method_settings("linear", "epoch").model; });
  expect_rejected([](Settings& settings) { settings.model.loss = "huber"; });
  expect_rejected([](Settings& settings) { settings.model.diameter = 0; });
  expect_rejected([](Settings& settings) { settings.rule.two_phase = true; });
  expect_rejected([](Settings& settings) { settings.rule.first_epoch = 0; });
  expect_rejected([](Settings& settings) { settings.rule.shares = {{"a", 0.5}, {"b", 0.2}}; });
  EXPECT_THROW(Learner(Schema::numeric(1, 3), problems::choose(), EpochTrial::make_settings()), InputError);
}

}  // namespace
}  // namespace askwhen
