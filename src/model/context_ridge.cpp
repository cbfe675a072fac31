#include "model/context_ridge.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "math/probabilities.h"
#include "math/vectors.h"

namespace askwhen {
namespace {

/// Without a penalty, rounding error would determine the weights of collinear inputs.
constexpr double min_ridge_penalty = 1e-9;
/// A scale is updated only when an input exceeds this multiple of it, so the number of updates is logarithmic.
constexpr double max_scale_ratio = 2;

}  // namespace

ContextRidge::ContextRidge(Schema schema, std::size_t output_count, std::optional<double> ridge_penalty)
    : schema_(std::move(schema)),
      is_classification_(output_count == 0),
      penalty_(std::max(ridge_penalty.value_or(default_penalty), min_ridge_penalty)),
      target_means_(output_count) {}

void ContextRidge::validate_item(const Item& item) const {
  // Text and categorical features add inputs over time, so a new context is assumed to reach the mean context size.
  const std::size_t input_count = schema_.features.size() + 1;
  contexts_.check_capacity(item.context, std::max(input_count * input_count,
                                                  matrix_element_count_ / std::max<std::size_t>(contexts_.size(), 1)));
}

// A penalty increase is equivalent to an additional row with label 0.
void ContextRidge::increase_feature_scale(ContextFit& context, std::size_t input_index, double scale) const {
  Vector row(context.feature_scales.size());
  row[input_index] = scale;
  context.fit.add_row(row, {}, penalty_ * (1 - std::pow(context.feature_scales[input_index] / scale, 2)));
  context.feature_scales[input_index] = scale;
}

void ContextRidge::update_feature_statistics(const Item& item) {
  ContextFit& context = contexts_[item.context];
  context.encoder.register_item(schema_, item, inputs_);
  matrix_element_count_ +=
      inputs_.size() * inputs_.size() - context.feature_scales.size() * context.feature_scales.size();
  context.feature_scales.resize(inputs_.size());
  for (std::size_t j = 1; j < inputs_.size(); ++j) {
    if (std::abs(inputs_[j]) > max_scale_ratio * context.feature_scales[j])
      increase_feature_scale(context, j, std::abs(inputs_[j]));
  }
}

void ContextRidge::copy_feature_statistics(const Model& source_model) {
  const auto& source = dynamic_cast<const ContextRidge&>(source_model);
  matrix_element_count_ = source.matrix_element_count_;
  for (std::size_t i = 0; i < source.contexts_.size(); ++i) {
    const ContextFit& source_context = source.contexts_.at(i);
    ContextFit& context = contexts_[source.contexts_.get_names()[i]];
    context.encoder = source_context.encoder;
    context.feature_scales.resize(source_context.feature_scales.size());
    for (std::size_t j = 1; j < source_context.feature_scales.size(); ++j) {
      if (source_context.feature_scales[j] > 0) increase_feature_scale(context, j, source_context.feature_scales[j]);
    }
  }
}

// `prediction.encoding` contains the inputs, followed by their leverage.
void ContextRidge::predict(const Item& item, Prediction& prediction) const {
  double leverage = std::numeric_limits<double>::infinity();
  prediction.encoding.clear();
  prediction.mean.clear();
  if (const ContextFit* context = contexts_.find(item.context)) {
    context->encoder.encode_item(schema_, item, prediction.encoding);
    leverage = context->fit.predict_targets(prediction.encoding, prediction.mean);
  }
  prediction.encoding.push_back(leverage);
  if (prediction.mean.empty()) prediction.mean = target_means_;
  prediction.mean.resize(target_means_.size());
  if (is_classification_) project_to_simplex(prediction.mean);
}

VectorView ContextRidge::get_inputs(const Prediction& prediction) {
  return VectorView(prediction.encoding).first(prediction.encoding.size() - 1);
}

void ContextRidge::learn(const Example& example) {
  ContextFit& context = contexts_[example.item.context];
  const double previous_objective = context.fit.get_residual_sum_of_squares();
  context.encoder.encode_item(schema_, example.item, inputs_);
  context.fit.add_row(inputs_, example.target, example.weight);
  if (!example.is_queried) context.history_objective += context.fit.get_residual_sum_of_squares() - previous_objective;

  const std::size_t output_count = example.target.size();
  total_weight_ += example.weight;
  target_means_.resize(output_count);
  min_targets_.resize(output_count, std::numeric_limits<double>::infinity());
  max_targets_.resize(output_count, -std::numeric_limits<double>::infinity());
  for (std::size_t k = 0; k < output_count; ++k) {
    target_means_[k] += (example.target[k] - target_means_[k]) * example.weight / total_weight_;
    min_targets_[k] = std::min(min_targets_[k], example.target[k]);
    max_targets_[k] = std::max(max_targets_[k], example.target[k]);
  }
}

double ContextRidge::compute_max_loss(VectorView prediction) const {
  if (is_classification_) return 1 + compute_dot_product(prediction, prediction);
  double loss = 0;
  for (std::size_t k = 0; k < min_targets_.size(); ++k) {
    const double max_residual = std::max(max_targets_[k] - prediction[k], prediction[k] - min_targets_[k]);
    loss += max_residual * max_residual;
  }
  return loss;
}

void ContextRidge::ContextFit::archive(Archive& archive) {
  archive("encoder", encoder)("feature_scales", feature_scales)("fit", fit)("history_objective", history_objective);
}

void ContextRidge::archive(Archive& archive) {
  archive("contexts", contexts_)("total_weight", total_weight_);
  archive("target_means", target_means_)("min_targets", min_targets_)("max_targets", max_targets_);
  matrix_element_count_ = 0;
  for (const ContextFit& context : contexts_)
    matrix_element_count_ += context.feature_scales.size() * context.feature_scales.size();
}

}  // namespace askwhen
