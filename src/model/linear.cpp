#include "model/linear.h"

#include <cmath>

#include "math/vectors.h"

namespace askwhen {
namespace {

thread_local std::vector<std::uint32_t> hash_buffer;

}  // namespace

LinearModel::LinearModel(const Schema& schema, std::size_t output_count, std::optional<double> fixed_penalty,
                         Problem::Form form)
    : OutlierFilteredModel(output_count == 0 ? Problem::Form::classification : form),
      is_classifier_(output_count == 0),
      output_count_(output_count),
      encoder_(schema),
      ridge_(fixed_penalty) {}

// `prediction.encoding` holds the centered dense inputs, followed by the leverage of the hashed inputs.
// `prediction.model_cache` holds the feature hashes.
void LinearModel::predict(const Item& item, Prediction& prediction) const {
  encoder_.encode_item(item, prediction.encoding, hash_buffer);
  ridge_.center_input(prediction.encoding);
  ridge_.predict_outputs(prediction.encoding, prediction.mean);
  prediction.mean.resize(output_count_);
  prediction.encoding.push_back(sparse_weights_.add_prediction(hash_buffer, prediction.mean));
  if (auto* cached_hashes = std::any_cast<FeatureHashes>(&prediction.model_cache)) {
    *cached_hashes = hash_buffer;
  } else if (!hash_buffer.empty()) {
    prediction.model_cache = hash_buffer;
  }
}

std::optional<double> LinearModel::compute_uncertainty(const Item& /*item*/, const Prediction& prediction) const {
  if (label_count_ == 0) return 1;
  const VectorView encoding = prediction.encoding;
  const double mean_weight = ridge_.get_total_weight() / label_count_;
  return std::sqrt(ridge_.compute_leverage(encoding.first(encoding.size() - 1)) + encoding.back() / mean_weight);
}

void LinearModel::discard_examples() {
  label_count_ = 0;
  ridge_.discard_examples();
  sparse_weights_ = {};
}

void LinearModel::learn_inlier(const Example& example) {
  thread_local Vector dense_inputs;
  thread_local Vector residual;
  thread_local Vector partial_prediction;
  output_count_ = example.target.size();
  label_count_ += 1;
  encoder_.add_indicators(example.item);
  encoder_.encode_item(example.item, dense_inputs, hash_buffer);

  // One backfitting step: `ridge_` fits the residual of `sparse_weights_`, which then fits the remaining residual.
  partial_prediction.assign(output_count_, 0);
  sparse_weights_.add_prediction(hash_buffer, partial_prediction);
  residual.assign(example.target.begin(), example.target.end());
  add_scaled(residual, -1, partial_prediction);
  ridge_.add_example(dense_inputs, residual, example.weight);
  if (ridge_.is_refit_due()) finalize_fit();
  if (input_stddevs_.size() < dense_inputs.size()) {
    input_means_.resize(dense_inputs.size());
    input_stddevs_.resize(dense_inputs.size(), encoder_.compute_stddev(dense_inputs.size() - 1));
    ++generation_;
  }
  if (hash_buffer.empty()) return;
  ridge_.center_input(dense_inputs);
  ridge_.predict_outputs(dense_inputs, partial_prediction);
  add_scaled(residual, -1, partial_prediction);
  sparse_weights_.update_weights(hash_buffer, residual, example.weight * label_count_ / ridge_.get_total_weight());
}

void LinearModel::finalize_fit() {
  if (label_count_ == 0) return;
  input_means_.clear();
  input_stddevs_.clear();
  for (std::size_t j = 0; j < encoder_.size(); ++j) {
    input_means_.push_back(encoder_.get_mean(j));
    input_stddevs_.push_back(encoder_.compute_stddev(j));
  }
  ++generation_;
  ridge_.refit_weights(input_stddevs_);
}

void LinearModel::archive(Archive& archive) {
  archive_outlier_filter(archive);
  archive("output_count", output_count_)("label_count", label_count_)("encoder", encoder_);
  archive("ridge", ridge_)("sparse_weights", sparse_weights_);
  archive("input_means", input_means_)("input_stddevs", input_stddevs_)("generation", generation_);
}

}  // namespace askwhen
