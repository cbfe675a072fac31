#include "askwhen/item.h"

#include <algorithm>

#include "askwhen/archive.h"

namespace askwhen {

void Column::archive(Archive& archive) { archive("name", name)("type", type); }

Schema Schema::numeric(std::size_t feature_count, std::size_t label_column_count) {
  Schema schema;
  for (std::size_t j = 0; j < feature_count; ++j) schema.features.push_back({"x_" + std::to_string(j)});
  for (std::size_t j = 0; j < label_column_count; ++j) schema.labels.push_back("y_" + std::to_string(j));
  return schema;
}

std::size_t Schema::count_numeric_columns() const {
  return static_cast<std::size_t>(std::ranges::count_if(features, &Column::is_numeric));
}

void Schema::archive(Archive& archive) {
  archive("features", features)("labels", labels)("id", id)("context", context);
}

void Item::archive(Archive& archive) {
  archive("numbers", numbers)("string_features", string_features)("id", id)("context", context);
}

}  // namespace askwhen
