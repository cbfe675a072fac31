#include "study/permutation_importance.h"

#include <gtest/gtest.h>

#include <numeric>

#include "askwhen/compare_parts.h"
#include "askwhen/treatment.h"
#include "streams.h"
#include "study/diagnostics.h"

namespace askwhen {
namespace {

/// Returns items with standard normal features and the labels `compute_label(features)`.
template <class LabelFunction>
Dataset make_normal_dataset(std::size_t row_count, std::size_t column_count, LabelFunction compute_label) {
  Random random(row_count);
  Dataset data;
  for (std::size_t i = 0; i < row_count; ++i) {
    Vector& features = data.items.emplace_back().numbers;
    for (std::size_t j = 0; j < column_count; ++j) features.push_back(random.draw_normal());
    data.labels.emplace_back(compute_label(features));
  }
  return data;
}

Learner train_linear_learner(const Schema& schema, const ProblemPointer& problem, const Dataset& data) {
  Learner learner(schema, problem, testing::make_method_settings("linear", "random"));
  for (std::size_t i = 0; i < data.size(); ++i) learner.teach(data.items[i], data.labels[i]);
  learner.finalize_fit();
  return learner;
}

TEST(PermutationImportance, EqualsTwiceTheVarianceOfALinearTerm) {
  const auto compute_label = [](const Vector& features) { return Vector{3 * features[0] + features[2]}; };
  const Learner learner =
      train_linear_learner(Schema::numeric(3, 1), problems::regression(), make_normal_dataset(200, 3, compute_label));
  const PermutationImportance importance =
      compute_permutation_importance(learner, make_normal_dataset(1000, 3, compute_label), 10'000);
  ASSERT_EQ(importance.effects.size(), 3);
  EXPECT_EQ(importance.item_count, 1000);
  const Vector expected{18, 0, 2};
  for (std::size_t j = 0; j < 3; ++j) {
    EXPECT_NEAR(importance.effects[j].decision_change, expected[j], 0.15 * expected[j] + 0.02);
    EXPECT_NEAR(importance.effects[j].loss_increase, expected[j], 0.15 * expected[j] + 0.02);
  }
}

TEST(PermutationImportance, PermutingTheClassColumnChangesHalfOfTheDecisions) {
  Schema schema = Schema::numeric(1, 1);
  schema.features.insert(schema.features.begin(), {"color", ColumnType::category});
  schema.context = "site";
  Dataset data = make_normal_dataset(1000, 1, [](const Vector& /*features*/) { return std::string(); });
  for (std::size_t i = 0; i < data.size(); ++i) {
    data.items[i].string_features = {i % 2 == 0 ? "red" : "blue"};
    data.items[i].context = "north";
    data.labels[i] = data.items[i].string_features[0];
  }
  const PermutationImportance importance =
      compute_permutation_importance(train_linear_learner(schema, problems::classification(), data), data, 10'000);
  ASSERT_EQ(importance.effects.size(), 3);
  EXPECT_NEAR(importance.effects[0].decision_change, 0.5, 0.05);
  EXPECT_EQ(importance.effects[0].loss_increase, importance.effects[0].decision_change);
  EXPECT_EQ(importance.effects[1].decision_change, 0);
  EXPECT_EQ(importance.effects[2].first_column, "site");
}

TEST(PermutationImportance, RespectsDecisionLimitAndGroupsColumnsOfWideTable) {
  const Dataset data = make_normal_dataset(20, 1000, [](const Vector& features) { return Vector{features[0]}; });
  const PermutationImportance importance =
      compute_permutation_importance(Learner(Schema::numeric(1000, 1), problems::regression()), data, 505);
  EXPECT_EQ(importance.item_count, 5);
  ASSERT_EQ(importance.effects.size(), 100);
  EXPECT_EQ(importance.effects[1].first_column, "x_10");
  EXPECT_EQ(importance.effects[1].last_column, "x_19");
}

TEST(QueryHistogram, CumulativeBinCountsMatchBinBoundaries) {
  for (const std::uint64_t item_count : {1, 7, 50, 51, 99, 1234}) {
    QueryHistogram histogram(Schema::numeric(1, 1), *problems::regression(), item_count);
    for (std::uint64_t item_number = 1; item_number <= item_count; ++item_number) histogram.add_query(item_number);
    std::uint64_t cumulative_count = 0;
    for (std::size_t i = 0; i < histogram.bins.size(); ++i) {
      cumulative_count += histogram.bins[i];
      EXPECT_EQ(cumulative_count, histogram.get_bin_end(i));
    }
    EXPECT_EQ(cumulative_count, item_count);
  }
}

TEST(MethodDiagnostics, QueryCountMatchesTheComparison) {
  Settings settings = testing::make_method_settings("linear", "iwal", LabelCount{200});
  settings.rule.slack = 0.001;
  CompareOptions options = make_compare_options(settings, {});
  options.trial_count = 2;
  const Study study = make_treatment_study(200, 10);
  const Comparison comparison = compare(study, options);
  const QueryHistogram histogram =
      collect_method_diagnostics(study, options, options.methods.front(), comparison).query_histogram;
  const auto label_count = static_cast<std::uint64_t>(2 * comparison.method_curves.front().final_score.label_count);
  ASSERT_LT(label_count, 400);
  EXPECT_EQ(std::reduce(histogram.bins.begin(), histogram.bins.end()), label_count);
  QueryHistogram::GroupCounts total_counts;
  for (const auto& [name, counts] : histogram.groups) total_counts += counts;
  EXPECT_EQ(total_counts.label_count, label_count);
  EXPECT_EQ(total_counts.item_count, 400);
}

}  // namespace
}  // namespace askwhen
