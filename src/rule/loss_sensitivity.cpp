#include "rule/loss_sensitivity.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "math/vectors.h"
#include "problem/alternative_solutions.h"

namespace askwhen {
namespace {

/// Alternatives with a larger standardized objective gap are skipped, because their normal density is below 1e-31.
constexpr double max_z_score = 12;
/// Multiplies the objective gaps in the sensitivity, because later labels will resolve the larger gaps in any case.
constexpr double gap_inflation_factor = 2;
/// More antithetic pairs reduce the variance of the regret estimate, but each pair costs two solver calls.
constexpr int antithetic_pair_count = 2;
/// Scales the sampled cost perturbations. Larger perturbations change the solution more often, which reduces the
/// variance of the sensitivity estimate.
constexpr double perturbation_scale = 1.5;
/// Keeps the log ratio of two class probabilities finite.
constexpr double min_class_probability = 1e-12;

double compute_normal_density(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

/// Returns the standard deviation of the objective gap of `alternative` at a posterior variance of 1.
double compute_unit_gap_stddev(const AlternativeSolution& alternative, VectorView noise_stddev) {
  double gap_variance = 0;
  for (const auto& [column_index, delta] : alternative.deltas)
    gap_variance += std::pow(delta * noise_stddev[column_index], 2);
  return std::sqrt(gap_variance);
}

/// Returns the mean regret of `solution` over antithetic pairs of cost vectors, which are drawn uniformly around `mean`
/// with the standard deviations `stddev_scale` · `noise_stddev`.
double estimate_mean_regret(const Problem& problem, VectorView mean, VectorView solution, VectorView noise_stddev,
                            double stddev_scale, Random& random) {
  Vector perturbation(mean.size());
  Vector costs;
  double regret_sum = 0;
  for (int pair_index = 0; pair_index < antithetic_pair_count; ++pair_index) {
    for (std::size_t k = 0; k < perturbation.size(); ++k) {
      perturbation[k] = stddev_scale * noise_stddev[k] * random.draw_uniform(-1, 1) * std::numbers::sqrt3;
    }
    for (const double sign : {-1.0, 1.0}) {
      costs.assign(mean.begin(), mean.end());
      add_scaled(costs, sign, perturbation);
      regret_sum += problem.compute_loss(costs, solution);
    }
  }
  return regret_sum / (2 * antithetic_pair_count);
}

/// The expected regret against one alternative is σφ(z) − gap·Φ(−z), where σ = `unit_gap_stddev`·√k and z = gap/σ.
/// Returns its derivative with respect to the posterior variance k, with z multiplied by `gap_inflation_factor`.
double compute_regret_derivative(double objective_gap, double unit_gap_stddev, double posterior_stddev) {
  const double z = gap_inflation_factor * objective_gap / (unit_gap_stddev * posterior_stddev);
  return z < max_z_score ? compute_normal_density(z) * unit_gap_stddev / (2 * posterior_stddev) : 0;
}

/// Returns the sensitivity of the error rate. Near a tie, the difference between two class probabilities is
/// approximately their mean times the difference between their logarithms.
double compute_classification_sensitivity(VectorView probabilities, VectorView noise_stddev, double posterior_stddev) {
  if (probabilities.size() < 2) return 1;
  const auto best_index = static_cast<std::size_t>(std::ranges::max_element(probabilities) - probabilities.begin());
  double sensitivity = 0;
  for (std::size_t k = 0; k < probabilities.size(); ++k) {
    if (k == best_index) continue;
    const double log_ratio = std::log(probabilities[best_index] / std::max(probabilities[k], min_class_probability));
    const double unit_gap_stddev =
        std::sqrt(noise_stddev[best_index] * noise_stddev[best_index] + noise_stddev[k] * noise_stddev[k]);
    sensitivity += (probabilities[best_index] + probabilities[k]) / 2 *
                   compute_regret_derivative(log_ratio, unit_gap_stddev, posterior_stddev);
  }
  return sensitivity;
}

}  // namespace

bool is_sensitivity_sampled(const Problem& problem) {
  return problem.get_form() != Problem::Form::regression && !problem.is_top_k_selection();
}

double compute_loss_sensitivity(const Problem& problem, VectorView mean, VectorView solution, VectorView noise_stddev,
                                double variance, Random& random) {
  const double posterior_stddev = std::sqrt(variance);
  if (problem.get_form() == Problem::Form::regression) return compute_dot_product(noise_stddev, noise_stddev);
  if (problem.get_form() == Problem::Form::classification) {
    return compute_classification_sensitivity(mean, noise_stddev, posterior_stddev);
  }
  if (problem.is_top_k_selection()) {
    double sensitivity = 0;
    for_each_alternative(problem, mean, solution, noise_stddev, random, [&](const AlternativeSolution& alternative) {
      sensitivity += compute_regret_derivative(alternative.objective_gap,
                                               compute_unit_gap_stddev(alternative, noise_stddev), posterior_stddev);
    });
    return sensitivity;
  }
  // With many near-optimal solutions, or a curved feasible set, the expected regret is proportional to `variance`.
  return estimate_mean_regret(problem, mean, solution, noise_stddev, perturbation_scale * posterior_stddev, random) /
         (perturbation_scale * perturbation_scale * variance);
}

double compute_expected_loss(const Problem& problem, VectorView mean, VectorView solution, VectorView noise_stddev,
                             double variance, Random& random) {
  if (problem.get_form() == Problem::Form::regression)
    return compute_dot_product(noise_stddev, noise_stddev) * (variance + 1);
  if (problem.get_form() == Problem::Form::classification) return mean.empty() ? 1 : 1 - std::ranges::max(mean);
  const double predictive_stddev = std::sqrt(variance + 1);
  if (!problem.is_top_k_selection())
    return estimate_mean_regret(problem, mean, solution, noise_stddev, predictive_stddev, random);
  double expected_regret = 0;
  for_each_alternative(problem, mean, solution, noise_stddev, random, [&](const AlternativeSolution& alternative) {
    const double gap_stddev = compute_unit_gap_stddev(alternative, noise_stddev) * predictive_stddev;
    if (!(alternative.objective_gap < max_z_score * gap_stddev)) return;
    const double z_score = alternative.objective_gap / gap_stddev;
    expected_regret +=
        gap_stddev * (compute_normal_density(z_score) - z_score * std::erfc(z_score / std::numbers::sqrt2) / 2);
  });
  return expected_regret;
}

}  // namespace askwhen
