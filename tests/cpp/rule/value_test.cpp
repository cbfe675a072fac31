#include "rule/value.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "math/linear_algebra.h"
#include "model/linear.h"
#include "rule/point_posteriors.h"
#include "rule/posterior_conditioner.h"
#include "streams.h"
#include "study/run.h"

namespace askwhen {
namespace {

using testing::make_linear_stream;
using testing::make_method_settings;
using testing::replay_rows;

PosteriorConditioner::ItemPosterior compute_item_posterior(const Model& model, const Item& item,
                                                           CrossCovarianceCache& covariance_cache) {
  Prediction prediction;
  PointPosterior point_posterior;
  PosteriorConditioner::ItemPosterior item_posterior;
  model.predict(item, prediction);
  model.get_posterior()->compute_point_posterior(prediction, point_posterior);
  item_posterior.variance = point_posterior.variance;
  covariance_cache.compute_covariances(prediction, point_posterior, item_posterior.covariances);
  return item_posterior;
}

TEST(PosteriorConditioner, IncrementalUpdatesMatchDenseSolve) {
  constexpr std::size_t item_count = 120;
  constexpr std::size_t labeled_count = 100;
  Random random(1);
  const Matrix factor = testing::make_normal_matrix(item_count, 30, random);
  const Matrix prior_covariance =
      multiply_matrices(make_view(factor), make_view(copy_matrix(make_view(factor).get_transpose())));
  std::vector<PosteriorConditioner::ItemPosterior> item_posteriors(item_count);
  for (std::size_t i = 0; i < item_count; ++i) {
    item_posteriors[i].variance = prior_covariance(i, i);
    item_posteriors[i].covariances.assign(prior_covariance.get_row(i).begin() + labeled_count,
                                          prior_covariance.get_row(i).end());
  }
  PosteriorConditioner conditioner;
  for (std::size_t j = 0; j < labeled_count; ++j) {
    conditioner.add_item(item_posteriors[j]);
    for (std::size_t i = j + 1; i < item_count; ++i)
      conditioner.update_posterior(item_posteriors[i], std::vector{static_cast<float>(prior_covariance(i, j))});
  }
  Matrix label_covariance = copy_matrix(make_view(prior_covariance).get_submatrix(0, 0, labeled_count, labeled_count));
  for (std::size_t j = 0; j < labeled_count; ++j) label_covariance(j, j) += 1;
  const Matrix cross_covariance = copy_matrix(
      make_view(prior_covariance).get_submatrix(0, labeled_count, labeled_count, item_count - labeled_count));
  const Matrix explained_covariance = multiply_matrices(
      make_view(cross_covariance).get_transpose(),
      make_view(InverseCholesky::factorize_matrix(label_covariance).value().solve_system(cross_covariance)));
  for (std::size_t i = 0; i < item_count - labeled_count; ++i) {
    EXPECT_NEAR(item_posteriors[labeled_count + i].variance,
                prior_covariance(labeled_count + i, labeled_count + i) - explained_covariance(i, i), 1e-3);
    EXPECT_NEAR(item_posteriors[labeled_count + i].covariances[3],
                prior_covariance(labeled_count + i, labeled_count + 3) - explained_covariance(i, 3), 1e-3);
  }
}

class ValueRuleTest : public ::testing::TestWithParam<const char*> {
 protected:
  static Learner make_learner(const ProblemPointer& problem, std::size_t label_column_count,
                              double budget_fraction = 0.2) {
    return {Schema::numeric(3, label_column_count), problem,
            make_method_settings(GetParam(), "value", StreamShare{budget_fraction})};
  }

  static std::uint64_t count_queries_at_price(double price, double cost_scale) {
    Dataset dataset = make_linear_stream(Schema::numeric(3, 3), 400, 1, 1);
    for (Label& label : dataset.labels) {
      for (double& cost : std::get<Vector>(label)) cost *= cost_scale;
    }
    Settings settings = make_method_settings(GetParam(), "value");
    settings.goal.price = price * cost_scale;
    settings.goal.horizon = dataset.size();
    Learner learner(Schema::numeric(3, 3), problems::choose(), settings);
    replay_rows(learner, dataset);
    return learner.get_status().query_count;
  }
};

// Unless the model refits, a label at x reduces k(a, b) by k(a, x)·k(x, b) / (k(x, x) + 1).
TEST_P(ValueRuleTest, CovariancesFollowRankOneUpdateFormula) {
  const Schema schema = Schema::numeric(3, 1);
  const Dataset dataset = make_linear_stream(schema, 110, 0.5, 1);
  const LearnerComponents components =
      make_parts(schema, problems::regression(), make_method_settings(GetParam(), "value"));
  Model& model = *components.model;
  for (const Item& item : dataset.items) model.update_feature_statistics(item);
  const auto covariance_cache =
      model.get_posterior()->make_cross_covariance_cache({dataset.items.end() - 20, dataset.items.end()});
  int matching_update_count = 0;
  for (std::size_t i = 0; i < 90; ++i) {
    const auto prior_moments = compute_item_posterior(model, dataset.items.back(), *covariance_cache);
    const auto labeled_item_moments = compute_item_posterior(model, dataset.items[i], *covariance_cache);
    ASSERT_NEAR(prior_moments.covariances.back() / prior_moments.variance, 1, 0.01) << i;
    model.learn({dataset.items[i], std::get<Vector>(dataset.labels[i])});
    const auto posterior_moments = compute_item_posterior(model, dataset.items.back(), *covariance_cache);
    double total_error = 0;
    double total_reduction = 0;
    for (std::size_t j = 0; j < 20; ++j) {
      const double expected_reduction = labeled_item_moments.covariances.back() * labeled_item_moments.covariances[j] /
                                        (labeled_item_moments.variance + 1);
      total_error += std::abs(prior_moments.covariances[j] - expected_reduction - posterior_moments.covariances[j]);
      total_reduction += std::abs(expected_reduction);
    }
    if (i >= 50 && total_error < 0.1 * total_reduction) ++matching_update_count;
  }
  EXPECT_GE(matching_update_count, 20);
}

TEST_P(ValueRuleTest, BatchedPosteriorsEqualIndividualPosteriors) {
  const Schema schema = Schema::numeric(3, 1);
  const Dataset dataset = make_linear_stream(schema, 45, 0.5, 1);
  const LearnerComponents components =
      make_parts(schema, problems::regression(), make_method_settings(GetParam(), "value"));
  Model& model = *components.model;
  for (std::size_t i = 0; i < dataset.size(); ++i) {
    model.update_feature_statistics(dataset.items[i]);
    model.learn({dataset.items[i], std::get<Vector>(dataset.labels[i])});
  }
  std::size_t visit_count = 0;
  const auto get_item = [&](std::size_t i) -> const Item& { return dataset.items[i]; };
  for_each_point_posterior(model, dataset.size(), get_item,
                           [&](std::size_t i, const Prediction& prediction, const PointPosterior& batch_posterior) {
                             PointPosterior single_posterior;
                             model.get_posterior()->compute_point_posterior(prediction, single_posterior);
                             EXPECT_EQ(i, visit_count++);
                             EXPECT_EQ(batch_posterior.variance, single_posterior.variance);
                             EXPECT_EQ(batch_posterior.covariance_coefficients,
                                       single_posterior.covariance_coefficients);
                           });
  EXPECT_EQ(visit_count, dataset.size());
}

TEST_P(ValueRuleTest, ValueApproximatesVarianceReduction) {
  const Schema schema = Schema::numeric(3, 1);
  const Dataset dataset = make_linear_stream(schema, 340, 0.5, 2);
  const LearnerComponents components =
      make_parts(schema, problems::regression(), make_method_settings(GetParam(), "value"));
  const auto covariance_cache = components.model->get_posterior()->make_cross_covariance_cache(dataset.items);
  Prediction prediction;
  Vector noise_stddev;
  for (std::size_t i = 0; i < dataset.size(); ++i) {
    const Item& item = dataset.items[i];
    components.model->update_feature_statistics(item);
    if (i >= 260 && i < 300) {
      components.model->learn({item, std::get<Vector>(dataset.labels[i])});
      components.rule->on_example_added(item);
      continue;
    }
    components.model->predict(item, prediction);
    const QueryScore query_score = components.rule->assess({i + 1, item, prediction, prediction.mean});
    ASSERT_EQ(std::isinf(query_score.future_loss_reduction.value()), i < 300);
    ASSERT_TRUE(std::isfinite(query_score.score));
    if (i < 300) continue;
    const auto item_posterior = compute_item_posterior(*components.model, item, *covariance_cache);
    components.model->get_posterior()->compute_noise_stddev(prediction, noise_stddev);
    const double variance_reduction = compute_dot_product(item_posterior.covariances, item_posterior.covariances) /
                                      340 / (item_posterior.variance + 1) * noise_stddev[0] * noise_stddev[0];
    // The tolerance is wide because the rule subsamples the stream and inflates the noise variance.
    EXPECT_GT(*query_score.future_loss_reduction, variance_reduction / 8) << i;
    EXPECT_LT(*query_score.future_loss_reduction, variance_reduction * 4) << i;
  }
}

TEST_P(ValueRuleTest, ValueDecreasesForDuplicateOfPendingQuery) {
  const Schema schema = Schema::numeric(3, 1);
  const Dataset dataset = make_linear_stream(schema, 100, 0.5, 3);
  LearnerComponents components =
      make_parts(schema, problems::regression(), make_method_settings(GetParam(), "value", StreamShare{0.25}));
  Rule& rule = *components.rule;
  Learner learner(schema, problems::regression(), std::move(components), 0);
  replay_rows(learner, dataset);
  PendingQuery query;
  query.item.numbers = {2, -2, 2};
  const Decision decision = learner.decide(query.item);
  const auto compute_value = [&] {
    return rule.assess({101, query.item, decision.prediction, decision.solution}).future_loss_reduction.value();
  };
  const double initial_value = compute_value();
  for (std::uint64_t ticket_id = 1000; ticket_id < 1008; ++ticket_id) {
    query.ticket = Ticket{ticket_id};
    rule.on_query_issued(query);
  }
  EXPECT_LT(compute_value(), initial_value / 5);
}

TEST_P(ValueRuleTest, ResumesExactlyWithDelayedLabels) {
  Dataset dataset = make_linear_stream(Schema::numeric(3, 3), 300, 0.3, 4);
  for (std::size_t i = 20; i < dataset.size(); i += 4) dataset.items[i].numbers[i % 3] = NAN;
  const auto run_stream = [&](bool should_reload) {
    std::optional<Learner> learner = make_learner(problems::choose(), 3, 0.3);
    std::vector<Step> steps;
    for (std::size_t i = 0; i < dataset.size(); ++i) {
      steps.push_back(learner->observe(dataset.items[i]));
      if (i >= 150 && steps[i - 150].ticket) learner->answer(*steps[i - 150].ticket, dataset.labels[i - 150]);
      if (i % 70 == 69) learner->teach(dataset.items[i - 1], dataset.labels[i - 1]);
      if (i % 90 == 89) learner->finalize_fit();
      if (!should_reload || i % 13 != 0) continue;
      const Snapshot snapshot = testing::make_learner_snapshot(*learner);
      learner = make_learner(problems::choose(), 3, 0.3);
      Archive::make_reader(snapshot)("learner", *learner);
    }
    return testing::make_learner_snapshot(*learner);
  };
  EXPECT_TRUE(run_stream(true) == run_stream(false));
}

TEST_P(ValueRuleTest, FractionalBudgetForcesOnlyInitialQueries) {
  const Schema schema = Schema::numeric(2, 1);
  const Dataset dataset = testing::make_linear_stream(schema, 8, 0.1, 1);
  for (const bool has_history : {false, true}) {
    Learner learner(schema, problems::regression(),
                    testing::make_method_settings(GetParam(), "value", StreamShare{0.001}));
    for (std::size_t i = 0; has_history && i < 5; ++i) learner.teach(dataset.items[i], dataset.labels[i]);
    for (std::size_t i = 0; i < dataset.size(); ++i)
      EXPECT_EQ(learner.observe(dataset.items[i]).probability == 1, !has_history && i < 5) << i;
  }
}

TEST_P(ValueRuleTest, QueryCountDecreasesWithPriceAndIsScaleInvariant) {
  const std::uint64_t low_price_query_count = count_queries_at_price(0.05, 1);
  const std::uint64_t unit_price_query_count = count_queries_at_price(1, 1);
  EXPECT_GT(low_price_query_count, unit_price_query_count);
  EXPECT_GT(unit_price_query_count, count_queries_at_price(1000, 1));
  for (const double cost_scale : {1e-9, 1e9})
    EXPECT_NEAR(
        static_cast<double>(count_queries_at_price(1, cost_scale)) / static_cast<double>(unit_price_query_count), 1,
        0.25);
}

TEST_P(ValueRuleTest, EstimatesLossReductionFromAdditionalLabels) {
  double estimated_reduction = 0;
  double actual_reduction = 0;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const Dataset dataset = make_linear_stream(Schema::numeric(3, 4), 480, 1, seed);
    Learner learner = make_learner(problems::regression(), 4, 0.25);
    EXPECT_FALSE(learner.get_status().expected_loss_reduction);
    replay_rows(learner, dataset, 0, 80);
    estimated_reduction += learner.get_rule().estimate_loss_reduction(100).value();
    actual_reduction += compute_mean_loss(learner, dataset);
    replay_rows(learner, dataset, 80);
    actual_reduction -= compute_mean_loss(learner, dataset);
  }
  EXPECT_GT(estimated_reduction, actual_reduction / 4);
  EXPECT_LT(estimated_reduction, actual_reduction * 4);
}

INSTANTIATE_TEST_SUITE_P(Models, ValueRuleTest, ::testing::Values("auto", "linear"),
                         [](const auto& param_info) { return param_info.param; });

TEST(LinearCovarianceCache, CovarianceIncreasesWithTokenOverlap) {
  Schema schema = Schema::numeric(0, 1);
  schema.features = {{"note", ColumnType::text}};
  LinearModel model(schema, 1, {});
  const auto make_text_item = [](const char* text) { return Item{{}, {text}, {}, {}}; };
  model.learn({make_text_item("blue sky"), Vector{1}});
  const auto item_posterior =
      compute_item_posterior(model, make_text_item("red wine"),
                             *model.make_cross_covariance_cache(
                                 {make_text_item("red wine"), make_text_item("red fox"), make_text_item("old oak")}));
  EXPECT_NEAR(item_posterior.covariances[0], item_posterior.variance, 1e-4);
  EXPECT_GT(item_posterior.covariances[0], item_posterior.covariances[1]);
  EXPECT_GT(item_posterior.covariances[1], item_posterior.covariances[2]);
}

}  // namespace
}  // namespace askwhen
