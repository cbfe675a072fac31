#include <cmath>

#include "math/linear_algebra.h"
#include "problem/assertions.h"

namespace askwhen {
namespace {

Matrix make_diagonal_matrix(const Vector& values) {
  Matrix matrix(values.size(), values.size());
  for (std::size_t j = 0; j < values.size(); ++j) matrix(j, j) = values[j];
  return matrix;
}

/// Returns FᵀF for a random matrix F with `rank` rows. Integer rows produce duplicate and zero-variance assets.
Matrix make_random_gram_matrix(Random& random, std::size_t dimension, std::size_t rank) {
  Matrix matrix(dimension, dimension);
  for (std::size_t k = 0; k < rank; ++k) {
    const Vector row = draw_random_costs(random, dimension);
    add_outer_product(matrix, 1, row, row);
  }
  return matrix;
}

Vector multiply_matrix_vector(const Matrix& matrix, const Vector& vector) {
  Vector product;
  multiply_row_by_matrix(vector, matrix, product);
  return product;
}

void expect_spo_plus_bounds_regret(const Problem& problem, const Vector& costs, Random& random) {
  const Vector predicted_costs = draw_random_costs(random, costs.size());
  Vector subgradient(costs.size());
  const double actual_regret = problem.get_sign() * (compute_dot_product(costs, problem.solve(predicted_costs)) -
                                                     compute_dot_product(costs, problem.solve(costs)));
  EXPECT_GE(actual_regret, -1e-8);
  EXPECT_GE(compute_spo_plus_loss(problem, predicted_costs, costs, subgradient), actual_regret - 1e-8);
}

TEST(Ball, DefaultsToUnitBallAtAnyCostScale) {
  for (const double scale : {1e-200, 1.0, 1e200}) {
    EXPECT_THAT(problems::ball(2)->solve(Vector{3 * scale, -4 * scale}),
                testing::Pointwise(testing::DoubleNear(1e-15), Vector{-0.6, 0.8}));
  }
  EXPECT_EQ(problems::ball(2, {.centre = {1, 2}})->solve(Vector{0, 0}), (Vector{1, 2}));
}

TEST(Ball, MatchesGridSearchOverBoundary) {
  Random random(1);
  Matrix shape = make_diagonal_matrix({4, 10});  // `shape` is LLᵀ, where L has the rows (2, 0) and (1, 3).
  shape(0, 1) = shape(1, 0) = 2;
  for (int trial = 0; trial < 30; ++trial) {
    const auto problem = problems::ball(2, {0.5, {1, -2}, shape}, trial % 2 == 0 ? Sense::min : Sense::max);
    const Vector costs = draw_random_costs(random, 2);
    double min_cost = std::numeric_limits<double>::infinity();
    for (int i = 0; i < 6284; ++i) {
      const double circle_x = 0.5 * std::cos(i / 1000.0);
      const double circle_y = 0.5 * std::sin(i / 1000.0);
      min_cost = std::min(
          min_cost, problem->get_sign() * (costs[0] * (1 + 2 * circle_x) + costs[1] * (circle_x + 3 * circle_y - 2)));
    }
    EXPECT_NEAR(problem->get_sign() * compute_dot_product(costs, problem->solve(costs)), min_cost, 1e-5);
    expect_spo_plus_bounds_regret(*problem, costs, random);
  }
}

/// For every multiplier m >= 0, min_j (c + 2mΣw)_j − m(wᵀΣw + max_variance) is a lower bound on the optimal cost. The
/// bound is concave in m, so ternary search maximizes it. `marginal_risks` is Σw, and `offset` is wᵀΣw + max_variance.
double compute_dual_bound(const Vector& costs, const Vector& marginal_risks, double offset) {
  const auto evaluate_dual = [&](double multiplier) {
    Vector gradient = costs;
    add_scaled(gradient, 2 * multiplier, marginal_risks);
    return std::ranges::min(gradient) - multiplier * offset;
  };
  double min_multiplier = 0;
  double max_multiplier = 1e6;
  for (int i = 0; i < 110; ++i) {
    const double interval_third = (max_multiplier - min_multiplier) / 3;
    if (evaluate_dual(min_multiplier + interval_third) < evaluate_dual(max_multiplier - interval_third)) {
      min_multiplier += interval_third;
    } else {
      max_multiplier -= interval_third;
    }
  }
  return evaluate_dual(min_multiplier);
}

TEST(Portfolio, AttainsDualBoundIncludingSingularCovariances) {
  Random random(2);
  for (int trial = 0; trial < 600; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t asset_count = 1 + random.draw_index(14);
    const Matrix covariance = make_random_gram_matrix(random, asset_count, random.draw_index(2 * asset_count));
    const Vector uniform_weights(asset_count, 1 / static_cast<double>(asset_count));
    const double max_variance =
        compute_dot_product(uniform_weights, multiply_matrix_vector(covariance, uniform_weights)) *
            random.draw_uniform(1, 3) +
        1e-3;
    const auto problem =
        problems::portfolio(asset_count, covariance, max_variance, trial % 2 == 0 ? Sense::min : Sense::max);
    Vector costs = draw_random_costs(random, asset_count);
    expect_spo_plus_bounds_regret(*problem, costs, random);
    const Vector weights = problem->solve(costs);
    const Vector marginal_risks = multiply_matrix_vector(covariance, weights);
    EXPECT_GE(std::ranges::min(weights), 0);
    EXPECT_NEAR(compute_dot_product(weights, Vector(asset_count, 1)), 1, 1e-9);
    EXPECT_LE(compute_dot_product(weights, marginal_risks), max_variance + 1e-8);
    for (double& cost : costs) cost *= problem->get_sign();
    EXPECT_NEAR(compute_dot_product(costs, weights),
                compute_dual_bound(costs, marginal_risks, compute_dot_product(weights, marginal_risks) + max_variance),
                1e-6);
  }
}

TEST(Portfolio, AcceptsMaxVarianceEqualToMinimumVariance) {
  EXPECT_THAT(problems::portfolio(2, make_diagonal_matrix({1, 1}), 0.5)->solve(Vector{1, 0}),
              testing::Each(testing::DoubleNear(0.5, 1e-5)));
  EXPECT_EQ(problems::portfolio(2, make_diagonal_matrix({1, 1}), 1)->solve(Vector{1, 2}), (Vector{0, 1}));
}

TEST(SmoothProblems, RejectInvalidParameters) {
  Matrix asymmetric_matrix = make_diagonal_matrix({1, 1});
  asymmetric_matrix(0, 1) = 0.5;
  EXPECT_THAT([] { problems::ball(2, {.radius = 0}); }, throws_input_error("problem.radius"));
  EXPECT_THAT([] { problems::ball(2, {.centre = {1}}); }, throws_input_error("problem.centre"));
  EXPECT_THAT([&] { problems::ball(2, {.shape = asymmetric_matrix}); }, throws_input_error("must be symmetric"));
  EXPECT_THAT([] { problems::ball(2, {.shape = make_diagonal_matrix({1, 0})}); },
              throws_input_error("positive definite"));
  EXPECT_THAT([&] { problems::portfolio(3, asymmetric_matrix, 1); }, throws_input_error("is 2 by 2"));
  EXPECT_THAT([] { problems::portfolio(2, make_diagonal_matrix({1, -0.1}), 1); },
              throws_input_error("positive semidefinite"));
  EXPECT_THAT([] { problems::portfolio(2, make_diagonal_matrix({1, 1}), 0.4); },
              throws_input_error("the minimum variance is 0.5"));
}

}  // namespace
}  // namespace askwhen
