#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/line_reader.h"
#include "table/row.h"

namespace askwhen {

/// Returns whether `text` must be escaped with a leading apostrophe to prevent spreadsheet formula injection.
/// Existing leading apostrophes are skipped, which makes the escaping reversible.
bool needs_formula_escape(std::string_view text);

/// Splits lines into the cells of a CSV row (RFC 4180). A quote that does not start a cell is a literal character.
class CsvSplitter {
 public:
  enum class Status : std::uint8_t {
    complete,
    unterminated_quote,     ///< The line ends inside a quoted cell. Call `continue_row` with the next line.
    invalid_quote,          ///< A quote that opened on an earlier line closes in the middle of a cell.
    byte_limit_exceeded,    ///< The row exceeds `table_limits::max_row_bytes`.
    column_limit_exceeded,  ///< The row exceeds `table_limits::max_column_count`.
  };

  explicit CsvSplitter(char delimiter) : delimiter_(delimiter) {}

  Status start_row(const Line& line);
  Status continue_row(const Line& line);
  /// Splits `text` at every delimiter, and treats any quote as a literal character.
  Status split_unquoted_line(std::string_view text);

  /// Returns the cells of the completed row. They are valid until the next `start_row`, and may point into the line.
  std::span<const Cell> get_cells() const { return {cells_.data(), cell_count_}; }
  /// Returns the number of cells, excluding trailing empty cells.
  std::size_t get_trimmed_cell_count() const;
  /// Returns true only if `line` is a complete, non-empty row. This fast test can return false negatives.
  bool is_unquoted_row(std::string_view line) const;

  /// Returns the number of the line on which the last quoted cell opened.
  std::uint64_t get_quote_line_number() const { return quote_line_number_; }
  /// Returns the column index of the unterminated quoted cell.
  std::size_t get_quote_column_index() const { return cell_ends_.size(); }

 private:
  struct CellEnd {
    std::size_t offset = 0;
    bool is_quoted = false;
  };

  Status split_quoted_line(const Line& line, bool is_continuation);
  bool consume_quoted_text(std::string_view& remaining_text);
  std::string_view skip_padding(std::string_view text) const;
  Status finish_row();

  char delimiter_;
  std::vector<Cell> cells_;
  std::size_t cell_count_ = 0;
  std::string cell_buffer_;  ///< The concatenated, unescaped cells of a row that contains quotes.
  std::vector<CellEnd> cell_ends_;
  std::uint64_t quote_line_number_ = 0;
};

}  // namespace askwhen
