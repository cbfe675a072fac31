#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/line_reader.h"
#include "table/row.h"

namespace askwhen {

/// Reads the rows of an input as text cells, skipping empty rows.
class RowReader {
 public:
  RowReader() = default;
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;
  virtual ~RowReader() = default;

  /// Returns false at the end of the input. The cells of `row` are valid until the next call.
  virtual bool read_row(Row& row) = 0;
  /// Skips the row that `read_row` would read, with less validation. Returns false at the end of the input.
  virtual bool skip_row() = 0;

  Header header;
  std::uint64_t header_line_number = 1;
  /// Unset for JSON Lines, where `header` grows as new keys appear. A workbook has the comma.
  std::optional<char> delimiter;
};

/// Detects CSV, JSON Lines or xlsx, and consumes the input before the first row. For a pipe, lookahead stops at the
/// first line that contains most of `expected_names`. `line_reader` must outlive the result.
std::unique_ptr<RowReader> open_row_reader(LineReader& line_reader, const std::vector<std::string>& expected_names,
                                           const std::optional<std::string>& sheet_name = {});

}  // namespace askwhen
