#include "math/lbfgs.h"

#include <gtest/gtest.h>

#include <cmath>

namespace askwhen {
namespace {

double evaluate_rosenbrock(VectorView coordinates, std::span<double> gradient) {
  const double residual = coordinates[1] - coordinates[0] * coordinates[0];
  gradient[0] = -400 * coordinates[0] * residual - 2 * (1 - coordinates[0]);
  gradient[1] = 200 * residual;
  return 100 * residual * residual + (1 - coordinates[0]) * (1 - coordinates[0]);
}

TEST(Lbfgs, MinimizesRosenbrockFunction) {
  Vector point{-1.2, 1};
  EXPECT_LT(minimize_lbfgs(evaluate_rosenbrock, point, 1000, 1e-12), 1e-8);
  EXPECT_NEAR(point[0], 1, 1e-3);
  EXPECT_NEAR(point[1], 1, 1e-3);
}

TEST(Lbfgs, RespectsEvaluationLimitAndRejectsInfeasiblePoints) {
  int evaluation_count = 0;
  const auto evaluate_constrained_objective = [&](VectorView coordinates, std::span<double> gradient) {
    ++evaluation_count;
    gradient[0] = -1;
    return coordinates[0] < 0.8 ? -coordinates[0] : HUGE_VAL;
  };
  Vector point{0};
  const double value = minimize_lbfgs(evaluate_constrained_objective, point, 10, 1e-9);
  EXPECT_LE(evaluation_count, 11);
  EXPECT_EQ(value, -point[0]);
  EXPECT_GT(point[0], 0.5);
  EXPECT_LT(point[0], 0.8);
}

}  // namespace
}  // namespace askwhen
