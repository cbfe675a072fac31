#include <cmath>
#include <numeric>

#include "problem/assertions.h"

namespace askwhen {
namespace {

TEST(Choose, MatchesBruteForce) {
  for (const Sense sense : {Sense::min, Sense::max}) {
    for (std::size_t selection_count = 1; selection_count <= 5; ++selection_count) {
      const auto subsets = enumerate_grid_points(5, 2, [&](const Vector& point) {
        return std::accumulate(point.begin(), point.end(), 0.0) == static_cast<double>(selection_count);
      });
      expect_matches_brute_force(*problems::choose(selection_count, sense), subsets, 50);
    }
  }
}

TEST(Choose, BreaksTiesByLowestColumnIndex) {
  EXPECT_EQ(problems::choose()->solve(Vector{1, 0, -0.0}), (Vector{0, 1, 0}));
  EXPECT_EQ(problems::choose(2, Sense::max)->solve(Vector{0, 1, 1, 2}), (Vector{0, 1, 0, 1}));
}

TEST(Choose, RejectsInvalidCountsAndCosts) {
  EXPECT_THAT([] { problems::choose(0); }, throws_input_error("at least 1"));
  EXPECT_THAT([] { problems::choose(3)->solve(Vector{1, 2}); }, throws_input_error("3 of 2"));
  EXPECT_THAT([] { problems::choose()->solve(Vector{1, std::nan("")}); }, throws_input_error("cost 2 is nan"));
  EXPECT_THAT([] { compute_regret(*problems::choose(), Vector{1}, Vector{1, 2}); }, throws_input_error("expected 2"));
}

TEST(Classification, AcceptsAnyNumberOfClasses) {
  const auto problem = problems::classification();
  EXPECT_EQ(problem->solve(Vector{}), Vector{});
  EXPECT_EQ(problem->solve(Vector{0.2, 0.4, 0.4}), (Vector{0, 1, 0}));
  EXPECT_EQ(problem->compute_loss(Vector{1}, Vector{}), 1);
  EXPECT_EQ(problem->compute_loss(Vector{0, 0, 1}, Vector{0, 1}), 1);
  EXPECT_EQ(problem->compute_loss(Vector{0, 1, 0}, Vector{0, 1}), 0);
  EXPECT_EQ(compute_regret(*problem, Vector{0.7, 0.3}, Vector{0, 1}), 1);
}

TEST(Regression, SumsSquaredErrors) {
  const auto problem = problems::regression();
  Matrix predictions;
  predictions.append_row(Vector{1, -2});
  predictions.append_row(Vector{3, 4});
  EXPECT_EQ(problem->solve(predictions), predictions);
  EXPECT_EQ(compute_regret(*problem, predictions.get_row(0), predictions.get_row(1)), 40);
  Vector subgradient(2);
  EXPECT_THAT([&] { compute_spo_plus_loss(*problem, predictions.get_row(0), predictions.get_row(1), subgradient); },
              throws_input_error("squared"));
}

}  // namespace
}  // namespace askwhen
