#include "goal/price.h"

#include <gtest/gtest.h>

#include "askwhen/error.h"
#include "streams.h"

namespace askwhen {
namespace {

QueryScore make_query_score(double value) {
  return {.kind = QueryScore::Kind::rank, .score = value, .exploration_fraction = 0.1, .future_loss_reduction = value};
}

TEST(Price, QueriesWhenTheRemainingLossReductionExceedsThePrice) {
  PriceGoal goal(3, 1000, std::nullopt);
  EXPECT_EQ(goal.probability(make_query_score(0.0061), {500, 50, 50, 0}), 1);
  EXPECT_DOUBLE_EQ(goal.probability(make_query_score(0.0059), {500, 50, 50, 0}), 0.01);
  EXPECT_LT(goal.probability(make_query_score(0.0061), {600, 50, 50, 0}), 0.01);
  EXPECT_LT(goal.probability(make_query_score(1e9), {1001, 50, 50, 0}), 0.01);
}

TEST(Price, QueriesTheFirstItemsUnlessHistoricalLabelsExist) {
  PriceGoal goal(3, 1000, std::nullopt);
  EXPECT_EQ(goal.probability(make_query_score(0), {5, 4, 4, 0}), 1);
  EXPECT_LT(goal.probability(make_query_score(0), {6, 5, 5, 0}), 0.2);
  EXPECT_LT(goal.probability(make_query_score(0), {5, 0, 100, 0}), 0.3);
}

TEST(Price, LimitsQueriesWhileLabelsArePending) {
  PriceGoal goal(3, 1000, std::nullopt);
  EXPECT_LT(goal.probability(make_query_score(std::numeric_limits<double>::infinity()), {100, 10, 0, 10}), 0.02);
  EXPECT_LT(goal.probability(make_query_score(0.01), {500, 150, 50, 100}), 0.04);
}

TEST(Price, ContinuesAuditingWhenTheLabelValueIsZero) {
  PriceGoal goal(3, 10'000, std::nullopt);
  double expected_audit_count = 0;
  for (std::uint64_t item_number = 6; item_number <= 10'000; ++item_number)
    expected_audit_count += goal.probability({.future_loss_reduction = 0}, {item_number, 5, 5, 0});
  EXPECT_NEAR(expected_audit_count, std::log(10'000 / 5.5), 0.1);
}

TEST(Price, StopsAtTheMaxQueryCount) {
  PriceGoal goal(3, 1000, 2);
  EXPECT_EQ(goal.probability(make_query_score(1), {2, 1, 1, 0}), 1);
  EXPECT_EQ(goal.probability(make_query_score(1), {3, 2, 2, 0}), 0);
}

TEST(Price, RejectsARuleWithoutValueEstimates) {
  Settings settings = testing::make_method_settings("linear", "margin");
  settings.goal.price = 1;
  settings.goal.horizon = 100;
  EXPECT_THROW(Learner(Schema::numeric(2, 2), problems::choose(), settings), InputError);
}

}  // namespace
}  // namespace askwhen
