#pragma once

#include <cstdint>
#include <vector>

#include "askwhen/archive.h"
#include "askwhen/item.h"
#include "features/numeric_scaler.h"
#include "features/point.h"
#include "features/tfidf_vectorizer.h"

namespace askwhen {

/// Encodes items as points, using the statistics of the items that were last passed to `fit_items`.
///
/// A number column yields a value coordinate, and a missing-value indicator if some of its cells are empty. A date
/// column also yields the time of day, the weekday and the day of the year. A category column yields a one-hot
/// coordinate for each frequent category, and a sparse entry for any other. A text column yields a TF-IDF vector.
class PointEncoder {
 public:
  explicit PointEncoder(const Schema& schema);

  void fit_items(const std::vector<const Item*>& items);
  void encode_item(const Item& item, Point& point) const;

  /// Returns the index of the input from which each coordinate derives. Input indices are stable across fits, and all
  /// coordinates of a category column have the same index.
  const std::vector<std::uint32_t>& get_input_indices() const { return input_indices_; }
  std::size_t get_input_count() const { return numeric_inputs_.size() + string_feature_types_.size(); }

  void archive(Archive& archive);

 private:
  enum class Component : std::uint8_t { value, missing_indicator, time_of_day, weekday, day_of_year };
  /// A scalar that is derived from one numeric feature.
  struct NumericInput {
    std::size_t column_index;
    Component component;
    double extract_value(const Item& item) const;
  };
  /// The most frequent categories of one column, and their relative frequencies.
  struct CategoryLevels {
    std::vector<std::uint32_t> hashes;
    std::vector<float> frequencies;
    void archive(Archive& archive) { archive("hashes", hashes)("frequencies", frequencies); }
  };

  void fit_category_levels(const std::vector<const Item*>& items, std::size_t column_index);
  void encode_category(const Item& item, std::size_t column_index, Point& point) const;

  std::vector<NumericInput> numeric_inputs_;
  std::vector<ColumnType> string_feature_types_;
  std::vector<std::uint32_t> input_indices_;
  std::vector<NumericScaler> scalers_;  ///< One scaler for each numeric coordinate; those coordinates come first.
  std::vector<CategoryLevels> category_levels_;    ///< Indexed by string feature.
  std::vector<TfidfVectorizer> text_vectorizers_;  ///< Indexed by string feature.
};

}  // namespace askwhen
