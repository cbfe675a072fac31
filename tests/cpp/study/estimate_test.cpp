#include "study/estimate.h"

#include <gtest/gtest.h>

#include "study/student_t.h"

namespace askwhen {
namespace {

TEST(Estimate, TCriticalValuesMatchPublishedTables) {
  EXPECT_NEAR(compute_t_critical_value(0.95, 1), 12.7062, 1e-4);
  EXPECT_NEAR(compute_t_critical_value(0.95, 2), 4.3027, 1e-4);
  EXPECT_NEAR(compute_t_critical_value(0.95, 9), 2.2622, 1e-4);
  EXPECT_NEAR(compute_t_critical_value(0.90, 24), 1.7109, 1e-4);
  EXPECT_NEAR(compute_t_critical_value(0.99, 1000), 2.5808, 1e-4);
}

TEST(Estimate, MarginIsTheQuantileTimesTheStandardError) {
  const Estimate result = estimate_sample_mean(Vector{1, 2, 3, 4, 5}, 0.95);
  EXPECT_DOUBLE_EQ(result.mean, 3);
  EXPECT_NEAR(result.margin, 1.9632, 1e-4);
  EXPECT_NEAR(estimate_sample_mean(Vector{1e180, 3e180}, 0.5).margin / 1e180, 1, 1e-9);
}

}  // namespace
}  // namespace askwhen
