#include <gtest/gtest.h>

#include "askwhen/compare.h"
#include "report/report.h"

namespace askwhen {
namespace {

TEST(ComparisonJson, WritesMembersInOrderAndNullForMissingValues) {
  Comparison comparison;
  comparison.loss_name = "regret";
  comparison.training_row_count = 30;
  comparison.test_row_count = 10;
  comparison.budget = 3;
  comparison.trial_count = 2;
  comparison.confidence = 0.95;
  comparison.initial_loss = {4, 0.5};
  comparison.baseline_curve.name = "random";
  comparison.baseline_curve.final_score = {3, {2, 1}, {1.5, 2.5}};
  EXPECT_EQ(format_comparison_json(comparison),
            R"({"headline":"With 3 labels chosen at random, the regret was 2.00.","loss":"regret","training_rows":30,)"
            R"("held_out_rows":10,"budget":3,"trials":2,"confidence":0.95,"untaught":{"mean":4,"low":3.5,"high":4.5},)"
            R"("contenders":[],"baseline":{"name":"random",)"
            R"("end":{"labels":3,"loss":{"mean":2,"low":1,"high":3},"trials":[1.5,2.5]},"scores":[],"unreached":[],)"
            R"("expected_saving":null,"estimated_loss":null},"near_degeneracy":null})");
}

}  // namespace
}  // namespace askwhen
