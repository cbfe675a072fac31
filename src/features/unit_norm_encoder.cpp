#include "features/unit_norm_encoder.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "math/vectors.h"

namespace askwhen {
namespace {

/// The number of hash buckets for words, which trades hash collisions against the input dimension.
constexpr std::size_t word_bucket_count = 1024;

/// Standardized inputs are clamped to this magnitude, so that a trending feature cannot dominate the norm.
constexpr double max_standardized_magnitude = 6;

}  // namespace

UnitNormEncoder::UnitNormEncoder(const Schema& schema)
    : encoder_(schema),
      bucket_count_(std::ranges::contains(schema.features, ColumnType::text, &Column::type) ? word_bucket_count : 0),
      centers_(encoder_.size()),
      inverse_scales_(encoder_.size()) {}

void UnitNormEncoder::update_feature_statistics(const Item& item) {
  if (++item_count_ <= warmup_item_count) {
    encoder_.update_feature_statistics(item);
    warmup_items_.push_back(item);
    if (std::has_single_bit(item_count_)) refit_scaling();
    if (item_count_ == warmup_item_count) warmup_items_ = {};
  }
  // A feature that has been constant is scaled by its first deviation, which leaves earlier encodings unchanged.
  for (std::size_t j = 0; j < inverse_scales_.size(); ++j) {
    if (inverse_scales_[j] > 0) continue;
    const double deviation = std::abs(item.numbers[j] - centers_[j]);
    if (std::isnormal(deviation)) inverse_scales_[j] = 1 / deviation;
  }
}

void UnitNormEncoder::refit_scaling() {
  for (std::size_t j = 0; j < centers_.size(); ++j) {
    centers_[j] = encoder_.get_mean(j);
    inverse_scales_[j] = encoder_.compute_stddev(j) > 0 ? 1 / encoder_.compute_stddev(j) : 0;
  }
  Vector inputs;
  max_norm_ = 1;
  for (const Item& item : warmup_items_) {
    standardize_item(item, inputs);
    max_norm_ = std::max(max_norm_, std::sqrt(compute_dot_product(inputs, inputs)));
  }
}

void UnitNormEncoder::standardize_item(const Item& item, Vector& inputs) const {
  thread_local Vector dense_inputs;
  thread_local std::vector<std::uint32_t> word_hashes;
  encoder_.encode_item(item, dense_inputs, word_hashes);
  const std::size_t numeric_count = centers_.size();
  inputs.assign(size(), 0);
  inputs[0] = 1;
  for (std::size_t j = 0; j < numeric_count; ++j) {
    inputs[1 + j] = std::clamp((dense_inputs[j] - centers_[j]) * inverse_scales_[j], -max_standardized_magnitude,
                               max_standardized_magnitude);
  }
  for (std::size_t j = numeric_count; j < dense_inputs.size(); ++j) inputs[1 + bucket_count_ + j] = dense_inputs[j];
  if (bucket_count_ == 0) return;
  for (const std::uint32_t word_hash : word_hashes) inputs[1 + numeric_count + word_hash % bucket_count_] = 1;
}

void UnitNormEncoder::encode_item(const Item& item, Vector& inputs) const {
  standardize_item(item, inputs);
  const double inverse_norm = 1 / std::max(max_norm_, std::sqrt(compute_dot_product(inputs, inputs)));
  for (double& input : inputs) input *= inverse_norm;
}

void UnitNormEncoder::archive(Archive& archive) {
  archive("encoder", encoder_)("item_count", item_count_)("warmup_items", warmup_items_);
  archive("origins", centers_)("inverse_scales", inverse_scales_)("max_norm", max_norm_);
}

}  // namespace askwhen
