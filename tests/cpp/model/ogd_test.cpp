#include "model/ogd.h"

#include <gtest/gtest.h>

#include <numeric>

#include "streams.h"

namespace askwhen {
namespace {

TEST(Ogd, WeightedUpdatesMatchStepSizeFormula) {
  // With no features and one class, the input and the label are both 1, and the model has a single weight.
  ModelSettings settings;
  settings.diameter = 1;
  OgdModel model(Schema::numeric(0, 1), 0, settings);
  const Item item;
  const Vector first_target{1};
  const Vector second_target{0, 1};
  model.learn({item, first_target, 3});
  EXPECT_EQ(model.get_last_squared_error(), 1);
  // The step of length D/√2 is projected onto the ball of radius ½. Then g = 2·(½, −1), and G = 9 + 5.
  model.learn({item, second_target, 2});
  EXPECT_DOUBLE_EQ(model.get_last_squared_error(), 1.25);
  const double step_size = 1 / std::sqrt(28.0);
  model.learn({item, second_target, 1});
  EXPECT_NEAR(model.get_last_squared_error(), std::pow(0.5 - step_size, 2) + std::pow(1 - 2 * step_size, 2), 1e-12);
  EXPECT_DOUBLE_EQ(model.get_loss_scale(), 2.25);
}

TEST(Ogd, FitsEachContextAtAnyFeatureScale) {
  Learner learner(Schema::numeric(2, 1), problems::regression(), testing::make_method_settings("ogd", "always"));
  Random random(3);
  double mean_loss = 0;
  for (int i = 0; i < 6000; ++i) {
    const double x = random.draw_normal();
    const double z = random.draw_normal();
    const Label label = Vector{5000 + (i % 2 == 0 ? x : -x) + z / 2};
    const Step& step = learner.observe({{1e6 + 1000 * x, z / 1000}, {}, "", i % 2 == 0 ? "a" : "b"});
    if (i >= 5000) mean_loss += learner.compute_loss(step.solution, label) / 1000;
    learner.answer(step.ticket.value(), label);
  }
  EXPECT_LT(mean_loss, 0.01);
}

TEST(Ogd, NormalizedLossIsAtMostOneForOutliers) {
  OgdModel model(Schema::numeric(2, 1), 1, {});
  Random random(4);
  for (int i = 0; i < 3000; ++i) {
    const Item item{{std::pow(random.draw_normal(), 9), i < 2000 ? 0 : 1e90 * random.draw_normal()}, {}, "", ""};
    const Vector label{std::pow(random.draw_normal(), 5)};
    model.update_feature_statistics(item);
    model.learn({item, label, 1 / random.draw_uniform(0.001, 1)});
    ASSERT_LE(model.get_last_squared_error(), model.get_loss_scale());
  }
}

TEST(Ogd, PredictsClassProbabilitiesFromText) {
  Schema schema = Schema::numeric(0, 1);
  schema.features = {{"text", ColumnType::text}};
  OgdModel model(schema, 0, {});
  const std::vector<Item> items{{{}, {"lost my card"}, "", ""}, {{}, {"my refund"}, "", ""}};
  const std::vector<Vector> targets{{1, 0}, {0, 1}};
  for (std::size_t i = 0; i < 200; ++i) {
    model.update_feature_statistics(items[i % 2]);
    model.learn({items[i % 2], targets[i % 2]});
  }
  Prediction prediction;
  model.predict({{}, {"refund please"}, "", ""}, prediction);
  EXPECT_GT(prediction.mean.at(1), 0.7);
  EXPECT_NEAR(std::accumulate(prediction.mean.begin(), prediction.mean.end(), 0.0), 1, 1e-12);
}

}  // namespace
}  // namespace askwhen
