#include "features/linear_encoder.h"

#include <cmath>

#include "features/feature_hashing.h"
#include "math/vectors.h"

namespace askwhen {

LinearEncoder::LinearEncoder(const Schema& schema) {
  for (const Column& column : schema.features) {
    if (column.is_numeric()) {
      moments_.emplace_back();
    } else {
      string_feature_types_.push_back(column.type);
    }
  }
}

template <class Visitor>
void LinearEncoder::visit_indicators(const Item& item, Visitor visitor) const {
  for (std::size_t j = 0; j < moments_.size(); ++j) {
    if (std::isnan(item.numbers[j])) visitor(hash_category("", string_feature_types_.size() + j));
  }
  for (std::size_t j = 0; j < string_feature_types_.size(); ++j) {
    if (string_feature_types_[j] != ColumnType::category) continue;
    const std::string& cell = item.string_features[j];
    const std::uint32_t key = hash_category(cell, j);
    const std::uint32_t exact_key = hash_exact_spelling(cell, j);
    visitor(exact_key != key && input_index_by_key_.contains(exact_key) ? exact_key : key);
  }
}

void LinearEncoder::update_feature_statistics(const Item& item) {
  for (std::size_t j = 0; j < moments_.size(); ++j) {
    if (!std::isnan(item.numbers[j])) moments_[j].add_sample(item.numbers[j]);
  }
}

void LinearEncoder::add_indicators(const Item& item) {
  visit_indicators(item, [&](std::uint32_t key) {
    if (indicator_keys_.size() < max_indicator_count && input_index_by_key_.try_emplace(key, size()).second) {
      indicator_keys_.push_back(key);
    }
  });
}

void LinearEncoder::encode_item(const Item& item, Vector& dense_inputs,
                                std::vector<std::uint32_t>& sparse_hashes) const {
  dense_inputs = item.numbers;
  dense_inputs.resize(size());
  sparse_hashes.clear();
  if (item.string_features.empty() && !has_nan(item.numbers)) return;
  for (std::size_t j = 0; j < moments_.size(); ++j) {
    if (std::isnan(dense_inputs[j])) dense_inputs[j] = moments_[j].mean;
  }
  visit_indicators(item, [&](std::uint32_t key) {
    if (const auto entry = input_index_by_key_.find(key); entry != input_index_by_key_.end()) {
      dense_inputs[entry->second] = 1;
    } else {
      sparse_hashes.push_back(key);
    }
  });
  for (std::size_t j = 0; j < string_feature_types_.size(); ++j) {
    if (string_feature_types_[j] == ColumnType::text) hash_words(item.string_features[j], j, sparse_hashes);
  }
}

double LinearEncoder::compute_stddev(std::size_t input_index) const {
  // The maximum standard deviation of a Bernoulli variable.
  constexpr double indicator_stddev = 0.5;
  return input_index < moments_.size() ? std::sqrt(moments_[input_index].get_variance()) : indicator_stddev;
}

void LinearEncoder::archive(Archive& archive) {
  archive("moments", moments_)("indicator_keys", indicator_keys_);
  input_index_by_key_.clear();
  for (std::size_t k = 0; k < indicator_keys_.size(); ++k) {
    input_index_by_key_[indicator_keys_[k]] = moments_.size() + k;
  }
}

}  // namespace askwhen
