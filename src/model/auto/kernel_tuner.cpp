#include "model/auto/kernel_tuner.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "math/lbfgs.h"
#include "math/linear_algebra.h"

namespace askwhen {

KernelTuner::KernelTuner(std::vector<Point> points, std::vector<std::uint32_t> input_indices, std::size_t input_count,
                         bool is_classification)
    : points_(std::move(points)),
      input_indices_(std::move(input_indices)),
      input_count_(input_count),
      is_classification_(is_classification) {
  for (const Point& point : points_) point_set_.append_point(point);
  token_products_ = {points_.size(), compute_padded_size(points_.size())};
  matern_correlations_ = matern_exponentials_ = laplacian_correlations_ = token_products_;
  for (std::size_t i = 0; i < points_.size(); ++i)
    point_set_.compute_token_products(points_[i], token_products_.get_row(i));
}

KernelPrior KernelTuner::make_prior(const TuningTargets& tuning_targets) const {
  return {input_indices_,
          input_count_,
          {is_classification_, tuning_targets.is_centered,
           static_cast<double>(points_.size()) * tuning_targets.effective_output_count}};
}

Matrix KernelTuner::compute_covariance(const Kernel& kernel) {
  const std::size_t point_count = points_.size();
  std::vector<float> squared_norms(compute_padded_size(point_count));
  for (std::size_t i = 0; i < point_count; ++i) squared_norms[i] = kernel.compute_squared_norm(points_[i]);
  Matrix covariance(point_count, point_count);
  std::vector<float> kernel_row;
  for (std::size_t i = 0; i < point_count; ++i) {
    const std::size_t padded_size = compute_padded_size(i + 1);
    kernel_row.assign(token_products_.get_row(i).data(), token_products_.get_row(i).data() + padded_size);
    kernel.evaluate_terms(
        points_[i], point_set_, squared_norms,
        {kernel_row, matern_correlations_.get_row(i).first(padded_size),
         matern_exponentials_.get_row(i).first(padded_size), laplacian_correlations_.get_row(i).first(padded_size)});
    for (std::size_t k = 0; k <= i; ++k)
      covariance(k, i) = static_cast<double>(kernel_row[k]) + kernel.constant_variance;
    covariance(i, i) += 1;
  }
  return covariance;
}

BasicMatrix<float> KernelTuner::multiply_values(const BasicMatrix<float>& lower_triangle) const {
  // Panels of this many columns skip most of the zero triangle. The width is a multiple of `simd_padding`.
  constexpr std::size_t panel_width = 48;
  const std::size_t point_count = points_.size();
  const std::size_t coordinate_count = input_indices_.size();
  BasicMatrix<float> result(coordinate_count, compute_padded_size(point_count));
  for (std::size_t k = 0; k < point_count && coordinate_count > 0; k += panel_width) {
    const std::size_t column_count = std::min(panel_width, compute_padded_size(point_count) - k);
    add_product(make_view(result).get_submatrix(0, k, coordinate_count, column_count), 1,
                point_set_.get_values(point_count).get_submatrix(0, k, coordinate_count, point_count - k),
                make_view(lower_triangle).get_submatrix(k, k, point_count - k, column_count));
  }
  return result;
}

LogHyperparameters KernelTuner::compute_gradient(const LogHyperparameters& hyperparameters, const Kernel& kernel,
                                                 const Matrix& covariance_gradient) const {
  using enum LogHyperparameters::ScalarIndex;
  const std::size_t point_count = points_.size();
  const std::size_t coordinate_count = input_indices_.size();
  // These symmetric matrices are stored as lower triangles with doubled off-diagonal elements. `graph_laplacian` has
  // the derivatives with respect to r² as edge weights, so the metric gradient is a quadratic form in the values.
  BasicMatrix<float> pair_weights(point_count, compute_padded_size(point_count));
  BasicMatrix<float> graph_laplacian(point_count, compute_padded_size(point_count));
  std::vector<float> manhattan_coefficients(compute_padded_size(point_count));
  Vector manhattan_gradient(coordinate_count);
  LogHyperparameters gradient{.ard_weights = {LogHyperparameters::ard_terms.size(), coordinate_count},
                              .mixing_matrix = {}};
  for (std::size_t i = 0; i < point_count; ++i) {
    double row_sum = covariance_gradient(i, i);
    for (std::size_t k = 0; k < i; ++k) {
      const auto pair_weight = static_cast<float>(2 * covariance_gradient(i, k));
      const float edge_weight = -0.5F * pair_weight * kernel.matern_variance * matern_exponentials_(i, k);
      pair_weights(i, k) = pair_weight;
      graph_laplacian(i, k) = -2 * edge_weight;
      graph_laplacian(i, i) += edge_weight;
      graph_laplacian(k, k) += edge_weight;
      manhattan_coefficients[k] = pair_weight * laplacian_correlations_(i, k);
      row_sum += 2 * covariance_gradient(i, k);
    }
    pair_weights(i, i) = static_cast<float>(covariance_gradient(i, i));
    gradient.scalars[constant_term] += kernel.constant_variance * row_sum;
    add_manhattan_gradient(manhattan_gradient, points_[i].ranks,
                           FloatView(manhattan_coefficients).first(compute_padded_size(i)),
                           point_set_.get_ranks(compute_padded_size(i)));
  }
  gradient.scalars[laplacian_term] =
      kernel.laplacian_variance *
      compute_dot_product(pair_weights.get_elements(), laplacian_correlations_.get_elements());
  gradient.scalars[matern_term] =
      kernel.matern_variance * compute_dot_product(pair_weights.get_elements(), matern_correlations_.get_elements());
  gradient.scalars[text_term] =
      kernel.text_variance * compute_dot_product(pair_weights.get_elements(), token_products_.get_elements());
  gradient.scalars[text_inverse_scale] =
      kernel.text_inverse_squared_lengthscale *
      compute_dot_product(graph_laplacian.get_elements(), token_products_.get_elements());

  const BasicMatrix<float> linear_products = multiply_values(pair_weights);
  const BasicMatrix<float> metric_products = multiply_values(graph_laplacian);
  const auto compute_bilinear_form = [&](const BasicMatrix<float>& products, std::size_t j, std::size_t k) -> double {
    return compute_dot_product(products.get_row(j).first(point_count),
                               FloatView(&point_set_.get_values(point_count)(k, 0), point_count));
  };
  for (std::size_t j = 0; j < coordinate_count; ++j) {
    gradient.ard_weights(0, j) = kernel.linear_weights[j] * compute_bilinear_form(linear_products, j, j);
    gradient.ard_weights(2, j) =
        -kernel.laplacian_variance * kernel.laplacian_inverse_lengthscales[j] * manhattan_gradient[j];
    if (hyperparameters.mixing_matrix.empty()) {
      gradient.ard_weights(1, j) =
          kernel.inverse_squared_lengthscales[j] * compute_bilinear_form(metric_products, j, j);
    }
  }
  if (hyperparameters.mixing_matrix.empty()) return gradient;
  Matrix scaled_metric_gradient(coordinate_count, coordinate_count);
  for (std::size_t j = 0; j < coordinate_count; ++j) {
    for (std::size_t k = 0; k < coordinate_count; ++k) {
      const double symmetric_sum =
          compute_bilinear_form(metric_products, j, k) + compute_bilinear_form(metric_products, k, j);
      gradient.ard_weights(1, j) += 0.5 * symmetric_sum * kernel.metric(j, k);
      scaled_metric_gradient(j, k) =
          symmetric_sum * std::sqrt(kernel.inverse_squared_lengthscales[j] * kernel.inverse_squared_lengthscales[k]);
    }
  }
  gradient.mixing_matrix =
      multiply_matrices(make_view(hyperparameters.mixing_matrix), make_view(scaled_metric_gradient));
  return gradient;
}

// With m effective outputs, n degrees of freedom and targets T, the negative log posterior is
// m/2 · (log det K + n · log tr TᵀK⁻¹T) + ‖parameters‖²/2.
double KernelTuner::compute_negative_log_posterior(const TuningTargets& tuning_targets, VectorView parameters,
                                                   std::span<double> gradient) {
  // This lower bound prevents overflow in the division by `quadratic_form`.
  constexpr double min_quadratic_form = 1e-250;
  const KernelPrior kernel_prior = make_prior(tuning_targets);
  const LogHyperparameters hyperparameters = kernel_prior.compute_log_hyperparameters(parameters);
  const Kernel kernel = hyperparameters.make_kernel();
  const std::optional<InverseCholesky> factorization = InverseCholesky::factorize_matrix(compute_covariance(kernel));
  if (!factorization) return std::numeric_limits<double>::infinity();
  const double degrees_of_freedom = static_cast<double>(points_.size()) - (tuning_targets.is_centered ? 1 : 0);
  Matrix covariance_gradient = factorization->compute_inverse();
  const auto targets_transpose = make_view(tuning_targets.targets).get_transpose();
  const Matrix dual_weights = multiply_matrices(targets_transpose, make_view(covariance_gradient));
  const double quadratic_form =
      compute_dot_product(dual_weights.get_elements(), copy_matrix(targets_transpose).get_elements());
  if (!(quadratic_form > min_quadratic_form)) return std::numeric_limits<double>::infinity();
  add_product(make_view(covariance_gradient), -degrees_of_freedom / quadratic_form,
              make_view(dual_weights).get_transpose(), make_view(dual_weights));

  LogHyperparameters log_gradient = compute_gradient(hyperparameters, kernel, covariance_gradient);
  hyperparameters.add_normalization_gradient(log_gradient);
  std::ranges::copy(parameters, gradient.begin());
  kernel_prior.add_gradient(log_gradient, tuning_targets.effective_output_count / 2, gradient);
  return (tuning_targets.effective_output_count *
              (factorization->compute_log_determinant() + degrees_of_freedom * std::log(quadratic_form)) +
          compute_dot_product(parameters, parameters)) /
         2;
}

Kernel KernelTuner::tune_kernel(const TuningTargets& tuning_targets, Vector& parameters, int max_evaluations) {
  // Below this label count the hyperparameters cannot be estimated, so `parameters` is not optimized.
  constexpr std::size_t min_label_count = 4;
  // The convergence tolerance of the log posterior, in nats. A smaller tolerance needs more evaluations.
  constexpr double tolerance = 0.05;
  const KernelPrior kernel_prior = make_prior(tuning_targets);
  kernel_prior.resize_parameters(parameters);
  const Objective evaluate_objective = [&](VectorView trial_parameters, std::span<double> gradient) {
    return compute_negative_log_posterior(tuning_targets, trial_parameters, gradient);
  };
  if (max_evaluations > 0 && points_.size() >= min_label_count &&
      std::isinf(minimize_lbfgs(evaluate_objective, parameters, max_evaluations, tolerance))) {
    // The objective is infinite at the warm start and has no gradient there, so the optimizer restarts from the prior.
    std::ranges::fill(parameters, 0);
    minimize_lbfgs(evaluate_objective, parameters, max_evaluations, tolerance);
  }
  return kernel_prior.compute_log_hyperparameters(parameters).make_kernel();
}

}  // namespace askwhen
