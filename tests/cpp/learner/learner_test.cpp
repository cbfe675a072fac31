#include "askwhen/learner.h"

#include <gtest/gtest.h>

#include "askwhen/error.h"
#include "streams.h"

namespace askwhen {
namespace {

Item make_scalar_item(double x) { return {{x}, {}, "", ""}; }

TEST(Learner, InvalidCallLeavesLearnerUnchanged) {
  Learner learner(Schema::numeric(1, 2), problems::choose(), testing::make_method_settings("linear", "always"));
  const Ticket ticket = learner.observe(make_scalar_item(1)).ticket.value();
  const Snapshot initial_snapshot = testing::make_learner_snapshot(learner);
  EXPECT_THROW(learner.answer(ticket, Vector{1}), InputError);
  EXPECT_THROW(learner.answer(ticket, Vector{1, std::nan("")}), InputError);
  EXPECT_THROW(learner.answer(ticket, "a class"), InputError);
  EXPECT_THROW(learner.answer(Ticket{9}, Vector{1, 2}), InputError);
  EXPECT_THROW(learner.observe(Item{}), InputError);
  EXPECT_THROW(learner.observe(make_scalar_item(1e200)), InputError);
  EXPECT_TRUE(testing::make_learner_snapshot(learner) == initial_snapshot);

  learner.answer(ticket, Vector{2, 1});
  EXPECT_EQ(learner.decide(make_scalar_item(1)).solution, (Vector{0, 1}));
  EXPECT_THROW(learner.answer(ticket, Vector{2, 1}), InputError);
}

TEST(Learner, AddsClassesIncrementally) {
  Learner learner(Schema::numeric(1, 1), problems::classification());
  EXPECT_FALSE(learner.get_class_name(learner.decide(make_scalar_item(0)).solution));
  for (int i = 0; i < 40; ++i) learner.teach(make_scalar_item(i), i < 20 ? "low" : "high");
  EXPECT_EQ(learner.get_class_name(learner.decide(make_scalar_item(2)).solution), "low");
  const Decision decision = learner.decide(make_scalar_item(38));
  EXPECT_EQ(learner.get_class_name(decision.solution), "high");
  EXPECT_NEAR(decision.prediction.mean[0] + decision.prediction.mean[1], 1, 1e-12);
  EXPECT_EQ(learner.get_status().query_count, 0U);
}

TEST(Learner, AcceptsCustomRule) {
  struct EveryThirdItemRule : Rule {
    QueryScore assess(const QueryContext& context) override {
      return {QueryScore::Kind::probability, context.item_number % 3 == 0 ? 1.0 : 0.0};
    }
  };
  const Schema schema = Schema::numeric(2, 1);
  LearnerComponents components =
      make_parts(schema, problems::regression(), testing::make_method_settings("linear", "always"));
  components.rule = std::make_unique<EveryThirdItemRule>();
  Learner learner(schema, problems::regression(), std::move(components), 0);
  testing::replay_rows(learner, testing::make_linear_stream(schema, 30, 0, 1));
  EXPECT_EQ(learner.get_status().label_count, 10U);
}

TEST(Iwal, QueryProbabilityIncreasesWithLeverageAndDecreasesWithTraining) {
  const Schema schema = Schema::numeric(1, 1);
  Settings settings = testing::make_method_settings("linear", "iwal");
  settings.rule.slack = 0.002;
  Learner learner(schema, problems::regression(), settings);
  const Dataset dataset = testing::make_linear_stream(schema, 4000, 0.1, 1);
  testing::replay_rows(learner, dataset, 0, 100);
  const double early_probability = learner.observe(make_scalar_item(0)).probability;
  testing::replay_rows(learner, dataset, 100);
  const double late_probability = learner.observe(make_scalar_item(0)).probability;
  EXPECT_LT(late_probability, 0.7 * early_probability);
  // ‖x‖ in the G⁻¹ norm is √(1 + x²) for a standard normal feature.
  EXPECT_NEAR(learner.observe(make_scalar_item(2)).probability / late_probability, std::sqrt(5), 0.3);
}

}  // namespace
}  // namespace askwhen
