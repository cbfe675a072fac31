#include "model/auto/warp.h"

#include <gtest/gtest.h>

#include <cmath>

namespace askwhen {
namespace {

std::vector<Warp> make_candidate_warps(const Vector& labels) {
  Matrix matrix;
  matrix.append_row(labels);
  return Warp::make_candidates(matrix);
}

TEST(Warp, NonlinearWarpsRequireNonconstantLabelsOfOneSign) {
  EXPECT_EQ(make_candidate_warps({-1, 2}).size(), 1U);
  EXPECT_EQ(make_candidate_warps({3, 3}).size(), 1U);
  EXPECT_FALSE(make_candidate_warps({0, 3}).back().is_in_domain(Vector{1, -1}));
  EXPECT_TRUE(make_candidate_warps({0, 3}).back().is_in_domain(Vector{0, 1e9}));
}

TEST(Warp, InverseRoundTripsAndDerivativeMatchesFiniteDifference) {
  for (const double scale : {1.0, -1e-12, 1e90}) {
    const std::vector<Warp> warps = make_candidate_warps({0, scale, 3 * scale, 20 * scale});
    ASSERT_EQ(warps.size(), Warp::kind_count);
    for (const Warp& warp : warps) {
      for (const double magnitude : {0.01, 1.0, 15.0}) {
        EXPECT_NEAR(warp.compute_label_mean(warp.transform_label(magnitude * scale), 0) / scale, magnitude, 1e-9);
        const double central_difference =
            warp.transform_label((magnitude + 1e-6) * scale) - warp.transform_label((magnitude - 1e-6) * scale);
        EXPECT_NEAR(warp.compute_inverse_derivative(magnitude * scale) * std::abs(central_difference / (2e-6 * scale)),
                    1, 1e-6);
      }
    }
  }
}

TEST(Warp, MeanMatchesNumericalIntegrationAndIsFinite) {
  for (const Warp& warp : make_candidate_warps({1, 2, 50})) {
    const double warped_mean = warp.transform_label(8);
    double weighted_sum = 0;
    double weight_sum = 0;
    for (int grid_index = -50; grid_index <= 50; ++grid_index) {
      const double z_score = grid_index / 10.0;
      weighted_sum += std::exp(-z_score * z_score / 2) * warp.compute_label_mean(warped_mean + 0.3 * z_score, 0);
      weight_sum += std::exp(-z_score * z_score / 2);
    }
    EXPECT_NEAR(warp.compute_label_mean(warped_mean, 0.3), weighted_sum / weight_sum, 0.02);
    EXPECT_TRUE(std::isfinite(warp.compute_label_mean(1e6, 1)));
    EXPECT_GT(warp.compute_label_mean(1e6, 1), warp.compute_label_mean(1e5, 1));
  }
}

}  // namespace
}  // namespace askwhen
