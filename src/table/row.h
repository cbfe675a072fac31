#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace askwhen {

/// The text of a cell, without enclosing quotes and surrounding whitespace.
struct Cell {
  enum class Kind : std::uint8_t {
    text,
    json_number,  ///< Always uses a decimal point, regardless of the input's decimal separator.
    json_array,   ///< The JSON text of an array of several values, without objects.
    json_nested,  ///< An object, whose members are other cells, or an array that contains objects.
  };
  std::string_view text;
  Kind kind = Kind::text;
};

/// A view of the cells of one row, in Header order. An out-of-range index yields an empty cell.
struct Row {
  std::span<const Cell> cells;
  std::uint64_t line_number = 0;

  Cell operator[](std::size_t column_index) const { return column_index < cells.size() ? cells[column_index] : Cell{}; }
};

/// A row that owns its text.
class OwnedRow {
 public:
  explicit OwnedRow(const Row& row);

  Row get_view() const { return {.cells = cells_, .line_number = line_number_}; }
  std::size_t get_byte_count() const { return text_.size() + (cells_.size() * sizeof(Cell)); }

  OwnedRow(const OwnedRow&) = delete;
  OwnedRow& operator=(const OwnedRow&) = delete;
  ~OwnedRow() = default;

 private:
  std::string text_;
  std::vector<Cell> cells_;
  std::uint64_t line_number_;
};

/// Maps between column names and indices. Errors have no source location, which the caller adds.
class Header {
 public:
  /// A column without a name is looked up as this prefix and its 0-based index, which is also its name in pandas.
  static constexpr std::string_view unnamed_column_prefix = "Unnamed: ";

  /// Appends a column and returns its index. `name` may be empty.
  std::size_t add_column(std::string_view name);
  /// Returns the index of the column called `name`. Without an exact match, returns the first column that matches when
  /// case is ignored and spaces, hyphens and underscores are treated as equal.
  std::optional<std::size_t> find_column(std::string_view name) const;
  /// Formats the error for the missing column `name`, suggesting the nearest name. `role` is, for example, "label".
  std::string format_missing_column_error(std::string_view role, std::string_view name) const;

  /// Returns a name under which `find_column` finds the column, even if its own name is empty.
  std::string get_lookup_name(std::size_t column_index) const;
  const std::vector<std::string>& get_names() const { return names_; }

  /// Records that the column at `column_index` has held a JSON object, whose members are the columns `name.key`.
  void mark_object(std::size_t column_index) { object_indices_.insert(column_index); }
  bool is_object(std::size_t column_index) const { return object_indices_.contains(column_index); }

  /// If false, unknown keys of nested objects are skipped, so that objects with arbitrary keys add no more columns.
  bool accepts_nested_keys = true;

 private:
  std::unordered_set<std::size_t> object_indices_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> index_by_name_;
  std::unordered_map<std::string, std::size_t> index_by_normalized_name_;
};

}  // namespace askwhen
