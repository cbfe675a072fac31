#include "model/predictor_class.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "askwhen/error.h"
#include "math/linear_algebra.h"
#include "streams.h"

namespace askwhen {
namespace {

using testing::make_method_settings;

const Matrix& get_best_predictor(const Learner& learner) {
  return dynamic_cast<const PredictorClass&>(learner.get_model()).get_best_predictor();
}

/// Trains `learner` on y = 3 − 7u + 2v + noise, where u and v are correlated and v has a larger scale.
void train_on_linear_function(Learner& learner) {
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    Item item;
    const double u = random.draw_normal();
    item.numbers = {u, 20 * (u + random.draw_normal())};
    learner.teach(item, Vector{3 - 7 * u + 2 * item.numbers[1] + 0.3 * random.draw_normal()});
  }
  learner.finalize_fit();
}

TEST(IntegerModel, RecoversIntegerCoefficientsUnderEachLoss) {
  for (const char* loss_name : {"squared", "absolute", "huber"}) {
    Settings settings = make_method_settings("integer", "always");
    settings.model.loss = loss_name;
    Learner learner(Schema::numeric(2, 1), problems::regression(), settings);
    train_on_linear_function(learner);
    EXPECT_TRUE(std::ranges::equal(get_best_predictor(learner).get_elements(), Vector{3, -7, 2})) << loss_name;
  }
}

TEST(IntegerModel, FinalFitIsLocalMinimum) {
  const Schema schema = Schema::numeric(2, 3);
  const Dataset dataset = testing::make_linear_stream(schema, 30, 1, 5);
  Learner learner(schema, problems::choose(), make_method_settings("integer", "always"));
  for (std::size_t i = 0; i < dataset.size(); ++i) learner.teach(dataset.items[i], dataset.labels[i]);
  learner.finalize_fit();
  const auto& model = dynamic_cast<const PredictorClass&>(learner.get_model());
  const auto compute_total_loss = [&](const Matrix& predictor) {
    double total_loss = 0;
    Vector costs;
    for (std::size_t i = 0; i < dataset.size(); ++i) {
      multiply_row_by_matrix(Vector{1, dataset.items[i].numbers[0], dataset.items[i].numbers[1]}, predictor, costs);
      total_loss += model.get_loss().compute_loss(costs, std::get<Vector>(dataset.labels[i]));
    }
    return total_loss;
  };
  for (std::size_t index = 0; index < model.get_best_predictor().get_elements().size(); ++index) {
    for (const double delta : {-1.0, 1.0}) {
      Matrix neighbor = model.get_best_predictor();
      neighbor.get_elements()[index] += delta;
      EXPECT_GE(compute_total_loss(neighbor), compute_total_loss(model.get_best_predictor()) - 1e-9);
    }
  }
}

TEST(IntegerModel, CoefficientsDoNotExceedBound) {
  Settings settings = make_method_settings("integer", "always");
  settings.model.bound = 4;
  Learner learner(Schema::numeric(2, 1), problems::regression(), settings);
  train_on_linear_function(learner);
  EXPECT_TRUE(std::ranges::equal(get_best_predictor(learner).get_elements(), Vector{3, -4, 2}));
}

TEST(IntegerModel, CountsItemsAtMinimumQueryProbability) {
  Settings settings = make_method_settings("integer", "iwal");
  settings.rule.slack = 1e-6;
  settings.rule.floor = 0.1;
  const Schema schema = Schema::numeric(3, 3);
  Learner learner(schema, problems::choose(), settings);
  const auto steps = testing::replay_rows(learner, testing::make_linear_stream(schema, 300, 0.3, 1));
  const auto floor_item_count = static_cast<double>(std::ranges::count(steps, 0.1, &Step::probability));
  EXPECT_GT(floor_item_count, 0);
  EXPECT_EQ(learner.get_rule().get_metrics().back(), Metrics::value_type("items_at_floor", floor_item_count));
}

TEST(PredictorClass, RejectsNonNumericInputWithoutChangingState) {
  for (const std::string model_name : {"integer", "finite"}) {
    Settings settings = make_method_settings(model_name, "iwal");
    if (model_name == "finite") settings.model.candidates = {Matrix(3, 1), Matrix(3, 1, 1)};
    Schema schema = Schema::numeric(2, 1);
    Learner learner(schema, problems::regression(), settings);
    const Snapshot initial_snapshot = testing::make_learner_snapshot(learner);
    Item item;
    item.numbers = {1, std::nan("")};
    EXPECT_THROW(learner.observe(item), InputError);
    EXPECT_THROW(learner.teach(item, Vector{1}), InputError);
    EXPECT_TRUE(testing::make_learner_snapshot(learner) == initial_snapshot);
    EXPECT_THROW(Learner(schema, problems::classification(), settings), InputError);
    schema.features[0].type = ColumnType::category;
    EXPECT_THROW(Learner(schema, problems::regression(), settings), InputError);
  }
}

TEST(FiniteModel, SelectsBestCandidateAndRejectsShapeMismatch) {
  Settings settings = make_method_settings("finite", "iwal");
  EXPECT_THROW(Learner(Schema::numeric(2, 1), problems::regression(), settings), InputError);
  settings.model.candidates = {Matrix(3, 1, 0), Matrix(3, 1, 2), Matrix(3, 1, 5)};
  Learner learner(Schema::numeric(2, 1), problems::regression(), settings);
  train_on_linear_function(learner);
  EXPECT_EQ(get_best_predictor(learner), settings.model.candidates[1]);
  EXPECT_THROW(Learner(Schema::numeric(3, 1), problems::regression(), settings), InputError);
}

}  // namespace
}  // namespace askwhen
