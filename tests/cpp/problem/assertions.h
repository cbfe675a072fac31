#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <limits>
#include <string>

#include "askwhen/error.h"
#include "askwhen/problem.h"
#include "math/random.h"

namespace askwhen {

/// Matches a callable that throws an InputError whose message contains `substring`.
inline auto throws_input_error(const std::string& substring) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(substring));
}

/// With equal probability, returns standard normal costs or costs in {-1, 0, 1}, which contain many ties and zeros.
inline Vector draw_random_costs(Random& random, std::size_t column_count) {
  const bool is_integer = random.draw_index(2) == 0;
  Vector costs(column_count);
  for (double& cost : costs) cost = is_integer ? static_cast<double>(random.draw_index(3)) - 1 : random.draw_normal();
  return costs;
}

/// Compares the solution, the regret and the SPO+ loss with a scan of `feasible_points`, which must include every
/// vertex.
inline void expect_matches_brute_force(const Problem& problem, const std::vector<Vector>& feasible_points,
                                       int trial_count) {
  const VectorView auxiliary_coefficients = problem.get_auxiliary_coefficients();
  const std::size_t column_count = feasible_points.front().size() - auxiliary_coefficients.size();
  const auto compute_cost = [&](const Vector& costs, const Vector& point) {
    double sum = 0;
    for (std::size_t j = 0; j < point.size(); ++j) {
      sum += point[j] * (j < column_count ? costs[j] : auxiliary_coefficients[j - column_count]);
    }
    return problem.get_sign() * sum;
  };
  Random random(1);
  for (int trial = 0; trial < trial_count; ++trial) {
    const Vector costs = draw_random_costs(random, column_count);
    const Vector predicted_costs = draw_random_costs(random, column_count);
    const Vector solution = problem.solve(costs);
    EXPECT_THAT(feasible_points, testing::Contains(testing::Pointwise(testing::DoubleNear(1e-9), solution)));
    double min_cost = std::numeric_limits<double>::infinity();
    double max_spo_term = -min_cost;
    for (const Vector& point : feasible_points) {
      min_cost = std::min(min_cost, compute_cost(costs, point));
      max_spo_term = std::max(max_spo_term, compute_cost(costs, point) - 2 * compute_cost(predicted_costs, point));
    }
    EXPECT_NEAR(compute_cost(costs, solution), min_cost, 1e-9);

    const double actual_regret = compute_regret(problem, predicted_costs, costs);
    EXPECT_NEAR(actual_regret, compute_cost(costs, problem.solve(predicted_costs)) - min_cost, 1e-9);
    EXPECT_GE(actual_regret, 0);
    Vector subgradient(column_count);
    const double spo_plus_loss = compute_spo_plus_loss(problem, predicted_costs, costs, subgradient);
    EXPECT_NEAR(spo_plus_loss, max_spo_term + 2 * compute_cost(predicted_costs, solution) - min_cost, 1e-9);
    EXPECT_GE(spo_plus_loss, actual_regret - 1e-9);

    const Vector second_prediction = draw_random_costs(random, column_count);
    double linear_lower_bound = spo_plus_loss;
    for (std::size_t j = 0; j < column_count; ++j) {
      linear_lower_bound += subgradient[j] * (second_prediction[j] - predicted_costs[j]);
    }
    EXPECT_GE(compute_spo_plus_loss(problem, second_prediction, costs, subgradient), linear_lower_bound - 1e-9);
  }
}

/// Returns the points of {0, ..., radix − 1}^dimension that satisfy `predicate`.
template <class Predicate>
std::vector<Vector> enumerate_grid_points(std::size_t dimension, std::size_t radix, Predicate predicate) {
  std::vector<Vector> points;
  for (std::size_t point_index = 0;; ++point_index) {
    Vector point(dimension);
    std::size_t quotient = point_index;
    for (double& value : point) {
      value = static_cast<double>(quotient % radix);
      quotient /= radix;
    }
    if (quotient > 0) return points;
    if (predicate(point)) points.push_back(point);
  }
}

}  // namespace askwhen
