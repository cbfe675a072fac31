#include <cmath>
#include <string>

#include "askwhen/table.h"
#include "base/format.h"
#include "table/csv_splitter.h"
#include "table/number_parser.h"

namespace askwhen {

void CsvWriter::start_cell() {
  if (cell_count_++ == 0) {
    row_.clear();
  } else {
    row_ += ',';
  }
}

CsvWriter& CsvWriter::write_text(std::string_view value) {
  start_cell();
  const bool needs_escape = needs_formula_escape(value) && !std::isfinite(parse_plain_number(value, '.'));
  // Other delimiters also require quotes: a spreadsheet that splits on them could start a new cell with a formula.
  const bool needs_quotes = needs_escape || value.find_first_of(",;|\t\"\r\n") != std::string_view::npos;
  if (needs_quotes) row_ += '"';
  if (needs_escape) row_ += '\'';
  for (const char c : value) row_.append(c == '"' ? 2 : 1, c);
  if (needs_quotes) row_ += '"';
  return *this;
}

CsvWriter& CsvWriter::write_number(double value) {
  start_cell();
  if (!std::isnan(value)) append_number(row_, value);
  return *this;
}

CsvWriter& CsvWriter::write_integer(std::uint64_t value) {
  start_cell();
  row_ += std::to_string(value);
  return *this;
}

std::string_view CsvWriter::end_row() {
  if (cell_count_ == 0) row_.clear();
  cell_count_ = 0;
  row_ += '\n';
  return row_;
}

}  // namespace askwhen
