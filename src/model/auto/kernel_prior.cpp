#include "model/auto/kernel_prior.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "math/linear_algebra.h"

namespace askwhen {
namespace {

using enum LogHyperparameters::ScalarIndex;

/// The minimum noise variance, as a fraction of the signal variance, that single-precision arithmetic can resolve.
constexpr double noise_floor = 3e-5;
/// These terms and the linear weights sum to the signal variance.
constexpr std::array variance_terms{constant_term, text_term, matern_term, laplacian_term};

// Prior standard deviations of the log relevance of an input. A wider prior suppresses irrelevant inputs with fewer
// labels, but overfits more.
constexpr double numeric_relevance_stddev = 1;
constexpr double classification_relevance_stddev = 0.75;
/// The Laplacian weights multiply a distance and the other ARD weights multiply a square, so their prior is narrower.
constexpr double laplacian_relevance_factor = 0.7;
/// The prior root-mean-square norm of a row of B − I, where B is the mixing matrix. A wider prior adapts the metric
/// faster, but overfits more.
constexpr double mixing_row_rms_norm = 0.7;
/// The full metric is limited to this many coordinates, because its parameter count is quadratic.
constexpr std::size_t max_full_metric_coordinates = 64;
// The priors reach their full width at these effective sample sizes per input and per mixing element. With fewer
// observations, the maximum a posteriori estimate would overfit.
constexpr double observations_per_input = 3;
constexpr double observations_per_mixing_element = 4;

}  // namespace

double LogHyperparameters::compute_noise_variance() const {
  double signal_variance = 0;
  for (const ScalarIndex term : variance_terms) signal_variance += std::exp(scalars[term]);
  for (const double log_weight : ard_weights.get_row(0)) signal_variance += std::exp(log_weight);
  return std::exp(scalars[noise_term]) + noise_floor * signal_variance;
}

Kernel LogHyperparameters::make_kernel() const {
  const std::size_t coordinate_count = ard_weights.get_column_count();
  const double noise_variance = compute_noise_variance();
  const auto compute_hyperparameter = [](double log_value, double divisor = 1) {
    return static_cast<float>(std::exp(log_value) / divisor);
  };
  Kernel result;
  result.constant_variance = compute_hyperparameter(scalars[constant_term], noise_variance);
  result.text_variance = compute_hyperparameter(scalars[text_term], noise_variance);
  result.matern_variance = compute_hyperparameter(scalars[matern_term], noise_variance);
  result.laplacian_variance =
      coordinate_count == 0 ? 0 : compute_hyperparameter(scalars[laplacian_term], noise_variance);
  result.text_inverse_squared_lengthscale = compute_hyperparameter(scalars[text_inverse_scale]);
  for (std::size_t j = 0; j < coordinate_count; ++j) {
    result.linear_weights.push_back(compute_hyperparameter(ard_weights(0, j), noise_variance));
    result.inverse_squared_lengthscales.push_back(compute_hyperparameter(ard_weights(1, j)));
    result.laplacian_inverse_lengthscales.push_back(compute_hyperparameter(ard_weights(2, j)));
  }
  if (mixing_matrix.empty()) return result;
  const Matrix gram_matrix = multiply_matrices(make_view(mixing_matrix).get_transpose(), make_view(mixing_matrix));
  result.metric = {coordinate_count, coordinate_count};
  for (std::size_t j = 0; j < coordinate_count; ++j) {
    for (std::size_t k = 0; k < coordinate_count; ++k) {
      result.metric(j, k) = static_cast<float>(gram_matrix(j, k)) *
                            std::sqrt(result.inverse_squared_lengthscales[j] * result.inverse_squared_lengthscales[k]);
    }
  }
  return result;
}

// Every variance is divided by the noise variance, so the derivative with respect to the log noise variance is minus
// the sum of their derivatives. Through `noise_floor`, the noise variance also depends on each signal variance.
void LogHyperparameters::add_normalization_gradient(LogHyperparameters& gradient) const {
  double noise_derivative = 0;
  for (const ScalarIndex term : variance_terms) noise_derivative -= gradient.scalars[term];
  for (const double derivative : gradient.ard_weights.get_row(0)) noise_derivative -= derivative;
  noise_derivative /= compute_noise_variance();
  gradient.scalars[noise_term] = noise_derivative * std::exp(scalars[noise_term]);
  for (const ScalarIndex term : variance_terms) {
    gradient.scalars[term] += noise_derivative * noise_floor * std::exp(scalars[term]);
  }
  for (std::size_t j = 0; j < ard_weights.get_column_count(); ++j) {
    gradient.ard_weights(0, j) += noise_derivative * noise_floor * std::exp(ard_weights(0, j));
  }
}

KernelPrior::KernelPrior(std::span<const std::uint32_t> input_indices, std::size_t input_count, DataSummary summary)
    : input_indices_(input_indices),
      input_count_(input_count),
      active_input_count_(static_cast<double>(std::set(input_indices.begin(), input_indices.end()).size())) {
  struct ScalarPrior {
    LogHyperparameters::ScalarIndex term;
    LogNormal numeric_prior;
    LogNormal classification_prior;
  };
  // For numeric labels, the prior favors the linear term. Class labels are discontinuous, so the likelihood favors the
  // Laplacian term although the Matérn term locates class boundaries better; the prior counteracts that preference.
  static constexpr std::array<ScalarPrior, scalar_count> prior_table{{
      {constant_term, {0.2, 2}, {3, 1}},
      {linear_term, {2, 1.5}, {0.15, 1.5}},
      {text_term, {1, 1.5}, {1, 1}},
      {matern_term, {0.05, 2.5}, {0.5, 1}},
      {laplacian_term, {0.05, 1.5}, {0.2, 1}},
      {noise_term, {0.1, 1.5}, {0.1, 1.5}},
      {matern_inverse_scale, {0.7, 0.7}, {1, 0.7}},
      {laplacian_inverse_scale, {0.7, 1}, {0.7, 0.7}},
      {text_inverse_scale, {0.5, 1}, {0.5, 1}},
  }};
  // Centered targets do not identify the constant term, so its prior is nearly a point mass.
  constexpr LogNormal centered_constant_prior{5, 0.01};
  for (const auto& [term, numeric_prior, classification_prior] : prior_table) {
    scalar_priors_[term] = summary.is_classification ? classification_prior : numeric_prior;
  }
  if (summary.is_centered) scalar_priors_[constant_term] = centered_constant_prior;

  const auto compute_width_factor = [&](double required_sample_size) {
    return std::sqrt(std::min(1.0, summary.effective_sample_size / std::max(required_sample_size, 1.0)));
  };
  relevance_stddev_ = (summary.is_classification ? classification_relevance_stddev : numeric_relevance_stddev) *
                      compute_width_factor(observations_per_input * active_input_count_);
  if (summary.is_classification && !input_indices.empty() && input_indices.size() <= max_full_metric_coordinates) {
    const auto coordinate_count = static_cast<double>(input_indices.size());
    mixing_stddev_ = mixing_row_rms_norm / std::sqrt(coordinate_count) *
                     compute_width_factor(observations_per_mixing_element * coordinate_count * coordinate_count);
  }
}

std::size_t KernelPrior::size() const {
  return get_mixing_offset() + (mixing_stddev_ > 0 ? input_indices_.size() * input_indices_.size() : 0);
}

void KernelPrior::resize_parameters(Vector& parameters) const {
  if (parameters.size() != size()) parameters.resize(get_mixing_offset());
  parameters.resize(size());
}

template <class Visitor>
void KernelPrior::visit_weight_coefficients(Visitor visitor) const {
  for (std::size_t i = 0; i < LogHyperparameters::ard_terms.size(); ++i) {
    const LogHyperparameters::ScalarIndex term = LogHyperparameters::ard_terms[i];
    const double stddev = relevance_stddev_ * (term == laplacian_inverse_scale ? laplacian_relevance_factor : 1);
    for (std::size_t j = 0; j < input_indices_.size(); ++j) {
      visitor(i, j, term, scalar_priors_[term].log_stddev);
      visitor(i, j, scalar_count + input_indices_[j], stddev);
      visitor(i, j, scalar_count + (i + 1) * input_count_ + input_indices_[j], stddev / 2);
    }
  }
}

LogHyperparameters KernelPrior::compute_log_hyperparameters(VectorView parameters) const {
  LogHyperparameters result{.ard_weights = {LogHyperparameters::ard_terms.size(), input_indices_.size()},
                            .mixing_matrix = {}};
  for (std::size_t k = 0; k < scalar_count; ++k) {
    result.scalars[k] = std::log(scalar_priors_[k].median) + scalar_priors_[k].log_stddev * parameters[k];
  }
  for (std::size_t i = 0; i < LogHyperparameters::ard_terms.size(); ++i) {
    std::ranges::fill(result.ard_weights.get_row(i),
                      std::log(scalar_priors_[LogHyperparameters::ard_terms[i]].median / active_input_count_));
  }
  visit_weight_coefficients([&](std::size_t i, std::size_t j, std::size_t parameter_index, double coefficient) {
    result.ard_weights(i, j) += coefficient * parameters[parameter_index];
  });
  if (mixing_stddev_ == 0) return result;
  result.mixing_matrix = {input_indices_.size(), input_indices_.size()};
  add_scaled(result.mixing_matrix.get_elements(), mixing_stddev_, parameters.subspan(get_mixing_offset()));
  for (std::size_t j = 0; j < input_indices_.size(); ++j) result.mixing_matrix(j, j) += 1;
  return result;
}

void KernelPrior::add_gradient(const LogHyperparameters& log_gradient, double scale, std::span<double> gradient) const {
  for (std::size_t k = 0; k < scalar_count; ++k)
    gradient[k] += scale * scalar_priors_[k].log_stddev * log_gradient.scalars[k];
  visit_weight_coefficients([&](std::size_t i, std::size_t j, std::size_t parameter_index, double coefficient) {
    gradient[parameter_index] += scale * coefficient * log_gradient.ard_weights(i, j);
  });
  add_scaled(gradient.subspan(get_mixing_offset()), scale * mixing_stddev_, log_gradient.mixing_matrix.get_elements());
}

}  // namespace askwhen
