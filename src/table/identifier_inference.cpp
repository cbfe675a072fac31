#include "table/identifier_inference.h"

#include <algorithm>
#include <array>
#include <string>
#include <unordered_set>

#include "base/text.h"
#include "base/value_spelling.h"
#include "table/date_parser.h"
#include "table/number_parser.h"

namespace askwhen {
namespace {

/// In fewer rows, the values of a foreign key such as store_id are often distinct by chance.
constexpr std::size_t min_distinct_key_count = 20;

constexpr auto id_names = std::to_array<std::string_view>({"id", "_id", "uuid", "guid"});
constexpr auto id_suffixes = std::to_array<std::string_view>({"_id", "_uuid", "_guid"});
constexpr auto row_index_names = std::to_array<std::string_view>(
    {"#", "no", "no.", "nr", "nr.", "index", "idx", "row", "rowid", "row_id", "rownames", "rownumber", "row_number"});

}  // namespace

IdentifierKind infer_identifier_kind(std::string_view name, std::span<const Cell> cells) {
  std::string key = to_ascii_lowercase(name);
  std::ranges::replace_if(key, [](char c) { return c == ' ' || c == '-'; }, '_');
  const bool is_unnamed = name.starts_with(Header::unnamed_column_prefix);
  const bool has_index_name = std::ranges::contains(row_index_names, key);
  const bool has_id_name = std::ranges::contains(id_names, key);
  const bool has_camel_case_suffix =
      name.size() > 2 && (name.ends_with("Id") || name.ends_with("ID")) && name[name.size() - 3] >= 'a';
  const bool has_id_suffix = has_camel_case_suffix || std::ranges::any_of(id_suffixes, [&](std::string_view suffix) {
                               return key.ends_with(suffix);
                             });
  if (!is_unnamed && !has_id_name && (cells.size() < min_distinct_key_count || !(has_index_name || has_id_suffix)))
    return IdentifierKind::none;

  std::unordered_set<std::string_view> distinct_values;
  std::size_t integer_count = 0;
  std::size_t quantity_count = 0;
  for (const Cell& cell : cells) {
    distinct_values.insert(cell.text);
    if (std::ranges::all_of(get_canonical_spelling(cell.text), is_digit)) {
      ++integer_count;
    } else if (is_number(cell.text) || is_date(cell.text)) {
      ++quantity_count;
    }
  }
  const bool is_key = !cells.empty() && distinct_values.size() == cells.size() && 2 * quantity_count < cells.size();
  if (is_unnamed) {
    if (integer_count == cells.size()) return IdentifierKind::row_index;
    return is_key && name == std::string(Header::unnamed_column_prefix) + "0" ? IdentifierKind::item_id
                                                                              : IdentifierKind::none;
  }
  if (!is_key) return IdentifierKind::none;
  if (has_index_name) return integer_count == cells.size() ? IdentifierKind::row_index : IdentifierKind::none;
  return IdentifierKind::item_id;
}

}  // namespace askwhen
