#include <gtest/gtest.h>

#include "model/auto/gaussian_process.h"
#include "streams.h"

namespace askwhen {
namespace {

Point make_scalar_point(double x) { return {{static_cast<float>(x)}, {static_cast<float>(x)}, {}}; }

/// Returns a projected process with 64 evenly spaced basis points in [−1, 1].
GaussianProcess make_projected_process() {
  Kernel kernel;
  kernel.matern_variance = 2;
  kernel.linear_weights = kernel.laplacian_inverse_lengthscales = {1};
  kernel.inverse_squared_lengthscales = {9};
  std::vector<Point> basis(64);
  for (int i = 0; i < 64; ++i) basis[i] = make_scalar_point(i / 31.5 - 1);
  GaussianProcess process;
  process.start_projection(kernel, basis, 1);
  return process;
}

void add_sinusoid_labels(GaussianProcess& process, int label_count, Random& random) {
  for (int i = 0; i < label_count; ++i) {
    const double x = 2 * random.draw_uniform() - 1;
    process.add_label(make_scalar_point(x), Vector{std::sin(4 * x) + random.draw_normal()}, 1);
  }
}

Vector compute_posterior_mean(const GaussianProcess& process, double x) {
  std::vector<float> kernel_row;
  process.compute_kernel_row(make_scalar_point(x), kernel_row);
  Vector mean;
  process.compute_mean(kernel_row, mean);
  return mean;
}

TEST(GaussianProcess, RejectsLabelWhenRoundingErrorExceedsNoise) {
  Kernel kernel;
  kernel.matern_variance = 1e8;
  kernel.linear_weights = kernel.laplacian_inverse_lengthscales = kernel.inverse_squared_lengthscales = {1};
  GaussianProcess process;
  ASSERT_TRUE(process.fit_exact(kernel, {make_scalar_point(0)}, Matrix(1, 1), Vector{1}));
  Random random(4);
  int accepted_count = 0;
  while (accepted_count < 400 &&
         process.add_label(make_scalar_point(8 + random.draw_uniform()), Vector{random.draw_normal()}, 1)) {
    ++accepted_count;
  }
  EXPECT_LT(accepted_count, 400);
  EXPECT_TRUE(std::isfinite(compute_posterior_mean(process, 8.5)[0]));
}

TEST(ProjectedProcess, ErrorDecreasesWhenLabelCountExceedsBasisSize) {
  GaussianProcess process = make_projected_process();
  Random random(1);
  double previous_error = 1;
  for (const int label_count : {200, 2000, 20'000}) {
    add_sinusoid_labels(process, label_count, random);
    process.flush_labels();
    double mean_squared_error = 0;
    for (int i = -50; i < 50; ++i) {
      mean_squared_error += std::pow(compute_posterior_mean(process, i / 50.0)[0] - std::sin(i / 12.5), 2) / 100;
    }
    EXPECT_LT(mean_squared_error, previous_error / 2);
    previous_error = mean_squared_error;
  }
  EXPECT_LT(previous_error, 0.003);
  EXPECT_EQ(process.get_basis().size(), 64U);
}

TEST(ProjectedProcess, AcceptsNewOutputColumn) {
  GaussianProcess process = make_projected_process();
  Random random(2);
  add_sinusoid_labels(process, 300, random);
  for (int i = 0; i < 300; ++i) process.add_label(make_scalar_point(0.5), Vector{0, 1}, 1);
  process.flush_labels();
  EXPECT_GT(compute_posterior_mean(process, 0.5).at(1), 0.8);
  EXPECT_NEAR(compute_posterior_mean(process, -0.5).at(1), 0, 0.1);
}

TEST(ProjectedProcess, PredictsIdenticallyAfterSerialization) {
  GaussianProcess process = make_projected_process();
  Random random(3);
  add_sinusoid_labels(process, 300, random);
  Snapshot snapshot;
  Archive::make_writer(snapshot)("process", process);
  GaussianProcess loaded_process;
  Archive::make_reader(snapshot)("process", loaded_process);
  process.flush_labels();
  loaded_process.flush_labels();
  EXPECT_EQ(compute_posterior_mean(loaded_process, 0.3), compute_posterior_mean(process, 0.3));
}

}  // namespace
}  // namespace askwhen
