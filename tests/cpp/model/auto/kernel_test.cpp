#include <gtest/gtest.h>

#include "model/auto/kernel_tuner.h"
#include "model/auto/points.h"

namespace askwhen {
namespace {

TEST(Kernel, MatchesReferenceImplementation) {
  Random random(1);
  const std::vector<Point> points = testing::make_random_points(70, random);
  Kernel full_metric_kernel = testing::make_test_kernel();
  full_metric_kernel.metric = {3, 3, 0.2F};
  for (std::size_t j = 0; j < 3; ++j)
    full_metric_kernel.metric(j, j) += full_metric_kernel.inverse_squared_lengthscales[j];
  for (const Kernel& kernel : {testing::make_test_kernel(), full_metric_kernel}) {
    KernelRowEvaluator row_evaluator;
    std::vector<float> kernel_row;
    for (const Point& point : points) {
      row_evaluator.append_point(kernel, point);
      row_evaluator.compute_row(kernel, point, kernel_row);
      for (std::size_t k = 0; k < row_evaluator.size(); ++k) {
        ASSERT_NEAR(kernel_row[k], testing::evaluate_reference_kernel(kernel, point, points[k]), 1e-4);
      }
      EXPECT_NEAR(kernel.compute_variance(point), testing::evaluate_reference_kernel(kernel, point, point), 1e-4);
    }
  }
}

/// Returns two noisy outputs that depend only on the first coordinate of `points`.
TuningTargets make_tuning_targets(const std::vector<Point>& points, Random& random) {
  TuningTargets tuning_targets;
  tuning_targets.effective_output_count = 2;
  tuning_targets.is_centered = false;
  for (const Point& point : points) {
    tuning_targets.targets.append_row(Vector{std::sin(2 * point.values[0]) + 0.1 * random.draw_normal(),
                                             point.values[0] + 0.1 * random.draw_normal()});
  }
  return tuning_targets;
}

TEST(KernelTuner, GradientMatchesFiniteDifferences) {
  for (const bool is_classification : {false, true}) {
    Random random(2);
    const std::vector<Point> points = testing::make_random_points(50, random);
    const TuningTargets tuning_targets = make_tuning_targets(points, random);
    KernelTuner tuner(points, {0, 2, 2}, 3, is_classification);
    Vector parameters(tuner.make_prior(tuning_targets).size());
    for (double& parameter : parameters) parameter = 0.3 * random.draw_normal();
    Vector gradient(parameters.size());
    Vector scratch_gradient(parameters.size());
    tuner.compute_negative_log_posterior(tuning_targets, parameters, gradient);
    for (std::size_t k = 0; k < parameters.size(); ++k) {
      constexpr double step_size = 0.02;  // A large step is required, because the kernel uses single precision.
      Vector upper_parameters = parameters;
      Vector lower_parameters = parameters;
      upper_parameters[k] += step_size;
      lower_parameters[k] -= step_size;
      const double finite_difference =
          (tuner.compute_negative_log_posterior(tuning_targets, upper_parameters, scratch_gradient) -
           tuner.compute_negative_log_posterior(tuning_targets, lower_parameters, scratch_gradient)) /
          (2 * step_size);
      EXPECT_NEAR(gradient[k], finite_difference, 0.03 + 0.005 * std::abs(finite_difference))
          << "parameter " << k << ", is_classification " << is_classification;
    }
  }
}

TEST(KernelTuner, IdentifiesRelevantInput) {
  Random random(3);
  const std::vector<Point> points = testing::make_random_points(60, random);
  const TuningTargets tuning_targets = make_tuning_targets(points, random);
  KernelTuner tuner(points, {0, 1, 2}, 3, false);
  Vector parameters;
  const Kernel kernel = tuner.tune_kernel(tuning_targets, parameters, 40);
  EXPECT_GT(kernel.inverse_squared_lengthscales[0],
            3 * std::max(kernel.inverse_squared_lengthscales[1], kernel.inverse_squared_lengthscales[2]));
}

}  // namespace
}  // namespace askwhen
