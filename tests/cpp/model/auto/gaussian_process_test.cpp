#include "model/auto/gaussian_process.h"

#include <gtest/gtest.h>

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "model/auto/points.h"
#include "streams.h"

namespace askwhen {
namespace {

using DenseMatrix = Eigen::MatrixXd;

DenseMatrix solve_dense_system(const DenseMatrix& matrix, const DenseMatrix& right_hand_side) {
  return matrix.llt().solve(right_hand_side);
}

class GaussianProcessPosterior : public ::testing::Test {
 protected:
  static constexpr std::size_t point_count = 40;

  GaussianProcessPosterior() {
    for (double& noise_variance : noise_variances) noise_variance = random.draw_uniform(1, 3);
    dense_noise.diagonal() = Eigen::Map<const Eigen::VectorXd>(noise_variances.data(), point_count);
  }

  DenseMatrix compute_reference_covariance(std::span<const Point> row_points,
                                           std::span<const Point> column_points) const {
    DenseMatrix result(row_points.size(), column_points.size());
    for (int i = 0; i < result.rows(); ++i) {
      for (int j = 0; j < result.cols(); ++j) {
        result(i, j) = testing::evaluate_reference_kernel(kernel, row_points[i], column_points[j]);
      }
    }
    return result;
  }

  /// Checks the posterior mean and variance at each of `query_points`, and its covariance with the first query point.
  void expect_posterior(const DenseMatrix& expected_means, const DenseMatrix& expected_covariance,
                        double tolerance) const {
    std::vector<float> kernel_row;
    std::vector<float> whitened_row;
    std::vector<float> first_whitened_row;
    Vector mean;
    for (int i = 0; i < expected_means.rows(); ++i) {
      process.compute_kernel_row(query_points[i], kernel_row);
      process.compute_mean(kernel_row, mean);
      for (int k = 0; k < 2; ++k) EXPECT_NEAR(mean[k], expected_means(i, k), tolerance);
      EXPECT_NEAR(process.compute_variance(query_points[i], kernel_row, whitened_row), expected_covariance(i, i),
                  tolerance);
      if (i == 0) first_whitened_row = whitened_row;
      const double dot_product = compute_dot_product(first_whitened_row, whitened_row);
      EXPECT_NEAR(process.is_projected()
                      ? dot_product
                      : testing::evaluate_reference_kernel(kernel, query_points[0], query_points[i]) - dot_product,
                  expected_covariance(0, i), tolerance);
    }
  }

  Random random{1};
  Kernel kernel = testing::make_test_kernel();
  std::vector<Point> points = testing::make_random_points(point_count, random);
  std::vector<Point> query_points = testing::make_random_points(5, random);
  Matrix targets = testing::make_normal_matrix(point_count, 2, random);
  DenseMatrix dense_targets = Eigen::Map<const DenseMatrix>(targets.get_elements().data(), 2, point_count).transpose();
  Vector noise_variances = Vector(point_count);
  DenseMatrix dense_noise = DenseMatrix::Zero(point_count, point_count);
  GaussianProcess process;
};

TEST_F(GaussianProcessPosterior, BatchAndIncrementalFitsMatchDenseSolve) {
  const DenseMatrix cross_covariance = compute_reference_covariance(points, query_points);
  const DenseMatrix smoother_weights =
      solve_dense_system(compute_reference_covariance(points, points) + dense_noise, cross_covariance).transpose();
  for (const std::size_t initial_count : {point_count, point_count / 2, std::size_t{1}}) {
    Matrix initial_targets = targets;
    initial_targets.resize(initial_count, 2);
    ASSERT_TRUE(process.fit_exact(kernel, {points.data(), points.data() + initial_count}, initial_targets,
                                  VectorView(noise_variances).first(initial_count)));
    for (std::size_t i = initial_count; i < point_count; ++i) {
      process.add_label(points[i], targets.get_row(i), noise_variances[i]);
    }
    expect_posterior(smoother_weights * dense_targets,
                     compute_reference_covariance(query_points, query_points) - smoother_weights * cross_covariance,
                     1e-3);
  }
}

TEST_F(GaussianProcessPosterior, LeaveOneOutMatchesRefitWithoutLabel) {
  const GaussianProcess::LeaveOneOutResult leave_one_out =
      process.fit_exact(kernel, points, targets, noise_variances).value();
  const DenseMatrix full_covariance = compute_reference_covariance(points, points) + dense_noise;
  for (const int i : {0, 17, 39}) {
    DenseMatrix masked_covariance = full_covariance;
    masked_covariance(i, i) = 1e14;  // This noise variance removes the influence of label i.
    const DenseMatrix smoother_weights = solve_dense_system(masked_covariance, full_covariance.col(i)).transpose();
    EXPECT_NEAR(leave_one_out.means(i, 1), (smoother_weights * dense_targets)(0, 1), 1e-4);
    EXPECT_NEAR(leave_one_out.variances[i], full_covariance(i, i) - (smoother_weights * full_covariance.col(i))(0, 0),
                1e-4);
  }
  EXPECT_NEAR(leave_one_out.quadratic_forms[1],
              dense_targets.col(1).dot(solve_dense_system(full_covariance, dense_targets).col(1)), 1e-3);
}

TEST_F(GaussianProcessPosterior, ProjectedProcessMatchesLowRankKernel) {
  const std::span<const Point> basis = std::span(points).first(12);
  process.start_projection(kernel, {basis.begin(), basis.end()}, 2);
  for (std::size_t i = 0; i < point_count; ++i) process.add_label(points[i], targets.get_row(i), noise_variances[i]);
  process.flush_labels();
  const auto compute_low_rank_covariance = [&](std::span<const Point> row_points,
                                               std::span<const Point> column_points) -> DenseMatrix {
    return compute_reference_covariance(row_points, basis) *
           solve_dense_system(compute_reference_covariance(basis, basis),
                              compute_reference_covariance(basis, column_points));
  };
  const DenseMatrix cross_covariance = compute_low_rank_covariance(points, query_points);
  const DenseMatrix smoother_weights =
      solve_dense_system(compute_low_rank_covariance(points, points) + dense_noise, cross_covariance).transpose();
  // The tolerance accounts for the jitter on the diagonal of the basis covariance.
  expect_posterior(smoother_weights * dense_targets,
                   compute_low_rank_covariance(query_points, query_points) - smoother_weights * cross_covariance, 0.02);
}

}  // namespace
}  // namespace askwhen
