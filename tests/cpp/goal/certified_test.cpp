#include "goal/certified.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "base/format.h"
#include "goal/budget.h"
#include "streams.h"

namespace askwhen {
namespace {

/// Always predicts class 0, with the item's first feature as the error probability.
class FeatureRiskModel : public Model {
 public:
  void predict(const Item& item, Prediction& prediction) const override {
    prediction.mean = {1 - item.numbers[0], item.numbers[0]};
  }
  void learn(const Example& /*example*/) override {}
  void archive(Archive& /*archive*/) override {}
};

/// The model predicts an error probability of u^exponent / 2 for a uniform u, which is calibrated by default.
struct CascadeScenario {
  const char* name = "";
  std::size_t item_count = 3000;
  double exponent = 3;
  double drift = 0;  ///< The increase in every error probability in the second half of the stream.
  bool is_uninformative = false;
  std::size_t label_delay = 0;
  /// The failure rate of queries on misclassified items. Half of the failures are canceled, and half stay pending.
  double query_failure_rate = 0;
  std::size_t context_count = 0;  ///< The model misclassifies every item in context 0.
  std::optional<std::uint64_t> max_query_count{};
};

struct CascadeResult {
  double query_count = 0;
  double oracle_query_count = 0;  ///< The query count of the best threshold in hindsight.
  double loss = 0;
  bool exceeds_limit = false;
  bool exceeds_bound = false;
  Vector context_losses;
  std::vector<GuaranteeStatus> statuses;
};

constexpr double loss_limit = 0.05;

Learner make_certified_learner(const CascadeScenario& scenario, std::uint64_t seed) {
  Schema schema = Schema::numeric(1, 1);
  schema.context = "context";
  Settings settings;
  settings.seed = seed;
  settings.goal.max_loss = loss_limit;
  if (scenario.context_count > 0) settings.goal.per = GroupBy::context;
  const ProblemPointer problem = problems::classification();
  LearnerComponents components;
  components.model = std::make_unique<FeatureRiskModel>();
  components.rule = std::make_unique<CertifiedRule>(*components.model, problem, schema, settings);
  components.goal = std::make_unique<UnconstrainedGoal>();
  if (scenario.max_query_count)
    components.goal = std::make_unique<BudgetGoal>(LabelCount{*scenario.max_query_count}, std::nullopt);
  Learner learner(schema, problem, std::move(components), seed);
  for (const char* name : {"correct", "incorrect"}) learner.teach({{0.5}, {}, "", ""}, name);
  return learner;
}

double compute_oracle_query_count(Vector misclassified_scores, const Vector& risk_scores) {
  std::ranges::sort(misclassified_scores);
  const auto max_error_count = static_cast<std::size_t>(loss_limit * static_cast<double>(risk_scores.size()));
  if (max_error_count >= misclassified_scores.size()) return 0;
  return static_cast<double>(std::ranges::count_if(
      risk_scores, [&](double risk_score) { return risk_score >= misclassified_scores[max_error_count]; }));
}

CascadeResult simulate_cascade(const CascadeScenario& scenario, std::uint64_t seed) {
  struct DelayedLabel {
    std::size_t due_time;
    Ticket ticket;
    bool is_misclassified;
  };
  Learner learner = make_certified_learner(scenario, seed);
  Random random(seed, 1);
  CascadeResult result;
  result.context_losses.resize(scenario.context_count + 1);
  std::deque<DelayedLabel> delayed_labels;
  Vector risk_scores;
  Vector misclassified_scores;
  Item item;
  for (std::size_t item_number = 1; item_number <= scenario.item_count; ++item_number) {
    const double risk_score = std::pow(random.draw_uniform(), scenario.exponent) / 2;
    const std::size_t context_index = random.draw_index(scenario.context_count);
    const double error_probability =
        scenario.is_uninformative ? 0.5 : risk_score + (2 * item_number > scenario.item_count ? scenario.drift : 0);
    const bool is_misclassified =
        random.draw_uniform() < error_probability || (scenario.context_count > 0 && context_index == 0);
    risk_scores.push_back(risk_score);
    if (is_misclassified) misclassified_scores.push_back(risk_score);
    item.numbers = {risk_score};
    item.context = std::to_string(context_index);
    const std::optional<Ticket> ticket = learner.observe(item).ticket;
    const bool is_query_failed = is_misclassified && random.draw_uniform() < scenario.query_failure_rate;
    if (ticket && !is_query_failed)
      delayed_labels.push_back({item_number + scenario.label_delay, *ticket, is_misclassified});
    if (ticket && is_query_failed && item_number % 2 == 0) learner.cancel(*ticket);
    for (; !delayed_labels.empty() && delayed_labels.front().due_time <= item_number; delayed_labels.pop_front())
      learner.answer(delayed_labels.front().ticket, delayed_labels.front().is_misclassified ? "incorrect" : "correct");
    if (!is_misclassified || (ticket && !is_query_failed)) continue;
    ++result.context_losses[context_index];
    const double mean_loss = ++result.loss / static_cast<double>(item_number);
    result.exceeds_limit |= mean_loss > loss_limit;
    if (scenario.context_count == 0)
      result.exceeds_bound |= mean_loss > learner.get_guarantee_statuses()[0].loss_bound.value_or(0) + 1e-12;
  }
  result.query_count = static_cast<double>(learner.get_status().query_count);
  result.oracle_query_count = compute_oracle_query_count(misclassified_scores, risk_scores);
  result.statuses = learner.get_guarantee_statuses();
  return result;
}

std::vector<CascadeScenario> make_stress_scenarios(std::size_t item_count) {
  return {{.name = "stationary", .item_count = item_count},
          {.name = "undetected drift", .item_count = item_count, .drift = 0.2},
          {.name = "uninformative model", .item_count = item_count, .is_uninformative = true},
          {.name = "delay of 100 items", .item_count = item_count, .label_delay = 100}};
}

TEST(Certified, SatisfiesTheLimitAfterEveryItem) {
  for (const CascadeScenario& scenario : make_stress_scenarios(6000)) {
    int violation_count = 0;
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      const CascadeResult result = simulate_cascade(scenario, seed);
      violation_count += result.exceeds_limit ? 1 : 0;
      EXPECT_GT(result.loss, 10) << scenario.name << ": the served loss is too small to test the limit";
    }
    EXPECT_EQ(violation_count, 0) << scenario.name;
  }
}

TEST(Certified, QueryCountApproachesTheOracleThreshold) {
  const CascadeResult result = simulate_cascade({.item_count = 50'000}, 1);
  EXPECT_LT(result.query_count, 1.6 * result.oracle_query_count);
  EXPECT_NEAR(result.statuses[0].served_loss.value_or(0), result.loss / 50'000, 0.01);
}

TEST(Certified, BoundIncludesFailedQueriesOnMisclassifiedItems) {
  const CascadeResult result = simulate_cascade({.item_count = 20'000, .query_failure_rate = 0.05}, 2);
  EXPECT_FALSE(result.exceeds_bound);
  EXPECT_LE(result.loss, loss_limit * 20'000);
  EXPECT_LT(result.query_count, 15'000);
}

TEST(Certified, BoundRemainsValidAfterTheBudgetIsExhausted) {
  const CascadeResult result = simulate_cascade({.max_query_count = 300}, 3);
  EXPECT_EQ(result.query_count, 300);
  EXPECT_TRUE(result.exceeds_limit);
  EXPECT_FALSE(result.statuses[0].is_satisfied);
  EXPECT_FALSE(result.exceeds_bound);
  EXPECT_TRUE(simulate_cascade({.max_query_count = 3000}, 3).statuses[0].is_satisfied);
}

TEST(Certified, SatisfiesTheLimitInEachContext) {
  for (const std::size_t context_count : {30, 1000}) {
    const CascadeResult result = simulate_cascade({.item_count = 30'000, .context_count = context_count}, 4);
    ASSERT_EQ(result.statuses.size(), context_count + 1);
    EXPECT_LT(result.query_count, 30'000);
    for (const GuaranteeStatus& status : std::span(result.statuses).subspan(1)) {
      const double loss = result.context_losses[std::stoul(status.group)] / static_cast<double>(status.item_count);
      EXPECT_LE(loss, status.loss_bound.value_or(0) + 1e-12) << status.group;
      EXPECT_LE(status.loss_bound.value_or(1), loss_limit) << status.group;
    }
  }
}

// Computes the exact failure probability by dynamic programming over all sequences of Bernoulli draws.
TEST(ConfidenceSequence, FailureProbabilityIsAtMostDelta) {
  constexpr double max_failure_probability = 0.5;
  constexpr int item_count = 200;
  for (const SamplingRecord record :
       {SamplingRecord{0.02, 0}, SamplingRecord{0.1, 0}, SamplingRecord{0.3, 0.2}, SamplingRecord{0.6, 0.9}}) {
    // All losses are 1, so the current bound depends only on the number of audits.
    std::vector<std::pair<ConfidenceSequence, double>> surviving_states{
        {ConfidenceSequence(max_failure_probability), 1}};
    double failure_probability = 0;
    for (int item_number = 1; item_number <= item_count; ++item_number) {
      surviving_states.emplace_back(surviving_states.back().first, 0);
      surviving_states.back().first.on_query_issued(record);
      surviving_states.back().first.on_label_received(record, 1);
      for (std::size_t audit_count = surviving_states.size(); audit_count-- > 0;) {
        auto& [sequence, state_probability] = surviving_states[audit_count];
        if (audit_count + 1 < surviving_states.size()) sequence.on_item_skipped(record);
        state_probability = state_probability * (1 - record.probability) +
                            (audit_count > 0 ? surviving_states[audit_count - 1].second * record.probability : 0);
        if (item_number - static_cast<double>(audit_count) > sequence.get_current_bound())
          failure_probability += std::exchange(state_probability, 0);
      }
    }
    EXPECT_LE(failure_probability, max_failure_probability) << record.probability;
    if (record.probability == 0.3) {
      EXPECT_GT(failure_probability, max_failure_probability / 10) << "the bound is too conservative";
    }
  }
}

void report_simulations(const CascadeScenario& scenario, int seed_count) {
  int violation_count = 0;
  double query_count = 0;
  double oracle_query_count = 0;
  double loss = 0;
  for (int seed = 0; seed < seed_count; ++seed) {
    const CascadeResult result = simulate_cascade(scenario, 100 + seed);
    violation_count += result.exceeds_limit ? 1 : 0;
    query_count += result.query_count;
    oracle_query_count += result.oracle_query_count;
    loss += result.loss;
  }
  const double percent_scale = 100 / static_cast<double>(seed_count * scenario.item_count);
  std::print(
      "{}, u^{}, {} items: violated in {} of {}; loss {:.2f}%; calls {:.1f}%, best threshold {:.1f}%, ratio {:.2f}\n",
      scenario.name, scenario.exponent, scenario.item_count, violation_count, seed_count, loss * percent_scale,
      query_count * percent_scale, oracle_query_count * percent_scale, query_count / oracle_query_count);
  EXPECT_LE(violation_count, seed_count / 20);
}

TEST(Certified, DISABLED_MeasuresLimitViolationsInFull) {
  for (const CascadeScenario& scenario : make_stress_scenarios(20'000)) report_simulations(scenario, 200);
}

TEST(Certified, DISABLED_MeasuresQueryRatesInFull) {
  for (const double exponent : {3.0, 4.2, 30.0})
    report_simulations({.name = "stationary", .item_count = 100'000, .exponent = exponent}, 20);
  for (const std::size_t item_count : {1000, 10'000, 1'000'000})
    report_simulations({.name = "stationary", .item_count = item_count}, item_count > 10'000 ? 2 : 20);
}

}  // namespace
}  // namespace askwhen
