#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/row.h"

namespace askwhen {

/// Parses a JSON object into text cells. A number keeps its source text, and null becomes an empty cell. The member
/// `key` of the nested object `name` is the column `name.key`. Nested arrays are flattened; an array of one value is
/// then that value, and an empty array is an empty cell.
class JsonRowParser {
 public:
  /// Returns the values in the column order of `header`, valid until the next call. Adds unknown keys to `header`.
  /// Throws InputError, without a source location, unless `json` is exactly one object.
  std::span<const Cell> parse_row(std::string_view json, Header& header);
  /// Returns whether the keys of the last object were exactly the first `key_count` columns of the header.
  bool has_only_leading_keys(std::size_t key_count) const;
  /// Throws InputError unless `json` is exactly one JSON value within `table_limits`.
  static void validate_json(std::string_view json);

 private:
  class SaxHandler;
  struct Value {
    std::string text;
    Cell::Kind kind = Cell::Kind::text;
    bool is_present = false;
  };

  std::vector<Value> values_;
  std::vector<Cell> cells_;
};

}  // namespace askwhen
