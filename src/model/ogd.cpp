#include "model/ogd.h"

#include <algorithm>
#include <cmath>

#include "askwhen/error.h"
#include "math/euclidean_distance.h"
#include "math/probabilities.h"
#include "math/vectors.h"
#include "model/model_options.h"

namespace askwhen {

OgdModel::OgdModel(const Schema& schema, std::size_t output_count, const ModelSettings& settings)
    : is_classification_(output_count == 0),
      diameter_(settings.diameter.value_or(default_diameter)),
      smoothness_(settings.smoothness.value_or(compute_normalized_smoothness())),
      encoder_(schema),
      label_center_(output_count) {
  if (settings.loss.value_or("squared") != "squared") {
    throw InputError("the ogd model is fitted to the squared loss; remove the loss, or use the linear model");
  }
  // These ranges keep the loss scale and the regret bound far from overflow and underflow.
  if (!(diameter_ >= 1e-6 && diameter_ <= 1e6)) throw InputError("model.diameter must be from 1e-6 to 1e6");
  if (!(smoothness_ >= 1e-12 && smoothness_ <= 1e6)) throw InputError("model.smoothness must be from 1e-12 to 1e6");
}

double OgdModel::compute_normalized_smoothness() const { return 2 / std::pow(1 + diameter_ / 2, 2); }

// A smaller H is satisfied by scaling the loss down further. A larger H is a valid bound without scaling.
double OgdModel::get_loss_scale() const {
  return 2 * label_radius_ * label_radius_ / std::min(smoothness_, compute_normalized_smoothness());
}

void OgdModel::predict(const Item& item, Prediction& prediction) const {
  prediction.mean = label_center_;
  if (const OptimizerState* optimizer = contexts_.find(item.context)) {
    encoder_.encode_item(item, prediction.encoding);
    const VectorView inputs = VectorView(prediction.encoding).first(optimizer->weights.get_column_count());
    for (std::size_t k = 0; k < optimizer->weights.get_row_count(); ++k)
      prediction.mean[k] += compute_dot_product(optimizer->weights.get_row(k), inputs);
  }
  if (is_classification_) project_to_simplex(prediction.mean);
}

void OgdModel::update_label_scale(VectorView target) {
  label_center_.resize(target.size());
  if (++label_count_ <= warmup_label_count && !is_classification_) {
    for (std::size_t k = 0; k < target.size(); ++k) label_center_[k] += (target[k] - label_center_[k]) / label_count_;
  }
  label_radius_ = std::max(label_radius_, std::sqrt(compute_squared_distance(target, label_center_)));
}

void OgdModel::learn(const Example& example) {
  thread_local Vector inputs;
  thread_local Vector residuals;
  update_label_scale(example.target);
  encoder_.add_indicators(example.item);
  encoder_.encode_item(example.item, inputs);
  auto& [weights, squared_gradient_sum] = contexts_[example.item.context];
  weights.resize(label_center_.size(), inputs.size());
  residuals.resize(label_center_.size());
  for (std::size_t k = 0; k < residuals.size(); ++k) {
    residuals[k] = label_center_[k] + compute_dot_product(weights.get_row(k), inputs) - example.target[k];
  }
  last_squared_error_ = compute_dot_product(residuals, residuals);
  // The step is invariant to the scale of the loss, so the gradient's constant factors are omitted.
  squared_gradient_sum += example.weight * example.weight * last_squared_error_ * compute_dot_product(inputs, inputs);
  if (squared_gradient_sum == 0) return;
  const double step_size = diameter_ * label_radius_ * example.weight / std::sqrt(2 * squared_gradient_sum);
  for (std::size_t k = 0; k < residuals.size(); ++k) add_scaled(weights.get_row(k), -step_size * residuals[k], inputs);
  const double max_weight_norm = diameter_ / 2 * label_radius_;
  const double weight_norm = std::sqrt(compute_dot_product(weights.get_elements(), weights.get_elements()));
  if (weight_norm <= max_weight_norm) return;
  for (double& weight : weights.get_elements()) weight *= max_weight_norm / weight_norm;
}

void OgdModel::reset_step_sizes() {
  for (OptimizerState& optimizer : contexts_) optimizer.squared_gradient_sum = 0;
}

void OgdModel::archive(Archive& archive) {
  archive("encoder", encoder_)("contexts", contexts_)("label_count", label_count_);
  archive("label_center", label_center_)("label_radius", label_radius_);
}

ModelDescriptor describe_ogd_model() {
  const auto create_model = [](const MethodContext& context) {
    return std::make_unique<OgdModel>(context.schema, context.get_output_count(), context.settings.model);
  };
  return {.name = "ogd",
          .help = "online gradient descent",
          .options = {define_loss_option(),
                      ModelOption::define_option(&ModelSettings::diameter, "diameter",
                                                 "The diameter D of the ogd model's weight set (4)", positive_range),
                      ModelOption::define_option(&ModelSettings::smoothness, "smoothness",
                                                 "The smoothness H of the ogd model's loss", positive_range)},
          .create = create_model};
}

}  // namespace askwhen
