#include "model/ridge.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "math/linear_algebra.h"

namespace askwhen {
namespace {

/// Keeps the Gram matrix of standardized inputs positive definite in floating point. The value is per unit of weight.
constexpr double min_relative_penalty = 1e-10;
/// Above this input count, operations on the square matrices of the primal form dominate the running time.
constexpr std::size_t max_low_dimensional_input_count = 128;
/// The reciprocal of ¼, the largest variance of a 0/1 indicator.
constexpr double inverse_indicator_variance = 4;
/// A refit is due when the example count has grown by this factor. A smaller factor keeps λ and S more current.
constexpr double low_dimensional_refit_factor = 1.1;
/// A refit takes cubic time, so a high-dimensional problem refits less often.
constexpr double high_dimensional_refit_factor = 1.5;
/// Keeps the residual sum of squares of an exact fit positive. The value is relative to the total sum of squares.
constexpr double min_residual_fraction = 1e-14;
/// The variance of the normal prior on log λ. The prior is wide, so it matters only while there are few examples.
constexpr double log_penalty_prior_variance = 16;
/// The ratio of adjacent penalties in the search. A smaller ratio is more precise, but requires more factorizations.
constexpr double penalty_search_factor = 2;

std::optional<InverseCholesky> factorize_penalized_gram(Matrix gram, double penalty) {
  for (std::size_t j = 0; j < gram.get_row_count(); ++j) gram(j, j) += penalty + min_relative_penalty * gram(j, j);
  return InverseCholesky::factorize_matrix(std::move(gram));
}

Matrix scale_rows(Matrix matrix, VectorView factors) {
  for (std::size_t i = 0; i < matrix.get_row_count(); ++i) {
    for (double& element : matrix.get_row(i)) element *= factors[i];
  }
  return matrix;
}

Matrix scale_columns(Matrix matrix, VectorView factors) {
  for (std::size_t i = 0; i < matrix.get_row_count(); ++i) {
    std::ranges::transform(matrix.get_row(i), factors, matrix.get_row(i).begin(), std::multiplies());
  }
  return matrix;
}

void append_scaled_row(Matrix& matrix, double scale, VectorView row) {
  matrix.resize(matrix.get_row_count() + 1, row.size());
  add_scaled(matrix.get_row(matrix.get_row_count() - 1), scale, row);
}

}  // namespace

void RidgeRegression::resize_statistics(std::size_t input_count, std::size_t output_count) {
  const std::size_t previous_input_count = x_mean_.size();
  x_mean_.resize(input_count);
  y_mean_.resize(output_count);
  scatter_yy_.resize(output_count);
  scatter_xy_.resize(input_count, output_count);
  weights_.resize(input_count, output_count);
  if (example_count_ == 0) is_dual_form_ = input_count > max_low_dimensional_input_count;
  if (is_dual_form_) {
    prior_variances_.resize(input_count, inverse_indicator_variance / penalty_);
    woodbury_factor_.resize(woodbury_factor_.get_row_count(), input_count);
    return;
  }
  scatter_xx_.resize(input_count, input_count);
  inverse_gram_.resize(input_count, input_count);
  for (std::size_t j = previous_input_count; j < input_count; ++j) {
    inverse_gram_(j, j) = inverse_indicator_variance / penalty_;
  }
}

void RidgeRegression::compute_gain(VectorView x, Vector& gain) const {
  if (!is_dual_form_) {
    multiply_row_by_matrix(x, inverse_gram_, gain);
    return;
  }
  gain.resize(x.size());
  std::ranges::transform(x, prior_variances_, gain.begin(), std::multiplies());
  for (std::size_t i = 0; i < woodbury_factor_.get_row_count(); ++i) {
    add_scaled(gain, -compute_dot_product(woodbury_factor_.get_row(i), x), woodbury_factor_.get_row(i));
  }
}

void RidgeRegression::convert_to_primal_form() {
  scatter_xx_ = multiply_matrices(make_view(dual_inputs_).get_transpose(), make_view(dual_inputs_));
  inverse_gram_ = {scatter_xx_.get_row_count(), scatter_xx_.get_row_count()};
  for (std::size_t j = 0; j < prior_variances_.size(); ++j) inverse_gram_(j, j) = prior_variances_[j];
  add_product(make_view(inverse_gram_), -1, make_view(woodbury_factor_).get_transpose(), make_view(woodbury_factor_));
  is_dual_form_ = false;
  dual_inputs_ = dual_targets_ = woodbury_factor_ = {};
  prior_variances_ = {};
}

void RidgeRegression::add_example(VectorView x, VectorView y, double weight) {
  resize_statistics(x.size(), y.size());
  thread_local Vector centered_x;
  thread_local Vector centered_y;
  thread_local Vector gain;
  thread_local Vector residual;
  centered_x.assign(x.begin(), x.end());
  centered_y.assign(y.begin(), y.end());
  add_scaled(centered_x, -1, x_mean_);
  add_scaled(centered_y, -1, y_mean_);

  // Welford's weighted update: `scatter_weight` corrects for centering on the means from before this example.
  const double scatter_weight = weight * total_weight_ / (total_weight_ + weight);
  example_count_ += 1;
  total_weight_ += weight;
  add_scaled(x_mean_, weight / total_weight_, centered_x);
  add_scaled(y_mean_, weight / total_weight_, centered_y);
  add_outer_product(scatter_xy_, scatter_weight, centered_x, centered_y);
  for (std::size_t k = 0; k < centered_y.size(); ++k) scatter_yy_[k] += scatter_weight * centered_y[k] * centered_y[k];

  // The Sherman-Morrison formula gives the rank-one updates of `weights_` and `inverse_gram_`.
  compute_gain(centered_x, gain);
  multiply_row_by_matrix(centered_x, weights_, residual);
  add_scaled(residual, -1, centered_y);
  const double step_size = scatter_weight / (1 + scatter_weight * std::max(0.0, compute_dot_product(centered_x, gain)));
  add_outer_product(weights_, -step_size, gain, residual);
  if (!is_dual_form_) {
    add_outer_product(scatter_xx_, scatter_weight, centered_x, centered_x);
    add_outer_product(inverse_gram_, -step_size, gain, gain);
    return;
  }
  append_scaled_row(dual_inputs_, std::sqrt(scatter_weight), centered_x);
  append_scaled_row(dual_targets_, std::sqrt(scatter_weight), centered_y);
  append_scaled_row(woodbury_factor_, std::sqrt(step_size), gain);
  if (dual_inputs_.get_row_count() >= centered_x.size()) convert_to_primal_form();
}

bool RidgeRegression::is_refit_due() const {
  const bool is_high_dimensional = x_mean_.size() > max_low_dimensional_input_count;
  return example_count_ >=
         example_count_at_refit_ * (is_high_dimensional ? high_dimensional_refit_factor : low_dimensional_refit_factor);
}

// Returns −2·log(marginal likelihood × prior) of `candidate_penalty`, divided by the number of non-constant outputs.
// Each output has a separate noise variance, which is profiled out.
double RidgeRegression::compute_negative_log_posterior(const Matrix& gram, const Matrix& right_hand_side,
                                                       double candidate_penalty) const {
  const auto inverse_cholesky = factorize_penalized_gram(gram, candidate_penalty);
  if (!inverse_cholesky) return std::numeric_limits<double>::infinity();
  const Matrix whitened_targets = inverse_cholesky->apply_factor(right_hand_side);
  double log_residual_sum = 0;
  double output_count = 0;
  for (std::size_t k = 0; k < scatter_yy_.size(); ++k) {
    if (scatter_yy_[k] <= 0) continue;
    double squared_norm = 0;
    for (std::size_t j = 0; j < whitened_targets.get_row_count(); ++j) {
      squared_norm += whitened_targets(j, k) * whitened_targets(j, k);
    }
    const double residual_sum_of_squares =
        is_dual_form_ ? candidate_penalty * squared_norm : scatter_yy_[k] - squared_norm;
    log_residual_sum += std::log(std::max(residual_sum_of_squares / scatter_yy_[k], min_residual_fraction));
    output_count += 1;
  }
  const auto input_count = static_cast<double>(x_mean_.size());
  const double prior_term =
      std::pow(std::log(candidate_penalty * example_count_ / total_weight_ / std::max(input_count, 1.0)), 2) /
      log_penalty_prior_variance;
  if (output_count == 0) return prior_term;
  const double determinant_term = inverse_cholesky->compute_log_determinant() -
                                  static_cast<double>(gram.get_row_count()) * std::log(candidate_penalty);
  return determinant_term + ((example_count_ - 1) * log_residual_sum + prior_term) / output_count;
}

void RidgeRegression::update_penalty(const Matrix& gram, const Matrix& right_hand_side) {
  // An element of the dual Gram matrix is a sum over the inputs, so its rounding error grows with the input count.
  const double min_penalty =
      min_relative_penalty * total_weight_ * static_cast<double>(is_dual_form_ ? x_mean_.size() : 1);
  penalty_ = std::max(fixed_penalty_.value_or(penalty_), min_penalty);
  if (fixed_penalty_) return;
  double best_value = compute_negative_log_posterior(gram, right_hand_side, penalty_);
  for (const double factor : {penalty_search_factor, 1 / penalty_search_factor}) {
    const double initial_penalty = penalty_;
    while (penalty_ * factor > min_penalty) {
      const double candidate_value = compute_negative_log_posterior(gram, right_hand_side, penalty_ * factor);
      if (!(candidate_value < best_value)) break;
      best_value = candidate_value;
      penalty_ *= factor;
    }
    if (penalty_ != initial_penalty) break;
  }
}

void RidgeRegression::refit_primal_form(VectorView inverse_stddevs) {
  const Matrix gram = scale_columns(scale_rows(scatter_xx_, inverse_stddevs), inverse_stddevs);
  const Matrix right_hand_side = scale_rows(scatter_xy_, inverse_stddevs);
  update_penalty(gram, right_hand_side);
  const auto inverse_cholesky = factorize_penalized_gram(gram, penalty_);
  if (!inverse_cholesky) return;
  inverse_gram_ = scale_columns(scale_rows(inverse_cholesky->compute_inverse(), inverse_stddevs), inverse_stddevs);
  weights_ = scale_rows(inverse_cholesky->solve_system(right_hand_side), inverse_stddevs);
}

// With standardized inputs Z and K = ZZᵀ + λI, the Woodbury identity gives the inverse Gram matrix (I − ZᵀK⁻¹Z)/λ and
// the weights ZᵀK⁻¹T.
void RidgeRegression::refit_dual_form(VectorView inverse_stddevs) {
  const Matrix standardized_inputs = scale_columns(dual_inputs_, inverse_stddevs);
  const Matrix transposed_inputs = copy_matrix(make_view(standardized_inputs).get_transpose());
  const Matrix gram = multiply_matrices(make_view(standardized_inputs), make_view(transposed_inputs));
  update_penalty(gram, dual_targets_);
  const auto inverse_cholesky = factorize_penalized_gram(gram, penalty_);
  if (!inverse_cholesky) return;
  const Matrix dual_coefficients = inverse_cholesky->solve_system(dual_targets_);
  weights_ = scale_rows(multiply_matrices(make_view(transposed_inputs), make_view(dual_coefficients)), inverse_stddevs);
  Vector prior_stddevs(inverse_stddevs.size());
  add_scaled(prior_stddevs, 1 / std::sqrt(penalty_), inverse_stddevs);
  woodbury_factor_ = scale_columns(inverse_cholesky->apply_factor(standardized_inputs), prior_stddevs);
  std::ranges::transform(prior_stddevs, prior_variances_.begin(), [](double stddev) { return stddev * stddev; });
}

void RidgeRegression::refit_weights(VectorView input_stddevs) {
  if (example_count_ == 0) return;
  example_count_at_refit_ = example_count_;
  const std::size_t input_count = x_mean_.size();
  Vector inverse_stddevs(input_count);
  for (std::size_t j = 0; j < input_count; ++j) inverse_stddevs[j] = invert_stddev(input_stddevs[j]);
  if (is_dual_form_) {
    refit_dual_form(inverse_stddevs);
  } else {
    refit_primal_form(inverse_stddevs);
  }

  noise_stddev_.resize(scatter_yy_.size());
  for (std::size_t k = 0; k < noise_stddev_.size(); ++k) {
    double residual_sum_of_squares = scatter_yy_[k];
    for (std::size_t j = 0; j < input_count; ++j) residual_sum_of_squares -= weights_(j, k) * scatter_xy_(j, k);
    noise_stddev_[k] = std::sqrt(std::max(residual_sum_of_squares, min_residual_fraction * scatter_yy_[k]) /
                                 total_weight_ * example_count_ / std::max(example_count_ - 1, 1.0));
  }
}

void RidgeRegression::center_input(std::span<double> x) const { add_scaled(x, -1, x_mean_); }

void RidgeRegression::predict_outputs(VectorView centered_x, Vector& y) const {
  y = y_mean_;
  add_product(make_row_view(y), 1, make_row_view(centered_x.first(weights_.get_row_count())), make_view(weights_));
}

double RidgeRegression::compute_leverage(VectorView centered_x) const {
  thread_local Vector gain;
  return compute_leverage(centered_x, gain);
}

double RidgeRegression::compute_leverage(VectorView centered_x, Vector& gain) const {
  if (example_count_ == 0) {
    gain.clear();
    return 1;
  }
  compute_gain(centered_x, gain);
  return 1 / total_weight_ + std::max(0.0, compute_dot_product(centered_x, gain));
}

void RidgeRegression::archive(Archive& archive) {
  archive("penalty", penalty_)("example_count", example_count_)("example_count_at_refit", example_count_at_refit_);
  archive("total_weight", total_weight_)("x_mean", x_mean_)("y_mean", y_mean_);
  archive("scatter_xx", scatter_xx_)("scatter_xy", scatter_xy_)("scatter_yy", scatter_yy_);
  archive("inverse_gram", inverse_gram_)("weights", weights_)("noise_stddev", noise_stddev_);
  archive("is_dual_form", is_dual_form_)("dual_inputs", dual_inputs_)("dual_targets", dual_targets_);
  archive("prior_variances", prior_variances_)("woodbury_factor", woodbury_factor_);
}

}  // namespace askwhen
