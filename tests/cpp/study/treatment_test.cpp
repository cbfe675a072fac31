#include "askwhen/treatment.h"

#include <gtest/gtest.h>

#include <set>

#include "askwhen/error.h"
#include "math/random.h"

namespace askwhen {
namespace {

TEST(Treatment, HasSevenPlansThatSatisfyTheConstraints) {
  const Study study = make_treatment_study(1, 1);
  Random random(1);
  std::set<Vector> plans;
  for (int i = 0; i < 300; ++i) {
    Vector costs(9);
    for (double& cost : costs) cost = random.draw_normal();
    plans.insert(study.problem->solve(costs));
  }
  EXPECT_EQ(plans.size(), 7);
  for (const Vector& plan : plans) {
    EXPECT_GT(plan[4] + 2 * plan[5], plan[1] + 2 * plan[2]);
    EXPECT_LE(plan[2] + plan[5] + plan[8], 1);
  }
}

TEST(Treatment, TrainingCostsEqualTestCostsPlusNoise) {
  const Trial trial = make_treatment_study(300, 300).make_trial(4);
  std::set<double> feature_values;
  std::set<double> noise_values;
  for (std::size_t i = 0; i < trial.training_set.size(); ++i) {
    const Vector& features = trial.training_set.items[i].numbers;
    feature_values.insert(features.begin(), features.end());
    for (std::size_t j = 0; j < trial.test_set.size(); ++j) {
      if (features != trial.test_set.items[j].numbers) continue;
      noise_values.insert(std::get<Vector>(trial.training_set.labels[i])[0] -
                          std::get<Vector>(trial.test_set.labels[j])[0]);
    }
  }
  EXPECT_EQ(feature_values, (std::set<double>{-2, -1, 0, 1, 2}));
  EXPECT_EQ(noise_values, (std::set<double>{-1, 0, 1}));
}

TEST(Treatment, SeedDeterminesTheTrial) {
  const Study study = make_treatment_study(20, 5);
  EXPECT_EQ(study.make_trial(1).training_set.labels, study.make_trial(1).training_set.labels);
  EXPECT_NE(study.make_trial(1).training_set.labels, study.make_trial(2).training_set.labels);
}

TEST(Treatment, ImputesUnmeasuredCostsFromDoseRatios) {
  const Vector plan{1, 0, 0, 0, 0, 1, 0, 1, 0};
  EXPECT_EQ(measure_plan(plan, Vector{1, 2, 3, 4, 5, 6, 7, 8, 9}), (Vector{1, 6, 8}));
  EXPECT_EQ(complete_label(plan, Vector{2, -15, 2}), (Vector{2, 8, 10, -3, -12, -15, 0.5, 2, 2.5}));
}

TEST(Treatment, EveryPlanRecoversTheCompleteLabelGivenDoseRatios) {
  const Study study = make_dose_ratio_study(20, 1);
  const Matrix& plans = *study.problem->get_vertices();
  const Trial trial = study.make_trial(3);
  for (const Label& label : trial.training_set.labels) {
    const auto& costs = std::get<Vector>(label);
    for (std::size_t i = 0; i < plans.get_row_count(); ++i) {
      EXPECT_EQ(complete_label(plans.get_row(i), measure_plan(plans.get_row(i), costs)), costs);
    }
  }
}

TEST(Treatment, RejectsInvalidPlansAndCostCounts) {
  const Vector plan{1, 0, 0, 0, 1, 0, 1, 0, 0};
  EXPECT_THROW(complete_label(Vector{1, 1, 0, 0, 1, 0, 1, 0, 0}, Vector(3)), InputError);
  EXPECT_THROW(complete_label(Vector{1, 0, 0}, Vector(3)), InputError);
  EXPECT_THROW(complete_label(plan, Vector(2)), InputError);
  EXPECT_THROW(measure_plan(plan, Vector(3)), InputError);
}

}  // namespace
}  // namespace askwhen
