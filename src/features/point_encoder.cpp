#include "features/point_encoder.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "features/feature_hashing.h"

namespace askwhen {
namespace {

/// Bounds the number of one-hot coordinates per column, each of which adds to the cost of the kernel.
constexpr std::size_t max_level_count = 32;

/// A category that occurs only once gets a sparse entry instead of a coordinate.
constexpr std::size_t min_level_occurrence_count = 2;

/// The one-hot scales make the distance between two categories comparable to the mean distance between two random
/// values of a numeric column.
constexpr float one_hot_value_scale = 1.2F;
constexpr float one_hot_rank_scale = 0.7F;

/// The value of the sparse entry for a rare category. A larger value increases the similarity of items that share it.
constexpr float rare_category_weight = 0.5F;

double compute_floor_modulo(double value, double period) { return value - period * std::floor(value / period); }

}  // namespace

double PointEncoder::NumericInput::extract_value(const Item& item) const {
  const double value = item.numbers[column_index];
  switch (component) {
    case Component::value:
      break;
    case Component::missing_indicator:
      return std::isnan(value) ? 1 : 0;
    case Component::time_of_day:
      // Rounding to integer seconds prevents floating-point error from making a constant time appear to vary.
      return compute_floor_modulo(std::round(value * 86'400), 86'400);
    case Component::weekday:
      return compute_floor_modulo(std::floor(value) + 3, 7);  // The Unix epoch is a Thursday.
    case Component::day_of_year:
      return compute_floor_modulo(std::floor(value), 365.2425);
  }
  return value;
}

PointEncoder::PointEncoder(const Schema& schema) {
  std::size_t numeric_index = 0;
  for (const Column& feature : schema.features) {
    if (!feature.is_numeric()) {
      string_feature_types_.push_back(feature.type);
      continue;
    }
    numeric_inputs_.insert(numeric_inputs_.end(),
                           {{numeric_index, Component::value}, {numeric_index, Component::missing_indicator}});
    if (feature.type == ColumnType::date) {
      numeric_inputs_.insert(numeric_inputs_.end(), {{numeric_index, Component::time_of_day},
                                                     {numeric_index, Component::weekday},
                                                     {numeric_index, Component::day_of_year}});
    }
    ++numeric_index;
  }
  category_levels_.resize(string_feature_types_.size());
  text_vectorizers_.resize(string_feature_types_.size());
}

void PointEncoder::fit_items(const std::vector<const Item*>& items) {
  input_indices_.clear();
  scalers_.clear();
  for (std::uint32_t input_index = 0; input_index < numeric_inputs_.size(); ++input_index) {
    Vector values;
    values.reserve(items.size());
    for (const Item* item : items) {
      if (const double value = numeric_inputs_[input_index].extract_value(*item); !std::isnan(value)) {
        values.push_back(value);
      }
    }
    if (auto scaler = NumericScaler::fit_values(std::move(values))) {
      input_indices_.push_back(input_index);
      scalers_.push_back(std::move(*scaler));
    }
  }
  for (std::size_t column_index = 0; column_index < string_feature_types_.size(); ++column_index) {
    if (string_feature_types_[column_index] == ColumnType::category) {
      fit_category_levels(items, column_index);
      continue;
    }
    std::vector<std::string_view> texts;
    texts.reserve(items.size());
    for (const Item* item : items) texts.emplace_back(item->string_features[column_index]);
    text_vectorizers_[column_index].fit_texts(texts, column_index);
  }
}

void PointEncoder::fit_category_levels(const std::vector<const Item*>& items, std::size_t column_index) {
  std::map<std::uint32_t, std::size_t> count_by_hash;
  for (const Item* item : items) ++count_by_hash[hash_category(item->string_features[column_index], column_index)];
  std::vector<std::pair<std::uint32_t, std::size_t>> sorted_levels(count_by_hash.begin(), count_by_hash.end());
  std::ranges::stable_sort(sorted_levels, std::greater(), [](const auto& level) { return level.second; });
  CategoryLevels& levels = category_levels_[column_index] = {};
  for (const auto& [hash, occurrence_count] : sorted_levels) {
    if (occurrence_count < min_level_occurrence_count || levels.hashes.size() == max_level_count) break;
    levels.hashes.push_back(hash);
    levels.frequencies.push_back(static_cast<float>(occurrence_count) / static_cast<float>(items.size()));
    input_indices_.push_back(static_cast<std::uint32_t>(numeric_inputs_.size() + column_index));
  }
}

void PointEncoder::encode_category(const Item& item, std::size_t column_index, Point& point) const {
  const std::uint32_t hash = hash_category(item.string_features[column_index], column_index);
  const CategoryLevels& levels = category_levels_[column_index];
  for (std::size_t k = 0; k < levels.hashes.size(); ++k) {
    const float centered_indicator = (levels.hashes[k] == hash ? 1.0F : 0.0F) - levels.frequencies[k];
    point.values.push_back(one_hot_value_scale * centered_indicator);
    point.ranks.push_back(one_hot_rank_scale * centered_indicator);
  }
  if (!std::ranges::contains(levels.hashes, hash)) point.sparse_entries.push_back({hash, rare_category_weight});
}

void PointEncoder::encode_item(const Item& item, Point& point) const {
  point.values.resize(scalers_.size());
  point.ranks.resize(scalers_.size());
  point.sparse_entries.clear();
  for (std::size_t j = 0; j < scalers_.size(); ++j) {
    const auto [value, rank] = scalers_[j](numeric_inputs_[input_indices_[j]].extract_value(item));
    point.values[j] = value;
    point.ranks[j] = rank;
  }
  for (std::size_t column_index = 0; column_index < string_feature_types_.size(); ++column_index) {
    if (string_feature_types_[column_index] == ColumnType::category) {
      encode_category(item, column_index, point);
    } else {
      text_vectorizers_[column_index].encode_text(item.string_features[column_index], point.sparse_entries);
    }
  }
}

void PointEncoder::archive(Archive& archive) {
  archive("input_indices", input_indices_)("scalers", scalers_);
  archive("category_levels", category_levels_)("text_vectorizers", text_vectorizers_);
}

}  // namespace askwhen
