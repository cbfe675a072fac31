#include "model/auto/fit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "math/linear_algebra.h"
#include "model/auto/kernel_tuner.h"
#include "model/auto/leave_one_out.h"

namespace askwhen {
namespace {

/// The cost of tuning is cubic in the label count, and this many labels suffice to determine the kernel.
constexpr std::size_t max_tuning_label_count = 400;
/// Below this label count, full tuning is inexpensive and restarts from the prior, so that the first few labels do not
/// determine the local optimum.
constexpr std::size_t min_warm_start_label_count = 40;
// Limits on L-BFGS evaluations, which trade the accuracy of the hyperparameters against the fitting time.
constexpr int max_full_tuning_evaluations = 30;
constexpr int max_incremental_tuning_evaluations = 4;
// The effective output count is capped, because the model is misspecified, most severely for one-hot targets.
constexpr double max_effective_class_output_count = 2.5;
constexpr double max_effective_numeric_output_count = 16;
/// The columns use one pooled mean if pooling multiplies the sum of squared targets by less than this ratio. A larger
/// ratio reduces the variance of the offsets, but adds bias when the column means differ.
constexpr double max_pooling_ratio = 5;
/// Added to the total negative log likelihood of a nonlinear warp, so that the identity is preferred in a near tie.
constexpr double nonlinear_warp_penalty = 2;
/// A paired t statistic above this threshold overrides the likelihood in the selection of a warp.
constexpr double warp_override_threshold = 1.5;
/// Multiplies the noise variance after each failed factorization. A larger factor needs fewer retries, but can add
/// more noise than necessary.
constexpr double noise_retry_factor = 4;
/// Below this label count, the out-of-bag estimate of the forest weight is too noisy.
constexpr std::size_t min_forest_label_count = 16;
/// A forest weight below this threshold is set to zero, which removes the cost of the forest from each prediction.
constexpr double min_fitted_forest_weight = 0.02;
/// The decision subspace needs many solver calls, so it is refitted only when the label count grows by this factor.
constexpr std::uint64_t subspace_refit_factor = 2;

struct EncodedExamples {
  std::vector<Point> points;
  Matrix labels;
};

/// Encodes up to `max_count` of `examples`: the first `prefix_count`, followed by evenly spaced examples that end with
/// the newest.
EncodedExamples encode_subsample(const PointEncoder& encoder, const TrainingExamples& examples, std::size_t max_count,
                                 std::size_t prefix_count = 0) {
  const std::size_t sample_count = std::min(max_count, examples.size());
  EncodedExamples subsample;
  subsample.points.resize(sample_count);
  for (std::size_t i = 0; i < sample_count; ++i) {
    const std::size_t example_index =
        i < prefix_count
            ? i
            : prefix_count + (i - prefix_count + 1) * (examples.size() - prefix_count) / (sample_count - prefix_count) -
                  1;
    encoder.encode_item(examples.items[example_index], subsample.points[i]);
    subsample.labels.append_row(examples.targets.get_row(example_index));
  }
  return subsample;
}

double sum_values(VectorView values) { return std::accumulate(values.begin(), values.end(), 0.0); }
double compute_squared_frobenius_norm(const Matrix& matrix) {
  return compute_dot_product(matrix.get_elements(), matrix.get_elements());
}

Vector compute_squared_row_norms(const Matrix& matrix) {
  Vector squared_norms(matrix.get_row_count());
  for (std::size_t i = 0; i < matrix.get_row_count(); ++i)
    squared_norms[i] = compute_dot_product(matrix.get_row(i), matrix.get_row(i));
  return squared_norms;
}

Matrix subtract_matrices(Matrix left, const Matrix& right) {
  add_scaled(left.get_elements(), -1, right.get_elements());
  return left;
}

Matrix transform_labels(const LinkFunction& link, const Matrix& labels) {
  Matrix targets;
  Vector target;
  for (std::size_t i = 0; i < labels.get_row_count(); ++i) {
    link.transform_label(labels.get_row(i), target);
    targets.append_row(target);
  }
  return targets;
}

Vector compute_column_means(const Matrix& matrix) {
  Vector means(matrix.get_column_count());
  for (std::size_t i = 0; i < matrix.get_row_count(); ++i) {
    add_scaled(means, 1 / static_cast<double>(matrix.get_row_count()), matrix.get_row(i));
  }
  return means;
}

/// Returns −2 times the log marginal likelihood per output, up to a constant, with the scale of `targets` profiled out.
double compute_profile_deviance(const Kernel& kernel, const std::vector<Point>& points, const Matrix& targets) {
  Matrix covariance = compute_kernel_matrix(kernel, points);
  for (std::size_t i = 0; i < points.size(); ++i) covariance(i, i) += 1;
  const std::optional<InverseCholesky> inverse_cholesky = InverseCholesky::factorize_matrix(std::move(covariance));
  if (!inverse_cholesky) return std::numeric_limits<double>::infinity();
  return inverse_cholesky->compute_log_determinant() +
         static_cast<double>(points.size()) *
             std::log(compute_squared_frobenius_norm(inverse_cholesky->apply_factor(targets)));
}

}  // namespace

void LinkFunction::transform_label(VectorView label, Vector& target) const {
  target.assign(label.begin(), label.end());
  for (std::size_t k = 0; k < offsets.size(); ++k) target[k] = warp.transform_label(label[k]) - offsets[k];
}

void LinkFunction::invert_target(std::span<double> target) const {
  for (std::size_t k = 0; k < offsets.size(); ++k)
    target[k] = warp.compute_label_mean(target[k] + offsets[k], residual_stddevs[k]);
}

void FittedModel::archive(Archive& archive) {
  archive("link", link)("process", process)("forest", forest)("forest_weight", forest_weight);
  archive("inverse_temperature", inverse_temperature)("noise_stddevs", noise_stddevs);
  archive("normalized_squared_residuals", normalized_squared_residuals);
}

/// A link function and a kernel, with their leave-one-out results.
struct ModelFitter::Candidate {
  LinkFunction link;
  Kernel kernel;
  Matrix predictions;
  /// The squared error of each prediction in the decision subspace, in label units.
  Vector squared_errors;
  /// The squared residual of each prediction in the decision subspace, on the warped scale and divided by its variance.
  Vector standardized_squared_residuals;
  /// The negative log predictive density of the labels, averaged over the columns.
  double negative_log_likelihood = 0;
  Vector quadratic_forms;  ///< yᵀK⁻¹y for each output.
  double mean_variance = 1;
  Kernel previous_kernel{};  ///< The kernel for the parameters before tuning.
};

ModelFitter::Candidate ModelFitter::evaluate_leave_one_out(const LinkFunction& link, const Kernel& kernel,
                                                           const std::vector<Point>& points, const Matrix& labels,
                                                           GaussianProcess& process) const {
  const Matrix targets = transform_labels(link, labels);
  std::optional<GaussianProcess::LeaveOneOutResult> leave_one_out;
  for (double noise_variance = 1; !leave_one_out; noise_variance *= noise_retry_factor) {
    leave_one_out = process.fit_exact(kernel, points, targets, Vector(points.size(), noise_variance));
  }
  const Matrix residuals = subtract_matrices(targets, leave_one_out->means);
  Candidate candidate{.link = link,
                      .kernel = kernel,
                      .predictions = leave_one_out->means,
                      .squared_errors = {},
                      .standardized_squared_residuals = compute_squared_row_norms(subspace_.project_rows(residuals)),
                      .quadratic_forms = leave_one_out->quadratic_forms};
  candidate.mean_variance = sum_values(leave_one_out->variances) / static_cast<double>(points.size());
  candidate.link.residual_stddevs = compute_residual_stddev(residuals, leave_one_out->variances);
  for (std::size_t i = 0; i < labels.get_row_count(); ++i) {
    candidate.link.invert_target(candidate.predictions.get_row(i));
    candidate.standardized_squared_residuals[i] /= leave_one_out->variances[i];
    candidate.negative_log_likelihood += std::log(leave_one_out->variances[i]) / 2;
    for (const double label : labels.get_row(i)) {
      candidate.negative_log_likelihood +=
          std::log(link.warp.compute_inverse_derivative(label)) / static_cast<double>(labels.get_column_count());
    }
  }
  candidate.squared_errors =
      compute_squared_row_norms(subspace_.project_rows(subtract_matrices(candidate.predictions, labels)));
  const double sum_of_squares =
      sum_values(candidate.standardized_squared_residuals) + std::numeric_limits<double>::min();
  candidate.negative_log_likelihood += static_cast<double>(labels.get_row_count()) * std::log(sum_of_squares) / 2;
  return candidate;
}

ModelFitter::Candidate ModelFitter::tune_candidate(KernelTuner& tuner, const Matrix& labels, const Warp& warp,
                                                   bool is_full_tuning) {
  LinkFunction link{warp, Vector(labels.get_column_count()), {}};
  link.offsets = compute_column_means(transform_labels(link, labels));
  TuningTargets tuning_targets{.targets = subspace_.project_rows(transform_labels(link, labels))};
  tuning_targets.effective_output_count =
      std::min(estimate_effective_column_count(tuning_targets.targets),
               is_classification() ? max_effective_class_output_count : max_effective_numeric_output_count);

  // Columns that are compared in one decision often have similar means, which one pooled offset estimates better.
  if (problem_->get_form() != Problem::Form::regression) {
    LinkFunction pooled_link = link;
    std::ranges::fill(pooled_link.offsets, sum_values(link.offsets) / static_cast<double>(labels.get_column_count()));
    Matrix pooled_targets = subspace_.project_rows(transform_labels(pooled_link, labels));
    if (compute_squared_frobenius_norm(pooled_targets) <
        max_pooling_ratio * compute_squared_frobenius_norm(tuning_targets.targets)) {
      link = pooled_link;
      tuning_targets = {std::move(pooled_targets), tuning_targets.effective_output_count, false};
    }
  }
  Vector& parameters = parameters_by_warp_[warp.get_kind()];
  if (is_full_tuning && labels.get_row_count() < min_warm_start_label_count) parameters.clear();
  Vector previous_parameters = parameters;
  const int max_evaluations = is_full_tuning ? max_full_tuning_evaluations : max_incremental_tuning_evaluations;
  GaussianProcess process;
  Candidate candidate = evaluate_leave_one_out(link, tuner.tune_kernel(tuning_targets, parameters, max_evaluations),
                                               tuner.get_points(), labels, process);
  candidate.previous_kernel = tuner.tune_kernel(tuning_targets, previous_parameters, 0);
  if (!warp.is_identity())
    candidate.negative_log_likelihood += nonlinear_warp_penalty / tuning_targets.effective_output_count;
  return candidate;
}

// The likelihood is the criterion with the lower variance, so it determines the selection unless another candidate has
// significantly lower squared errors in label units.
ModelFitter::Candidate ModelFitter::select_warp(KernelTuner& tuner, const Matrix& labels,
                                                const std::vector<Warp>& warps, bool is_full_tuning) {
  std::vector<Candidate> candidates;
  candidates.reserve(warps.size());
  for (const Warp& warp : warps) candidates.push_back(tune_candidate(tuner, labels, warp, is_full_tuning));
  std::ranges::stable_sort(candidates, {}, &Candidate::negative_log_likelihood);
  Candidate* best_candidate = &candidates.front();
  for (Candidate& candidate : candidates) {
    if (compute_paired_t_statistic(best_candidate->squared_errors, candidate.squared_errors) >
        warp_override_threshold) {
      best_candidate = &candidate;
    }
  }
  return std::move(*best_candidate);
}

/// Fits the forest, and sets `forest_weight` to minimize the squared error of the blend of the out-of-bag predictions
/// of the forest with `predictions`, the leave-one-out predictions of the Gaussian process. For classification, also
/// calibrates `inverse_temperature` on the blend.
void ModelFitter::blend_forest(const std::vector<Point>& points, const Matrix& labels, Matrix predictions,
                               FittedModel& fitted_model) {
  fitted_model.forest = {};
  fitted_model.forest_weight = 0;
  if (points.size() >= min_forest_label_count && !points[0].ranks.empty()) {
    const Matrix differences = subtract_matrices(
        fitted_model.forest.fit_trees(points, labels, subspace_.project_rows(labels), random_), predictions);
    const Matrix projected_differences = subspace_.project_rows(differences);
    const Matrix projected_residuals = subspace_.project_rows(subtract_matrices(labels, predictions));
    const double optimal_weight =
        compute_dot_product(projected_differences.get_elements(), projected_residuals.get_elements()) /
        compute_squared_frobenius_norm(projected_differences);
    if (optimal_weight >= min_fitted_forest_weight) fitted_model.forest_weight = std::min(optimal_weight, 1.0);
    add_scaled(predictions.get_elements(), fitted_model.forest_weight, differences.get_elements());
  }
  if (is_classification()) fitted_model.inverse_temperature = fit_inverse_temperature(predictions, labels);
}

void ModelFitter::estimate_noise(const Candidate& candidate, FittedModel& fitted_model) const {
  const auto label_count = static_cast<double>(candidate.standardized_squared_residuals.size());
  const double pooled_variance = sum_values(candidate.standardized_squared_residuals) / label_count;
  fitted_model.normalized_squared_residuals = candidate.standardized_squared_residuals;
  for (double& squared_residual : fitted_model.normalized_squared_residuals) {
    squared_residual = pooled_variance > 0 ? squared_residual / pooled_variance : 1;
  }
  // Only noise in the decision subspace affects a decision, so all outputs use the variance pooled over that subspace.
  fitted_model.noise_stddevs.assign(candidate.quadratic_forms.size(), std::sqrt(pooled_variance));
  if (problem_->get_form() != Problem::Form::regression) return;
  for (std::size_t k = 0; k < fitted_model.noise_stddevs.size(); ++k) {
    fitted_model.noise_stddevs[k] = std::sqrt(std::max(candidate.quadratic_forms[k], 0.0) / label_count);
  }
}

void ModelFitter::fit_model(const PointEncoder& encoder, const TrainingExamples& examples, bool is_full_tuning,
                            FittedModel& fitted_model) {
  EncodedExamples subsample = encode_subsample(encoder, examples, max_tuning_label_count);
  KernelTuner tuner(std::move(subsample.points), encoder.get_input_indices(), encoder.get_input_count(),
                    is_classification());
  GaussianProcess& process = fitted_model.process;
  if (examples.size() == 0) {
    process.fit_exact(tuner.tune_kernel({}, parameters_by_warp_[0], 0), {}, examples.targets, {});
    return;
  }
  if (examples.size() >= subspace_refit_factor * label_count_at_subspace_fit_) {
    subspace_.fit_covariance(*problem_, subsample.labels, random_);
    label_count_at_subspace_fit_ = examples.size();
  }
  std::vector<Warp> warps = is_classification() ? std::vector<Warp>(1) : Warp::make_candidates(examples.targets);
  const std::size_t previous_warp_kind = fitted_model.link.warp.get_kind();
  if (!is_full_tuning && previous_warp_kind < warps.size()) warps = {warps[previous_warp_kind]};
  const std::vector<Vector> previous_parameters = parameters_by_warp_;
  Candidate candidate = select_warp(tuner, subsample.labels, warps, is_full_tuning);
  if (examples.size() > max_tuning_label_count) {
    // A rule queries the items that are uncertain given the earlier labels, so an evenly spaced subsample can resemble
    // pure noise. Only a contiguous prefix has an unbiased likelihood, so the new kernel is validated on the prefix.
    subsample = encode_subsample(encoder, examples, max_basis_size, max_basis_size);
    // If a class is absent from the prefix, half of the validation set is drawn from the later examples.
    if (std::ranges::count(compute_column_means(subsample.labels), 0.0) > 0) {
      subsample = encode_subsample(encoder, examples, max_basis_size, max_basis_size / 2);
    }
    const Matrix validation_targets = subspace_.project_rows(transform_labels(candidate.link, subsample.labels));
    if (compute_profile_deviance(candidate.previous_kernel, subsample.points, validation_targets) <
        compute_profile_deviance(candidate.kernel, subsample.points, validation_targets)) {
      candidate.kernel = candidate.previous_kernel;
      parameters_by_warp_[candidate.link.warp.get_kind()] = previous_parameters[candidate.link.warp.get_kind()];
    }
  }

  subsample = encode_subsample(encoder, examples, max_basis_size, max_basis_size / 2);
  const Candidate basis_fit =
      evaluate_leave_one_out(candidate.link, candidate.kernel, subsample.points, subsample.labels, process);
  fitted_model.link = basis_fit.link;
  estimate_noise(basis_fit, fitted_model);
  blend_forest(subsample.points, subsample.labels, basis_fit.predictions, fitted_model);
  if (examples.size() <= max_basis_size) return;

  // The variance that the basis does not explain is treated as label noise.
  process.start_projection(basis_fit.kernel, std::move(subsample.points), subsample.labels.get_column_count(),
                           basis_fit.mean_variance);
  Point point;
  Vector target;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    encoder.encode_item(examples.items[i], point);
    fitted_model.link.transform_label(examples.targets.get_row(i), target);
    process.add_label(point, target, process.get_label_noise());
  }
  process.flush_labels();
}

void ModelFitter::archive(Archive& archive) {
  archive("random", random_)("subspace", subspace_)("label_count_at_subspace_fit", label_count_at_subspace_fit_);
  archive("parameters_by_warp", parameters_by_warp_);
}

}  // namespace askwhen
