#include "model/linear.h"

#include <gtest/gtest.h>

#include <Eigen/Core>
#include <Eigen/LU>
#include <array>

#include "streams.h"

namespace askwhen {
namespace {

TEST(RidgeRegression, MatchesWeightedNormalEquationsBetweenRefits) {
  constexpr double penalty = 3;
  const Vector input_stddevs{1, 2, 0.5};
  Random random(1);
  RidgeRegression ridge(penalty);
  Eigen::Matrix4d gram = Eigen::Vector4d(penalty, 4 * penalty, penalty / 4, 0).asDiagonal();
  Eigen::Vector4d right_hand_side = Eigen::Vector4d::Zero();
  for (int i = 0; i < 30; ++i) {
    const Eigen::Vector4d x(random.draw_normal(), 5 + random.draw_normal(), random.draw_normal(), 1);
    const double y = random.draw_normal();
    const double weight = random.draw_uniform(1, 10);
    ridge.add_example(VectorView(x.data(), 3), Vector{y}, weight);
    if (i == 4) ridge.refit_weights(input_stddevs);
    gram += weight * x * x.transpose();
    right_hand_side += weight * y * x;
  }
  const Eigen::Vector4d query(0.3, 4, -1, 1);
  Vector centered_query(query.data(), query.data() + 3);
  ridge.center_input(centered_query);
  Vector prediction;
  ridge.predict_outputs(centered_query, prediction);
  EXPECT_NEAR(prediction[0], query.dot(gram.inverse() * right_hand_side), 1e-7);
  EXPECT_NEAR(ridge.compute_leverage(centered_query), query.dot(gram.inverse() * query), 1e-7);
}

// The length of the first input selects the form. Shorter inputs are padded with zeros, so the problems are identical.
TEST(RidgeRegression, DualFormMatchesPrimalForm) {
  constexpr std::size_t input_count = 140;
  Random random(2);
  Vector input_stddevs(input_count);
  for (double& stddev : input_stddevs) stddev = random.draw_uniform(0.5, 2);
  RidgeRegression dual_ridge(std::nullopt);
  RidgeRegression primal_ridge(std::nullopt);
  dual_ridge.add_example(Vector(input_count), Vector{1}, 1);
  primal_ridge.add_example(Vector(1), Vector{1}, 1);
  Vector x(input_count);
  for (int i = 0; i < 150; ++i) {
    for (double& input : x) input = random.draw_normal();
    const Vector y{x[0] + x[1] + random.draw_normal(), x[2]};
    const double weight = random.draw_uniform(1, 3);
    std::array<Vector, 2> results;
    for (RidgeRegression* ridge : {&dual_ridge, &primal_ridge}) {
      ridge->add_example(x, y, weight);
      if (i % 50 == 10) ridge->refit_weights(input_stddevs);
      Vector& result = results.at(ridge == &dual_ridge ? 0 : 1);
      ridge->predict_outputs(input_stddevs, result);
      result.insert(result.end(), {ridge->compute_leverage(input_stddevs), ridge->get_penalty()});
    }
    for (std::size_t k = 0; k < 4; ++k) ASSERT_NEAR(results[0][k], results[1][k], 1e-6) << i;
  }
}

TEST(LinearModel, IsInvariantUnderFeatureScalingAndTranslation) {
  const Schema schema = Schema::numeric(3, 1);
  const Dataset dataset = testing::make_linear_stream(schema, 300, 0.5, 1);
  Dataset scaled_dataset = dataset;
  for (Item& item : scaled_dataset.items) {
    item.numbers = {item.numbers[0] * 1e12, item.numbers[1] * 1e-12, item.numbers[2] + 1e6};
  }
  Learner learner(schema, problems::regression(), testing::make_method_settings("linear", "iwal"));
  Learner scaled_learner(schema, problems::regression(), testing::make_method_settings("linear", "iwal"));
  const auto steps = testing::replay_rows(learner, dataset);
  const auto scaled_steps = testing::replay_rows(scaled_learner, scaled_dataset);
  for (std::size_t i = 0; i < steps.size(); ++i) ASSERT_NEAR(steps[i].solution[0], scaled_steps[i].solution[0], 1e-5);
}

TEST(LinearModel, TunedPenaltyApproximatesNoiseVariance) {
  const Schema schema = Schema::numeric(10, 1);
  const auto compute_tuned_penalty = [&](double noise_stddev) {
    const Dataset dataset = testing::make_linear_stream(schema, 60, noise_stddev, 2);
    RidgeRegression ridge(std::nullopt);
    for (std::size_t i = 0; i < dataset.size(); ++i) {
      ridge.add_example(dataset.items[i].numbers, std::get<Vector>(dataset.labels[i]), 1);
    }
    ridge.refit_weights(Vector(10, 1));
    return ridge.get_penalty();
  };
  // The true coefficients have unit variance, so the optimal penalty equals the noise variance.
  EXPECT_NEAR(std::log(compute_tuned_penalty(0.1)), std::log(0.01), 1.2);
  EXPECT_NEAR(std::log(compute_tuned_penalty(3)), std::log(9), 1.2);
}

TEST(LinearModel, LearnsFromCategoriesMissingValuesAndText) {
  const Schema schema{{{"x"}, {"site", ColumnType::category}, {"note", ColumnType::text}}, {"y"}, {}, {}};
  Learner learner(schema, problems::regression(), testing::make_method_settings("linear", "always"));
  const auto make_item = [](double x, const char* site, const char* note) { return Item{{x}, {site, note}, "", ""}; };
  Random random(3);
  for (int i = 0; i < 2000; ++i) {
    const bool is_missing = random.draw_uniform() < 0.2;
    const bool is_north = i > 50 && random.draw_uniform() < 0.5;
    const bool is_urgent = random.draw_uniform() < 0.5;
    const double x = random.draw_normal();
    learner.teach(
        make_item(is_missing ? std::nan("") : x, is_north ? "north" : "south", is_urgent ? "very urgent" : "very calm"),
        Vector{(is_missing ? 7 : 2 * x) + (is_north ? 3 : 0) + (is_urgent ? 1 : 0)});
  }
  EXPECT_NEAR(learner.decide(make_item(1, "north", "Very, URGENT")).solution[0], 6, 0.2);
  EXPECT_NEAR(learner.decide(make_item(std::nan(""), "south", "very calm")).solution[0], 7, 0.2);
}

}  // namespace

}  // namespace askwhen
