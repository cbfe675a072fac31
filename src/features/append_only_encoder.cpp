#include "features/append_only_encoder.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "features/feature_hashing.h"
#include "math/vectors.h"

namespace askwhen {
namespace {

/// Distinguishes indicator keys from bucket indices.
constexpr std::uint32_t indicator_key_bit = 1U << 31U;

/// Calls `visit_indicator(key)` for each indicator that is 1 for `item`, and `visit_word(hash)` for each word.
/// All items of one encoder have the same context, so the context column gets no indicator.
template <class IndicatorVisitor, class WordVisitor>
void visit_feature_keys(const Schema& schema, const Item& item, const KeyIndex& keys, IndicatorVisitor visit_indicator,
                        WordVisitor visit_word) {
  thread_local std::vector<std::uint32_t> hashes;
  std::size_t numeric_index = 0;
  std::size_t string_index = 0;
  for (std::size_t j = 0; j < schema.features.size(); ++j) {
    const Column& column = schema.features[j];
    if (column.is_numeric()) {
      if (std::isnan(item.numbers[numeric_index++])) visit_indicator(hash_category("", j) | indicator_key_bit);
      continue;
    }
    const std::string& cell = item.string_features[string_index++];
    if (column.type == ColumnType::text) {
      hashes.clear();
      hash_words(cell, j, hashes);
      for (const std::uint32_t hash : hashes) visit_word(hash);
    } else if (column.name != schema.context || cell != item.context) {
      const std::uint32_t exact_key = hash_exact_spelling(cell, j) | indicator_key_bit;
      visit_indicator(keys.find(exact_key) ? exact_key : hash_category(cell, j) | indicator_key_bit);
    }
  }
}

}  // namespace

bool AppendOnlyEncoder::encode_numbers(const Item& item, Vector& inputs) const {
  inputs.resize(1 + origin_.size());
  inputs[0] = 1;
  for (std::size_t j = 0; j < origin_.size(); ++j) inputs[1 + j] = item.numbers[j] - origin_[j];
  const bool has_all_values = !has_nan(inputs);
  if (!has_all_values) std::ranges::replace_if(inputs, [](double input) { return std::isnan(input); }, 0);
  inputs.resize(inputs.size() + keys_.get_keys().size());
  return has_all_values && origin_.size() == item.numbers.size() && item.string_features.empty();
}

void AppendOnlyEncoder::register_item(const Schema& schema, const Item& item, Vector& inputs) {
  if (encode_numbers(item, inputs)) return;
  origin_.resize(item.numbers.size(), std::numeric_limits<double>::quiet_NaN());
  for (std::size_t j = 0; j < origin_.size(); ++j) {
    if (std::isnan(origin_[j])) origin_[j] = item.numbers[j];
  }
  const auto visit_word = [&](std::uint32_t hash) { keys_.insert(hash % bucket_count); };
  const auto visit_indicator = [&](std::uint32_t key) {
    if (keys_.find(key)) return;
    if (indicator_count_ == max_indicator_count) {
      visit_word(key);
    } else {
      keys_.insert(key);
      ++indicator_count_;
    }
  };
  visit_feature_keys(schema, item, keys_, visit_indicator, visit_word);
  encode_item(schema, item, inputs);
}

void AppendOnlyEncoder::encode_item(const Schema& schema, const Item& item, Vector& inputs) const {
  if (encode_numbers(item, inputs)) return;
  const std::size_t key_offset = 1 + origin_.size();
  const auto visit_word = [&](std::uint32_t hash) {
    if (const auto key_index = keys_.find(hash % bucket_count))
      inputs[key_offset + *key_index] += (hash & bucket_count) == 0 ? 1 : -1;
  };
  const auto visit_indicator = [&](std::uint32_t key) {
    if (const auto key_index = keys_.find(key)) {
      inputs[key_offset + *key_index] = 1;
    } else if (indicator_count_ == max_indicator_count) {
      visit_word(key);
    }
  };
  visit_feature_keys(schema, item, keys_, visit_indicator, visit_word);
}

void AppendOnlyEncoder::archive(Archive& archive) {
  std::vector<std::uint32_t> keys = keys_.get_keys();
  archive("origin", origin_)("keys", keys)("indicator_count", indicator_count_);
  if (!archive.is_loading()) return;
  keys_.clear();
  for (const std::uint32_t key : keys) keys_.insert(key);
}

}  // namespace askwhen
