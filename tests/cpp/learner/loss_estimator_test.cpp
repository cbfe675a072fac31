#include "learner/loss_estimator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/format.h"
#include "math/parallel.h"
#include "streams.h"
#include "study/estimate.h"

namespace askwhen {
namespace {

using testing::make_method_settings;

struct Scenario {
  std::string problem_kind;
  Settings settings;
  std::size_t item_count = 0;
  double noise = 1;
  std::size_t label_delay = 0;        ///< The delay of each label, in items.
  double missing_label_fraction = 0;  ///< The fraction of queries that are never answered.
};

struct IntervalResult {
  bool is_covered = false;
  double width = 0;
  double reference_width = 0;
};

/// Returns the width of the Wilson score interval if `is_binary`, and otherwise of Student's t interval.
double compute_reference_width(const Vector& losses, bool is_binary) {
  if (!is_binary) return losses.size() < 2 ? 0 : 2 * estimate_sample_mean(losses, 0.95).margin;
  const auto sample_count = static_cast<double>(losses.size());
  const double error_count = std::accumulate(losses.begin(), losses.end(), 0.0);
  return sample_count == 0 ? 1
                           : 2 * 1.96 * std::sqrt(error_count * (sample_count - error_count) / sample_count + 0.96) /
                                 (sample_count + 3.84);
}

std::optional<IntervalResult> simulate_interval(const Scenario& scenario, std::uint64_t seed) {
  const bool is_classification = scenario.problem_kind == "classification";
  const bool is_selection = scenario.problem_kind == "choose";
  Dataset data = testing::make_linear_stream(Schema::numeric(3, is_classification || is_selection ? 3 : 1),
                                             scenario.item_count, scenario.noise, seed);
  for (Label& label : is_classification ? std::span(data.labels) : std::span<Label>()) {
    const Vector costs = std::get<Vector>(label);
    label = std::to_string(std::ranges::min_element(costs) - costs.begin());
  }
  Settings settings = scenario.settings;
  settings.seed = seed;
  const ProblemPointer numeric_problem = is_selection ? problems::choose() : problems::regression();
  Learner learner(Schema::numeric(3, is_selection ? 3 : 1),
                  is_classification ? problems::classification() : numeric_problem, settings);

  Random random(seed, 1);
  Vector losses;
  std::vector<std::size_t> audited_indices;
  std::deque<std::pair<Ticket, std::size_t>> pending_queries;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const Step& step = learner.observe(data.items[i]);
    losses.push_back(learner.compute_loss(step.solution, data.labels[i]));
    if (step.ticket && random.draw_uniform() >= scenario.missing_label_fraction)
      pending_queries.emplace_back(*step.ticket, i);
    for (; !pending_queries.empty() && pending_queries.front().second + scenario.label_delay <= i;
         pending_queries.pop_front()) {
      const auto [ticket, row_index] = pending_queries.front();
      if (learner.get_pending_queries().at(ticket).probability < (settings.rule.name == "random" ? 1 : 0.05))
        audited_indices.push_back(row_index);
      learner.answer(ticket, data.labels[row_index]);
    }
  }
  const auto loss_estimate = learner.get_status().recent_loss;
  if (!loss_estimate) return std::nullopt;
  const VectorView recent_losses = VectorView(losses).last(loss_estimate->item_count);
  const double true_mean =
      std::accumulate(recent_losses.begin(), recent_losses.end(), 0.0) / static_cast<double>(recent_losses.size());
  Vector audit_losses;
  for (const std::size_t row_index : audited_indices) {
    if (row_index >= losses.size() - recent_losses.size()) audit_losses.push_back(losses[row_index]);
  }
  return IntervalResult{
      loss_estimate->lower_bound <= true_mean + 1e-12 && true_mean <= loss_estimate->upper_bound + 1e-12,
      loss_estimate->upper_bound - loss_estimate->lower_bound,
      compute_reference_width(audit_losses, is_classification)};
}

/// Checks the coverage and the mean width of the interval. A run without an estimate counts as not covered.
void expect_valid_intervals(const Scenario& scenario, std::size_t run_count) {
  std::vector<std::optional<IntervalResult>> results(run_count);
  parallel_for(run_count, 0, [&](std::size_t seed) { results[seed] = simulate_interval(scenario, seed); });
  double covered_count = 0;
  double width_sum = 0;
  double reference_width_sum = 0;
  for (const auto& result : results) {
    if (!result) continue;
    covered_count += result->is_covered ? 1 : 0;
    width_sum += result->width;
    reference_width_sum += result->reference_width;
  }
  const std::string summary = std::format(
      "{}, {} rule, {} items, noise {}, delay {}: covered {} of {} ({} had no estimate), width {:.2f} times the "
      "reference width",
      scenario.problem_kind, scenario.settings.rule.name.value_or("default"), scenario.item_count, scenario.noise,
      scenario.label_delay, covered_count, run_count,
      std::ranges::count_if(results, [](const auto& result) { return !result; }), width_sum / reference_width_sum);
  if (run_count >= 200) std::print(stderr, "{}\n", summary);
  EXPECT_GE(covered_count, 0.9 * static_cast<double>(run_count)) << summary;
  EXPECT_LE(width_sum, 1.5 * reference_width_sum) << summary;
}

TEST(LossEstimator, IntervalCoversTheTrueMeanWithBoundedWidth) {
  expect_valid_intervals({"classification", make_method_settings("linear", "margin"), 2000}, 40);
  expect_valid_intervals({"choose", make_method_settings("linear", "margin", StreamShare{0.2}), 2000}, 40);
  expect_valid_intervals({"regression", make_method_settings("linear", "random"), 1000}, 40);
}

TEST(LossEstimator, IntervalIsValidWithDelayedAndMissingLabels) {
  expect_valid_intervals(
      {"classification", make_method_settings("linear", "margin", StreamShare{0.2}), 2000, 1, 100, 0.3}, 40);
}

// These tests measure the coverage table in docs/goals.md.
TEST(LossEstimator, DISABLED_MeasuresLinearModelCoverageInFull) {
  for (const char* problem_kind : {"classification", "choose"}) {
    expect_valid_intervals({problem_kind, make_method_settings("linear", "margin"), 4000}, 200);
    expect_valid_intervals({problem_kind, make_method_settings("linear", "margin"), 4000, 0.3}, 200);
    expect_valid_intervals({problem_kind, make_method_settings("linear", "margin"), 4000, 1, 100, 0.3}, 200);
  }
  expect_valid_intervals({"regression", make_method_settings("linear", "random"), 1000}, 200);
}

TEST(LossEstimator, DISABLED_MeasuresDefaultCoverageInFull) {
  for (const char* problem_kind : {"classification", "choose", "regression"})
    expect_valid_intervals({problem_kind, {}, 3000}, 200);
}

/// Queries every tenth item, and reports separate probabilities for the queried and the skipped items.
LossEstimator make_periodic_estimator(double queried_probability, double skipped_probability, std::uint64_t item_count,
                                      double loss) {
  LossEstimator estimator;
  for (std::uint64_t item_number = 1; item_number <= item_count; ++item_number) {
    estimator.record_item(item_number % 10 == 0 ? queried_probability : skipped_probability, item_number % 10 == 0);
    if (item_number % 10 == 0) estimator.record_loss(item_number, loss);
  }
  return estimator;
}

TEST(LossEstimator, ReturnsNoEstimateWithoutSupport) {
  EXPECT_FALSE(LossEstimator().compute_estimate(true));
  EXPECT_FALSE(make_periodic_estimator(1, 0, 1000, 1).compute_estimate(true));
  EXPECT_FALSE(make_periodic_estimator(0.1, 0, 1000, 1).compute_estimate(true));
  EXPECT_FALSE(make_periodic_estimator(0.9, 1e-9, 1000, 1).compute_estimate(true));
  EXPECT_FALSE(make_periodic_estimator(0.1, 0.1, 30, 1).compute_estimate(true));
}

TEST(LossEstimator, UpperLimitIsPositiveWithoutObservedErrors) {
  const LossEstimate loss_estimate =
      make_periodic_estimator(0.1, 0.1, 1000, 0).compute_estimate(true).value_or(LossEstimate{});
  EXPECT_EQ(loss_estimate.item_count, 500U);
  EXPECT_NEAR(loss_estimate.lower_bound, 0, 1e-12);
  EXPECT_NEAR(loss_estimate.upper_bound, 0.9 * 3.84 / (45 + 3.84), 1e-3);
}

TEST(LossEstimator, EstimateIsExactWhenEveryItemIsLabeled) {
  const IntervalResult result =
      simulate_interval({"regression", make_method_settings("linear", "always"), 100}, 1).value_or(IntervalResult{});
  EXPECT_TRUE(result.is_covered);
  EXPECT_EQ(result.width, 0);
}

TEST(LossEstimator, StoresOnlyTheLatestQueries) {
  LossEstimator estimator = make_periodic_estimator(0.1, 0.1, 200'000, 1);
  estimator.record_loss(10, 0);
  const LossEstimate loss_estimate = estimator.compute_estimate(true).value_or(LossEstimate{});
  EXPECT_EQ(loss_estimate.item_count, 10'000U);
  EXPECT_NEAR(loss_estimate.mean, 1, 1e-12);
  Snapshot snapshot;
  Archive::make_writer(snapshot)("estimator", estimator);
  EXPECT_LT(snapshot.at("/estimator/losses").size(), 2002 * sizeof(double));
}

}  // namespace
}  // namespace askwhen
