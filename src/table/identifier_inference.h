#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "table/row.h"

namespace askwhen {

enum class IdentifierKind : std::uint8_t {
  none,
  row_index,  ///< Numbers the rows of one file, and therefore does not identify an item across files.
  item_id,
};

/// Classifies a column by its `name` and its non-missing `cells`. An identifier has a conventional name, such as "id"
/// or "order_id", and no repeated value.
IdentifierKind infer_identifier_kind(std::string_view name, std::span<const Cell> cells);

}  // namespace askwhen
