#include "askwhen/iwal.h"

#include <gtest/gtest.h>

#include <map>
#include <numbers>
#include <numeric>

#include "askwhen/error.h"
#include "math/euclidean_distance.h"
#include "rule/iwal_class.h"
#include "streams.h"

namespace askwhen {
namespace {

Item make_feature_item(Vector numbers, std::vector<std::string> string_features = {}) {
  Item item;
  item.numbers = std::move(numbers);
  item.string_features = std::move(string_features);
  return item;
}

double compute_rule_score(Rule& rule, const Item& item) { return rule.assess({1, item, Prediction{}, {}}).score; }

TEST(IwalDiameter, EqualsMaximumPairwiseDistance) {
  Random random(1);
  for (std::size_t point_count = 1; point_count < 60; ++point_count) {
    const Matrix points = testing::make_normal_matrix(point_count, 2, random);
    std::vector<std::uint32_t> row_indices(point_count);
    std::iota(row_indices.begin(), row_indices.end(), 0U);
    double max_distance = 0;
    for (const std::uint32_t i : row_indices) {
      for (const std::uint32_t j : row_indices) {
        max_distance = std::max(max_distance, std::hypot(points(i, 0) - points(j, 0), points(i, 1) - points(j, 1)));
      }
    }
    EXPECT_NEAR(compute_point_set_diameter(points, row_indices), max_distance, 1e-12);
  }
}

TEST(IwalDirection, EstimatedScoreConvergesToExactScore) {
  // x = (u, 100u + 100v) for standard normal u and v, so ‖(1, x)‖² in the Ξ⁻¹ norm is 1 + u² + v².
  Matrix second_moments;
  for (const Vector& row : {Vector{1, 0, 0}, Vector{0, 1, 100}, Vector{0, 100, 20000}}) second_moments.append_row(row);
  const Schema schema = Schema::numeric(2, 1);
  const auto fixed_rule = rules::iwal_direction(schema, {}, second_moments);
  const auto estimated_rule = rules::iwal_direction(schema, {});
  Random random(2);
  for (int t = 0; t < 5000; ++t) {
    const double u = random.draw_normal();
    const double v = random.draw_normal();
    const Item item = make_feature_item({u, 100 * (u + v)});
    const double expected_score = std::pow(1 + u * u + v * v, 0.25);
    ASSERT_NEAR(compute_rule_score(*fixed_rule, item), expected_score, 1e-9);
    ASSERT_NEAR(compute_rule_score(*estimated_rule, item), expected_score, t < 4000 ? 2 : 0.03 * expected_score);
  }
  EXPECT_THROW(rules::iwal_direction(schema, {}, Matrix(3, 3)), InputError);
}

TEST(IwalDensity, CountsRepeatedFeaturesExactly) {
  Schema schema = Schema::numeric(1, 1);
  schema.features.push_back({"site", ColumnType::category});
  const auto rule = rules::iwal_density(schema, {});
  std::map<std::pair<std::size_t, bool>, double> counts;
  Random random(3);
  for (int t = 1; t <= 500; ++t) {
    const std::size_t feature = random.draw_index(4);
    const bool is_north = random.draw_index(5) <= feature;
    const double score =
        compute_rule_score(*rule, make_feature_item({static_cast<double>(feature)}, {is_north ? "north" : "south"}));
    const double occurrence_count = ++counts[{feature, is_north}];
    if (occurrence_count > 1) {
      ASSERT_NEAR(score, std::sqrt(t / occurrence_count), 1e-9);
    }
  }
  EXPECT_DOUBLE_EQ(compute_rule_score(*rules::iwal_density({}, [](const Item&) { return 0.04; }), {}), 5);
}

TEST(IwalDensity, ApproximatesContinuousDensity) {
  const auto rule = rules::iwal_density(Schema::numeric(1, 1), {});
  Random random(4);
  for (int t = 0; t < 20000; ++t) compute_rule_score(*rule, make_feature_item({1000 + 50 * random.draw_normal()}));
  // At two standard deviations, the normal density is lower than at the mean by a factor of e².
  EXPECT_NEAR(
      compute_rule_score(*rule, make_feature_item({1100})) / compute_rule_score(*rule, make_feature_item({1000})),
      std::numbers::e, 0.2);
}

TEST(IwalClosedForm, ProbabilityEqualsEllipsoidDiameterOverRho) {
  Settings settings = testing::make_method_settings("linear", "iwal");
  settings.rule.slack = 1e-3;
  settings.rule.label_bound = 50;
  const Schema schema = Schema::numeric(2, 1);
  Learner learner(schema, problems::regression(), settings);
  const Dataset dataset = testing::make_linear_stream(schema, 400, 0.1, 5);
  testing::replay_rows(learner, dataset, 0, 399);
  const Step& step = learner.observe(dataset.items.back());
  const double slack = 1e-3 * 2 * (4 * 50) * 50 * std::sqrt(std::log(2 * 400 / 0.05) / 400);
  const double feature_norm =
      std::sqrt(400) * learner.get_model().compute_uncertainty(dataset.items.back(), step.prediction).value();
  EXPECT_LT(step.probability, 1);
  EXPECT_NEAR(step.probability, 2 * std::sqrt(slack) * feature_norm / 50, 1e-12);
}

TEST(IwalOptions, RejectsUnusedOptions) {
  const auto build_components = [](const Settings& settings) {
    return make_parts(Schema::numeric(2, 1), problems::regression(), settings);
  };
  Settings settings = testing::make_method_settings("integer", "random");
  settings.rule.slack = 1;
  settings.rule.delta = 0.1;
  EXPECT_THROW(build_components(settings), InputError);
  for (const char* rule_name : {"random", "iwal", "iwal-density"})
    EXPECT_NO_THROW(build_components(replace_rule(settings, rule_name)));
  settings = replace_rule(settings, "iwal");
  settings.rule.slack.reset();
  EXPECT_THROW(build_components(settings), InputError);
  settings = testing::make_method_settings("integer", "iwal");
  settings.model.ridge = 1;
  EXPECT_THROW(build_components(settings), InputError);
}

}  // namespace
}  // namespace askwhen
