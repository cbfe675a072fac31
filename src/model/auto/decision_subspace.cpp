#include "model/auto/decision_subspace.h"

#include <cmath>

#include "math/linear_algebra.h"
#include "math/moments.h"

namespace askwhen {
namespace {

/// Each sample costs one solver call, and more samples estimate the covariance more accurately.
constexpr std::size_t solution_sample_count = 256;
/// Standard deviation of the cost perturbation, relative to that of the labels. A larger perturbation produces more
/// distinct solutions from few labels, but the solutions are less typical.
constexpr double cost_perturbation_scale = 0.5;
/// Variation below this multiple of the squared norm of the mean solution is treated as rounding error.
constexpr double min_relative_variation = 1e-18;
/// Added to the diagonal, because the covariance of the solutions can be singular.
constexpr double solution_covariance_jitter = 1e-10;

}  // namespace

void DecisionSubspace::fit_covariance(const Problem& problem, const Matrix& labels, Random& random) {
  covariance_factor_ = {};
  if (problem.get_form() == Problem::Form::regression || problem.get_form() == Problem::Form::classification) return;
  const std::size_t output_count = labels.get_column_count();
  Moments cost_moments;
  for (const double cost : labels.get_elements()) cost_moments.add_sample(cost);
  Matrix deviations(solution_sample_count, output_count);
  Vector mean_solution(output_count);
  Vector costs;
  Vector solution;
  for (std::size_t i = 0; i < solution_sample_count; ++i) {
    const VectorView label = labels.get_row(random.draw_index(labels.get_row_count()));
    costs.assign(label.begin(), label.end());
    for (double& cost : costs)
      cost += cost_perturbation_scale * std::sqrt(cost_moments.get_variance()) * random.draw_normal();
    problem.solve(costs, solution);
    add_scaled(deviations.get_row(i), 1, VectorView(solution).first(output_count));
    add_scaled(mean_solution, 1.0 / solution_sample_count, deviations.get_row(i));
  }
  for (std::size_t i = 0; i < solution_sample_count; ++i) add_scaled(deviations.get_row(i), -1, mean_solution);
  const double sum_of_squares = compute_dot_product(deviations.get_elements(), deviations.get_elements());
  if (!(sum_of_squares > min_relative_variation * compute_dot_product(mean_solution, mean_solution))) return;
  for (double& deviation : deviations.get_elements()) deviation /= std::sqrt(sum_of_squares);
  covariance_factor_ = copy_matrix(make_view(deviations).get_transpose());
  if (output_count >= solution_sample_count) return;

  // If W·C·Wᵀ = I for the covariance C, then C·Wᵀ is a square factor of C, which has fewer columns.
  Matrix covariance = multiply_matrices(make_view(covariance_factor_), make_view(deviations));
  for (std::size_t k = 0; k < output_count; ++k) covariance(k, k) += solution_covariance_jitter;
  if (const auto inverse_cholesky = InverseCholesky::factorize_matrix(covariance)) {
    const Matrix factor_transpose = inverse_cholesky->apply_factor(covariance);
    covariance_factor_ = copy_matrix(make_view(factor_transpose).get_transpose());
  }
}

Matrix DecisionSubspace::project_rows(const Matrix& cost_rows) const {
  if (!covariance_factor_.empty()) return multiply_matrices(make_view(cost_rows), make_view(covariance_factor_));
  Matrix coordinates(cost_rows.get_row_count(), cost_rows.get_column_count());
  add_scaled(coordinates.get_elements(), 1 / std::sqrt(static_cast<double>(cost_rows.get_column_count())),
             cost_rows.get_elements());
  return coordinates;
}

}  // namespace askwhen
