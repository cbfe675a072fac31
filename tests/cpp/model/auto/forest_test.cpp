#include "model/auto/forest.h"

#include <gtest/gtest.h>

#include "model/auto/points.h"

namespace askwhen {
namespace {

double compute_forest_prediction(const Forest& forest, const Point& point) {
  Vector sum{1};
  forest.add_prediction(point.ranks, 0.5, sum);
  return 2 * (sum[0] - 1);
}

TEST(Forest, FitsStepFunctionAndPredictsWithinLabelRange) {
  Random random(1);
  const auto evaluate_step_function = [](const Point& point) { return point.ranks[1] > 0.2 ? 5.0 : 3.0; };
  const std::vector<Point> points = testing::make_random_points(150, random);
  Matrix targets;
  for (const Point& point : points) targets.append_row(Vector{evaluate_step_function(point)});
  Forest forest;
  forest.fit_trees(points, targets, targets, random);
  double mean_absolute_error = 0;
  for (const Point& point : testing::make_random_points(100, random)) {
    EXPECT_NEAR(compute_forest_prediction(forest, point), 4, 1 + 1e-9);
    mean_absolute_error += std::abs(compute_forest_prediction(forest, point) - evaluate_step_function(point)) / 100;
  }
  EXPECT_LT(mean_absolute_error, 0.25);
}

TEST(Forest, OutOfBagPredictionExcludesLabelOfSamePoint) {
  Random random(2);
  std::vector<Point> points = testing::make_random_points(30, random);
  for (const bool has_identical_points : {false, true}) {
    if (has_identical_points) points.assign(points.size(), Point(points[0]));
    Matrix targets(points.size(), 1);
    targets(7, 0) = 1;
    Forest forest;
    EXPECT_EQ(forest.fit_trees(points, targets, targets, random)(7, 0), 0);
    EXPECT_GE(compute_forest_prediction(forest, points[7]), has_identical_points ? 0 : 0.3);
  }
}

}  // namespace
}  // namespace askwhen
