#include "model/linear_loss.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "math/probabilities.h"
#include "math/vectors.h"
#include "model/loss_tuning.h"
#include "model/ridge.h"

namespace askwhen {
namespace {

/// The Huber threshold, in noise standard deviations. Under normal noise, this threshold gives 95% of the efficiency of
/// least squares.
constexpr double huber_threshold = 1.345;
/// A refit is due when the example count has grown by this factor, so the total work is linear in that count.
constexpr double refit_growth_factor = 1.2;
/// Below this example count, the validation folds are too small to rank penalties.
constexpr std::size_t min_tuning_example_count = 12;
/// The penalty does not grow with the example count, so beyond this count it has little effect on the fit.
constexpr std::size_t max_tuning_example_count = 4096;
/// An approximate refit repeats the cross-validation, which costs many fits, only after growth by this factor.
constexpr std::size_t retuning_growth_factor = 2;
/// A full refit repeats the cross-validation once the example count has grown by the reciprocal of this value.
constexpr std::size_t full_retuning_growth_divisor = 4;
/// Bounds the number of sparse coefficient rows. Fewer buckets cause more hash collisions.
constexpr std::uint32_t hash_bucket_count = 1 << 18;
/// Keeps the intercept of a class finite when a training fold contains no example of that class.
constexpr double logistic_intercept_penalty_factor = 0.01;
/// Bounds the cost of alternating between the fit and the noise estimate when the two converge slowly.
constexpr int max_scale_iteration_count = 8;
/// The alternation has converged when no output scale changes by more than this fraction.
constexpr double scale_tolerance = 0.02;

/// Converts inputs, targets and coefficients between their original units and standardized units.
class Standardizer {
 public:
  Standardizer(const Matrix& inputs, VectorView weights, const LinearEncoder& encoder, VectorView output_scales)
      : input_means_(inputs.get_column_count()),
        input_stddevs_(inputs.get_column_count(), 1),
        output_scales_(output_scales) {
    const double total_weight = std::reduce(weights.begin(), weights.end());
    for (std::size_t i = 0; i < inputs.get_row_count(); ++i)
      add_scaled(input_means_, weights[i] / total_weight, inputs.get_row(i));
    input_means_[0] = 0;
    for (std::size_t j = 1; j < input_stddevs_.size(); ++j) input_stddevs_[j] = encoder.compute_stddev(j - 1);
  }

  Matrix standardize_inputs(Matrix inputs) const {
    for (std::size_t i = 0; i < inputs.get_row_count(); ++i) {
      for (std::size_t j = 1; j < inputs.get_column_count(); ++j) {
        inputs(i, j) = (inputs(i, j) - input_means_[j]) * invert_stddev(input_stddevs_[j]);
      }
    }
    return inputs;
  }

  Matrix standardize_outputs(Matrix outputs) const { return apply_output_scales(std::move(outputs), std::divides<>()); }

  Coefficients standardize_coefficients(Coefficients coefficients) const {
    for (std::size_t j = 1; j < input_means_.size(); ++j) {
      add_scaled(coefficients.dense.get_row(0), input_means_[j], coefficients.dense.get_row(j));
      for (double& coefficient : coefficients.dense.get_row(j)) coefficient *= input_stddevs_[j];
    }
    return {standardize_outputs(std::move(coefficients.dense)), standardize_outputs(std::move(coefficients.sparse))};
  }

  Coefficients unstandardize_coefficients(Coefficients coefficients) const {
    for (std::size_t j = 1; j < input_means_.size(); ++j) {
      for (double& coefficient : coefficients.dense.get_row(j)) coefficient *= invert_stddev(input_stddevs_[j]);
      add_scaled(coefficients.dense.get_row(0), -input_means_[j], coefficients.dense.get_row(j));
    }
    return {apply_output_scales(std::move(coefficients.dense), std::multiplies<>()),
            apply_output_scales(std::move(coefficients.sparse), std::multiplies<>())};
  }

 private:
  template <class Operation>
  Matrix apply_output_scales(Matrix matrix, Operation operation) const {
    for (std::size_t i = 0; i < matrix.get_row_count(); ++i) {
      std::ranges::transform(matrix.get_row(i), output_scales_, matrix.get_row(i).begin(), operation);
    }
    return matrix;
  }

  Vector input_means_;
  Vector input_stddevs_;
  VectorView output_scales_;
};

std::size_t count_label_columns(const Schema& schema, const Problem& problem) {
  return problem.get_form() == Problem::Form::classification ? 0 : schema.labels.size();
}

}  // namespace

LinearLossModel::LinearLossModel(const Schema& schema, ProblemPointer problem, std::string_view loss_name,
                                 std::optional<double> fixed_penalty)
    : OutlierFilteredModel(problem->get_form()),
      problem_(std::move(problem)),
      loss_(make_loss(loss_name, problem_, huber_threshold)),
      fixed_penalty_(fixed_penalty),
      least_squares_model_(schema, count_label_columns(schema, *problem_), fixed_penalty),
      encoder_(schema) {
  if (loss_name == "spo+") loss_family_ = LossFamily::spo_plus;
  if (loss_name == "logistic") loss_family_ = LossFamily::logistic;
}

void LinearLossModel::update_feature_statistics(const Item& item) {
  least_squares_model_.update_feature_statistics(item);
  encoder_.update_feature_statistics(item);
}

void LinearLossModel::encode_item(const Item& item, Vector& inputs, SparseIndices& buckets) const {
  encoder_.encode_item(item, inputs, buckets);
  inputs.insert(inputs.begin(), 1);
  for (std::uint32_t& bucket : buckets) bucket %= hash_bucket_count;
}

void LinearLossModel::predict(const Item& item, Prediction& prediction) const {
  least_squares_model_.predict(item, prediction);
  if (example_weights_.empty()) return;
  thread_local Vector inputs;
  thread_local SparseIndices indices;
  encode_item(item, inputs, indices);
  // A bucket that occurs in no example maps to an out-of-range index, which `predict_outputs` ignores.
  for (std::uint32_t& index : indices) {
    const auto entry = sparse_index_by_bucket_.find(index);
    index = entry == sparse_index_by_bucket_.end() ? hash_bucket_count : entry->second;
  }
  coefficients_.predict_outputs(inputs, indices, prediction.mean);
  if (loss_family_ == LossFamily::logistic) apply_softmax(prediction.mean);
}

void LinearLossModel::discard_examples() {
  least_squares_model_.discard_examples();
  inputs_ = targets_ = {};
  sparse_indices_.clear();
  example_weights_.clear();
  coefficients_ = {};
  relative_penalty_ = initial_relative_penalty;
  example_count_at_refit_ = example_count_at_tuning_ = example_count_at_finalization_ = 0;
}

void LinearLossModel::learn_inlier(const Example& example) {
  least_squares_model_.learn_inlier(example);
  encoder_.add_indicators(example.item);
  Vector inputs;
  SparseIndices& indices = sparse_indices_.emplace_back();
  encode_item(example.item, inputs, indices);
  for (std::uint32_t& index : indices) {
    const std::uint32_t bucket = index;
    const auto next_index = static_cast<std::uint32_t>(bucket_by_sparse_index_.size());
    const auto [entry, is_new] = sparse_index_by_bucket_.try_emplace(bucket, next_index);
    if (is_new) bucket_by_sparse_index_.push_back(bucket);
    index = entry->second;
  }
  std::ranges::sort(indices);

  const std::size_t previous_output_count = targets_.get_column_count();
  const std::size_t output_count = example.target.size();
  inputs_.resize(example_weights_.size(), inputs.size());
  inputs_.append_row(inputs);
  targets_.resize(example_weights_.size(), output_count);
  targets_.append_row(example.target);
  example_weights_.push_back(example.weight);

  Vector scores;
  if (previous_output_count > 0 && output_count > previous_output_count)
    coefficients_.predict_outputs(inputs, indices, scores);
  coefficients_.dense.resize(inputs.size(), output_count);
  coefficients_.sparse.resize(bucket_by_sparse_index_.size(), output_count);
  const auto example_count = static_cast<double>(example_weights_.size());
  if (loss_family_ == LossFamily::logistic) {
    // This intercept gives a new class a probability of about 1 / `example_count` until the next refit.
    for (std::size_t k = previous_output_count; k < output_count; ++k) {
      coefficients_.dense(0, k) = apply_softmax(scores) - std::log(example_count);
    }
  } else if (previous_output_count == 0) {
    std::ranges::copy(example.target, coefficients_.dense.get_row(0).begin());
  }
  if (example_count >= refit_growth_factor * static_cast<double>(example_count_at_refit_)) {
    refit_coefficients(FitMode::approximate, estimate_output_scales());
  }
}

// The output scales are estimated from the residuals and the fit depends on the scales, so this is a fixed-point
// iteration.
void LinearLossModel::finalize_fit() {
  if (example_count_at_finalization_ == example_weights_.size()) return;
  example_count_at_finalization_ = example_weights_.size();
  least_squares_model_.finalize_fit();
  const auto is_within_tolerance = [](double previous_scale, double scale) {
    return std::abs(previous_scale - scale) <= scale_tolerance * previous_scale;
  };
  Vector output_scales = estimate_output_scales();
  for (int iteration = 0; iteration < max_scale_iteration_count; ++iteration) {
    refit_coefficients(FitMode::full, output_scales);
    const Vector previous_scales = std::exchange(output_scales, estimate_output_scales());
    if (std::ranges::equal(previous_scales, output_scales, is_within_tolerance)) return;
  }
}

Vector LinearLossModel::estimate_output_scales() const {
  Vector scales(targets_.get_column_count(), 1);
  if (loss_family_ != LossFamily::robust) return scales;
  std::vector<Vector> residuals(scales.size());
  std::vector<Vector> targets(scales.size());
  Vector prediction;
  for (std::size_t i = 0; i < example_weights_.size(); ++i) {
    coefficients_.predict_outputs(inputs_.get_row(i), sparse_indices_[i], prediction);
    for (std::size_t k = 0; k < scales.size(); ++k) {
      residuals[k].push_back(prediction[k] - targets_(i, k));
      targets[k].push_back(targets_(i, k));
    }
  }
  for (std::size_t k = 0; k < scales.size(); ++k) scales[k] = estimate_noise_scale(residuals[k], targets[k]);
  return scales;
}

void LinearLossModel::refit_coefficients(FitMode fit_mode, VectorView output_scales) {
  const std::size_t example_count = example_count_at_refit_ = example_weights_.size();
  const Standardizer standardizer(inputs_, example_weights_, encoder_, output_scales);
  TrainingSet training_set{*loss_, standardizer.standardize_inputs(inputs_), sparse_indices_,
                           standardizer.standardize_outputs(targets_), example_weights_};
  Coefficients fit = standardizer.standardize_coefficients(coefficients_);
  TrainingObjective objective{training_set, std::vector<std::size_t>(example_count),
                              Matrix(fit.dense.get_row_count(), fit.dense.get_column_count())};
  std::ranges::iota(objective.row_indices, 0UZ);

  training_set.is_separable = loss_family_ == LossFamily::robust;
  if (loss_family_ == LossFamily::logistic) training_set.intercept_penalty_factor = logistic_intercept_penalty_factor;
  if (loss_family_ == LossFamily::spo_plus) {
    training_set.curvature = estimate_spo_plus_curvature(*problem_, targets_);
    training_set.intercept_penalty_factor = 1;
    objective.penalty_center = fit_least_squares(training_set, objective.row_indices, fixed_penalty_);
  }
  const std::size_t retuning_threshold =
      fit_mode == FitMode::approximate
          ? retuning_growth_factor * example_count_at_tuning_
          : example_count_at_tuning_ + example_count_at_tuning_ / full_retuning_growth_divisor;
  if (!fixed_penalty_ && example_count >= std::max(min_tuning_example_count, retuning_threshold) &&
      example_count <= max_tuning_example_count) {
    example_count_at_tuning_ = example_count;
    relative_penalty_ =
        tune_penalty(training_set, fit, loss_family_ == LossFamily::spo_plus ? problem_.get() : nullptr);
  }
  const double mean_weight =
      std::reduce(example_weights_.begin(), example_weights_.end()) / static_cast<double>(example_count);
  objective.penalty = fixed_penalty_.value_or(relative_penalty_ * mean_weight);
  minimize_objective(objective, fit_mode, fit);
  coefficients_ = standardizer.unstandardize_coefficients(std::move(fit));
}

// `example_weights_` is kept, because `predict` depends on its size.
void LinearLossModel::discard_training_data() {
  OutlierFilteredModel::discard_training_data();
  least_squares_model_.discard_training_data();
  inputs_ = {0, inputs_.get_column_count()};
  targets_ = {0, targets_.get_column_count()};
  sparse_indices_.clear();
}

void LinearLossModel::archive(Archive& archive) {
  archive_outlier_filter(archive);
  archive("least_squares_model", least_squares_model_)("encoder", encoder_);
  archive("inputs", inputs_)("targets", targets_)("example_weights", example_weights_);
  archive("bucket_by_sparse_index", bucket_by_sparse_index_);
  archive("coefficients", coefficients_)("relative_penalty", relative_penalty_);
  archive("example_count_at_refit", example_count_at_refit_)("example_count_at_tuning", example_count_at_tuning_);
  archive("example_count_at_finalization", example_count_at_finalization_);

  // `sparse_indices_` is serialized as one field of length-prefixed lists, one list per example.
  SparseIndices flat_indices;
  for (const SparseIndices& indices : sparse_indices_) {
    flat_indices.push_back(static_cast<std::uint32_t>(indices.size()));
    flat_indices.insert(flat_indices.end(), indices.begin(), indices.end());
  }
  archive("sparse_indices", flat_indices);
  if (!archive.is_loading()) return;
  sparse_indices_.clear();
  for (auto cursor = flat_indices.begin(); cursor != flat_indices.end();) {
    const std::ptrdiff_t index_count = std::min<std::ptrdiff_t>(*cursor, flat_indices.end() - cursor - 1);
    sparse_indices_.emplace_back(cursor + 1, cursor + 1 + index_count);
    cursor += 1 + index_count;
  }
  sparse_index_by_bucket_.clear();
  for (std::uint32_t index = 0; index < bucket_by_sparse_index_.size(); ++index) {
    sparse_index_by_bucket_[bucket_by_sparse_index_[index]] = index;
  }
}

}  // namespace askwhen
