#include "table/row.h"

#include <algorithm>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/name_matching.h"
#include "base/text.h"
#include "table/limits.h"

namespace askwhen {
namespace {

/// Limits the length of the error message for a wide table.
constexpr std::size_t max_listed_name_count = 12;

std::string normalize_column_name(std::string_view name) {
  std::string key = to_ascii_lowercase(trim_whitespace(name));
  std::ranges::replace_if(key, [](char c) { return is_space(c) || c == '-'; }, '_');
  return key;
}

}  // namespace

OwnedRow::OwnedRow(const Row& row) : cells_(row.cells.begin(), row.cells.end()), line_number_(row.line_number) {
  for (const Cell& cell : cells_) text_ += cell.text;
  std::string_view remaining_text = text_;
  for (Cell& cell : cells_) {
    cell.text = remaining_text.substr(0, cell.text.size());
    remaining_text.remove_prefix(cell.text.size());
  }
}

std::size_t Header::add_column(std::string_view name) {
  const std::size_t column_index = names_.size();
  if (column_index == table_limits::max_column_count) {
    throw InputError(std::format("the column count exceeds the limit of {}. Remove some columns.", column_index));
  }
  if (!name.empty()) {
    const auto [entry, is_inserted] = index_by_name_.emplace(name, column_index);
    if (!is_inserted) {
      throw InputError(std::format("the column name {} is repeated, in columns {} and {}. Rename one of them.",
                                   quote_text(name), entry->second + 1, column_index + 1));
    }
    index_by_normalized_name_.emplace(normalize_column_name(name), column_index);
  }
  names_.emplace_back(name);
  if (name.empty())
    index_by_normalized_name_.emplace(normalize_column_name(get_lookup_name(column_index)), column_index);
  return column_index;
}

std::string Header::get_lookup_name(std::size_t column_index) const {
  const std::string& name = names_[column_index];
  return name.empty() ? std::format("{}{}", unnamed_column_prefix, column_index) : name;
}

std::optional<std::size_t> Header::find_column(std::string_view name) const {
  if (const auto entry = index_by_name_.find(std::string(name)); entry != index_by_name_.end()) {
    return entry->second;
  }
  if (const auto entry = index_by_normalized_name_.find(normalize_column_name(name));
      entry != index_by_normalized_name_.end()) {
    return entry->second;
  }
  return std::nullopt;
}

std::string Header::format_missing_column_error(std::string_view role, std::string_view name) const {
  std::string message = std::format("there is no {} column {}.", role, quote_text(name));
  if (const auto suggestion = find_nearest_name(name, names_)) {
    return message + " Did you mean " + quote_text(*suggestion) + "?";
  }
  message += " Add it, or correct the name. The columns are";
  for (std::size_t i = 0; i < names_.size() && i < max_listed_name_count; ++i) {
    message += (i > 0 ? ", " : " ") + quote_text(names_[i]);
  }
  return message + (names_.size() > max_listed_name_count
                        ? std::format(" and {} more.", names_.size() - max_listed_name_count)
                        : ".");
}

}  // namespace askwhen
