// Tests the invariants that every combination of a model and a rule must satisfy.
#include <gtest/gtest.h>

#include "model_rule_pairs.h"

namespace askwhen {
namespace {

using testing::make_learner_snapshot;
using testing::replay_rows;

class RuleContract : public testing::ModelRulePairTest {};

TEST_P(RuleContract, ResumesExactlyFromSnapshot) {
  const Dataset dataset = make_stream(1);
  Learner reference_learner = make_learner();
  replay_rows(reference_learner, dataset, 0, row_count / 2);
  Learner resumed_learner = make_learner();
  Archive::make_reader(make_learner_snapshot(reference_learner))("learner", resumed_learner);
  expect_equal_steps(replay_rows(resumed_learner, dataset, row_count / 2),
                     replay_rows(reference_learner, dataset, row_count / 2));
  EXPECT_TRUE(make_learner_snapshot(resumed_learner) == make_learner_snapshot(reference_learner));
}

TEST_P(RuleContract, DecideDoesNotModifyLearner) {
  const Dataset dataset = make_stream(1);
  Learner learner = make_learner();
  replay_rows(learner, dataset);
  const Snapshot initial_snapshot = make_learner_snapshot(learner);
  std::vector<Decision> decisions;
  learner.decide(make_stream(2).items, decisions, 2);
  EXPECT_EQ(decisions.back().prediction.mean, learner.decide(make_stream(2).items.back()).prediction.mean);
  EXPECT_TRUE(make_learner_snapshot(learner) == initial_snapshot);
}

TEST_P(RuleContract, AcceptsDelayedLabelsOutOfOrder) {
  const Dataset dataset = make_stream(1);
  Learner learner = make_learner();
  std::vector<std::pair<Ticket, std::size_t>> pending_queries;
  for (std::size_t i = 0; i < row_count; ++i) {
    if (const auto ticket = learner.observe(dataset.items[i]).ticket) pending_queries.emplace_back(*ticket, i);
    if (i % 50 != 49) continue;
    for (; !pending_queries.empty(); pending_queries.pop_back())
      learner.answer(pending_queries.back().first, dataset.labels[pending_queries.back().second]);
  }
  EXPECT_GT(learner.get_status().label_count, 0U);
  EXPECT_EQ(learner.get_status().label_count, learner.get_status().query_count);
  EXPECT_EQ(learner.get_status().pending_count, 0U);
}

INSTANTIATE_TEST_SUITE_P(Pairs, RuleContract, ::testing::ValuesIn(testing::make_model_rule_pairs()),
                         [](const auto& test_info) { return test_info.param.name; });

}  // namespace
}  // namespace askwhen
