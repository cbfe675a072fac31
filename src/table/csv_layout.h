#pragma once

#include <string>
#include <vector>

#include "table/line_reader.h"

namespace askwhen {

struct CsvLayout {
  char delimiter = ',';
  std::size_t preamble_line_count = 0;  ///< The number of title and comment lines before the header.
};

/// Detects the delimiter and the header line by peeking at the first lines of `line_reader`.
/// `open_row_reader` describes `expected_names`.
CsvLayout detect_csv_layout(LineReader& line_reader, const std::vector<std::string>& expected_names);

}  // namespace askwhen
