#include "askwhen/compare.h"

#include <gtest/gtest.h>

#include <set>

#include "askwhen/error.h"
#include "askwhen/treatment.h"
#include "report/report.h"
#include "study/run.h"

namespace askwhen {
namespace {

ComparedMethod make_method_for_rule(const std::string& rule_name) {
  ComparedMethod result{.name = rule_name, .settings = {}};
  result.settings.rule.name = rule_name;
  return result;
}

CompareOptions make_options_for_rule(const std::string& rule_name) {
  CompareOptions options;
  options.methods = {make_method_for_rule(rule_name)};
  options.trial_count = 3;
  return options;
}

Dataset make_indexed_dataset(std::size_t row_count) {
  Dataset data;
  for (std::size_t i = 0; i < row_count; ++i) {
    data.items.emplace_back().numbers = {static_cast<double>(i)};
    data.labels.emplace_back(data.items.back().numbers);
  }
  return data;
}

TEST(Compare, ResultIsIndependentOfThreadCount) {
  const Study study = make_treatment_study(120, 30);
  CompareOptions options = make_options_for_rule("iwal");
  options.thread_count = 1;
  const std::string single_thread_json = format_comparison_json(compare(study, options));
  options.thread_count = 3;
  EXPECT_EQ(format_comparison_json(compare(study, options)), single_thread_json);
}

TEST(Compare, BaselineMatchesRandomRuleAndContinuesBeyondBudget) {
  const Comparison result = compare(make_treatment_study(200, 30), make_options_for_rule("random"));
  const LearningCurve& curve = result.method_curves.at(0);
  EXPECT_EQ(result.budget, 20);
  EXPECT_EQ(curve.final_score.label_count, 20);
  EXPECT_EQ(curve.final_score.trial_losses, result.baseline_curve.final_score.trial_losses);
  EXPECT_FALSE(curve.label_saving.value_or(LabelSaving{}).baseline_label_count);
  EXPECT_EQ(result.baseline_curve.scores.back().label_count, 160);
  EXPECT_LT(result.baseline_curve.scores.back().loss.mean, result.initial_loss.mean);
}

TEST(Compare, CheckpointEvaluationDoesNotAffectTheRun) {
  const Study study = make_treatment_study(200, 50);
  const Trial trial = study.make_trial(3);
  const Settings settings = make_method_for_rule("iwal").settings;
  const auto multi_checkpoint_run =
      run_trial(study, trial, settings, std::vector<std::uint64_t>{1, 2, 3, 5, 8, 13, 20});
  const auto single_checkpoint_run = run_trial(study, trial, settings, std::vector<std::uint64_t>{20});
  EXPECT_EQ(multi_checkpoint_run.label_count, single_checkpoint_run.label_count);
  EXPECT_EQ(multi_checkpoint_run.final_loss, single_checkpoint_run.final_loss);
}

TEST(Compare, OmitsScoreForUnreachedCheckpoint) {
  Study study = make_treatment_study(100, 20);
  study.make_trial = [make_full_trial = study.make_trial](std::uint64_t seed) {
    Trial trial = make_full_trial(seed);
    if (seed != 0) trial.training_set.items.resize(30);
    return trial;
  };
  CompareOptions options = make_options_for_rule("always");
  options.budget = LabelCount{40};
  const LearningCurve curve = compare(study, options).method_curves.at(0);
  EXPECT_EQ(curve.unreached_checkpoints, std::vector<std::uint64_t>{40});
  EXPECT_EQ(curve.scores.back().label_count, 30);
}

TEST(Compare, RejectsZeroBudgetAndSingleTrial) {
  CompareOptions options = make_options_for_rule("random");
  EXPECT_THROW(compare(make_treatment_study(3, 5), options), InputError);
  options.trial_count = 1;
  EXPECT_THROW(compare(make_treatment_study(100, 5), options), InputError);
}

TEST(Splits, PartitionRowsAndPreserveItemLabelPairs) {
  const Trial trial = make_shuffled_splits(make_indexed_dataset(100), 0.25)(7);
  EXPECT_EQ(trial.test_set.size(), 25);
  EXPECT_EQ(trial.training_set.size(), 75);
  std::set<Vector> distinct_rows;
  for (const Dataset* subset : {&trial.training_set, &trial.test_set}) {
    for (std::size_t i = 0; i < subset->size(); ++i) {
      EXPECT_EQ(subset->labels[i], Label(subset->items[i].numbers));
      distinct_rows.insert(subset->items[i].numbers);
    }
  }
  EXPECT_EQ(distinct_rows.size(), 100);
}

TEST(Splits, LimitTestSetSizeAndRejectInvalidSizes) {
  EXPECT_EQ(make_shuffled_splits(make_indexed_dataset(8000), 0.5)(0).test_set.size(), 3000);
  EXPECT_THROW(make_shuffled_splits(make_indexed_dataset(12), 0.25), InputError);
  EXPECT_THROW(make_shuffled_splits(make_indexed_dataset(100), 1), InputError);
}

}  // namespace
}  // namespace askwhen
