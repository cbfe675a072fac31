#include "table/row_reader.h"

#include <algorithm>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "table/csv_layout.h"
#include "table/csv_splitter.h"
#include "table/json_row_parser.h"
#include "table/limits.h"
#include "table/total_row_detector.h"
#include "table/workbook_row_reader.h"

namespace askwhen {
namespace {

/// Bounds the lookahead past blank lines.
constexpr std::size_t max_peeked_line_count = 1000;

class CsvRowReader final : public RowReader {
 public:
  CsvRowReader(LineReader& line_reader, CsvLayout layout) : line_reader_(line_reader), splitter_(layout.delimiter) {
    delimiter = layout.delimiter;
    Line line;
    for (std::size_t i = 0; i < layout.preamble_line_count; ++i) line_reader_.read_line(line);
    do {
      if (!line_reader_.read_line(line)) {
        throw InputError(line_reader_.get_display_name() + " is empty. Expected a header line followed by rows.");
      }
      split_row(line);
    } while (splitter_.get_trimmed_cell_count() == 0);
    header_line_number = line.number;
    if (splitter_.get_cells()[0].text.starts_with("{\"")) {
      line_reader_.throw_input_error(header_line_number, "JSON Lines starts here. Remove the lines above it.");
    }
    header_cell_count_ = splitter_.get_cells().size();
    try {
      for (const Cell& cell : splitter_.get_cells().first(splitter_.get_trimmed_cell_count()))
        header.add_column(cell.text);
    } catch (const InputError& error) {
      line_reader_.throw_input_error(header_line_number, error.what());
    }
  }

  bool read_row(Row& row) override {
    for (Line line; line_reader_.read_line(line);) {
      split_row(line);
      if (splitter_.get_trimmed_cell_count() == 0) continue;
      row = {.cells = splitter_.get_cells(), .line_number = line.number};
      if (is_total_row(row)) continue;
      validate_cell_count(row);
      return true;
    }
    return false;
  }

  bool skip_row() override {
    for (Line line; line_reader_.read_line(line);) {
      if (total_detector_.can_skip_line(line.text, *delimiter) && splitter_.is_unquoted_row(line.text)) return true;
      split_row(line);
      Row row{.cells = splitter_.get_cells(), .line_number = line.number};
      if (splitter_.get_trimmed_cell_count() > 0 && !is_total_row(row)) return true;
    }
    return false;
  }

 private:
  /// Returns the next line that has a non-empty cell, without consuming it. Invalidates the text of the current line.
  std::optional<Line> peek_non_empty_line() {
    const std::string padding{' ', *delimiter};
    for (std::size_t offset = 0; offset < max_peeked_line_count; ++offset) {
      const std::optional<Line> line = line_reader_.peek_line(offset);
      if (!line || line->text.find_first_not_of(padding) != std::string_view::npos) return line;
    }
    return Line{};
  }

  /// If the test must read ahead, `row` is redirected to a copy of its cells.
  bool is_total_row(Row& row) {
    const TotalRowDetector::RowKind kind = total_detector_.classify_row(row);
    if (kind != TotalRowDetector::RowKind::total_if_last) return kind == TotalRowDetector::RowKind::total;
    row = retained_row_.emplace(row).get_view();
    // `validate_cell_count` reads only the lengths of the splitter's cells, so they may dangle.
    return !peek_non_empty_line();
  }

  bool has_header_cell_count(std::string_view text) const {
    return static_cast<std::size_t>(std::ranges::count(text, *delimiter)) + 1 ==
           max_cell_count_.value_or(header_cell_count_);
  }

  /// Tab- and pipe-separated files are often written without quoting, so a text can start with an unmatched quote. The
  /// quotes of `line`, which splitting gave `status`, are literal if that alone gives complete rows. A quoted cell that
  /// spans lines leaves one of them with too few delimiters.
  bool has_literal_quotes(Line& line, CsvSplitter::Status status) {
    if (delimiter != '\t' && delimiter != '|') return false;
    if (status == CsvSplitter::Status::complete)
      return splitter_.get_cells().size() < header.get_names().size() && has_header_cell_count(line.text);
    if (status != CsvSplitter::Status::unterminated_quote || !has_header_cell_count(line.text)) return false;
    line.text = retained_line_ = line.text;
    const std::optional<Line> next_line = peek_non_empty_line();
    if (!next_line) return true;
    // In a table of two columns, an indented line of a quoted text also has one delimiter.
    return has_header_cell_count(next_line->text) && (header_cell_count_ > 2 || !next_line->text.starts_with('\t'));
  }

  /// Splits the row that starts with `line`, reading further lines while a quoted cell is unterminated.
  void split_row(Line line) {
    const std::uint64_t first_line_number = line.number;
    CsvSplitter::Status status = splitter_.start_row(line);
    if (has_literal_quotes(line, status)) status = splitter_.split_unquoted_line(line.text);
    while (status == CsvSplitter::Status::unterminated_quote && line_reader_.read_line(line))
      status = splitter_.continue_row(line);
    if (status == CsvSplitter::Status::complete) return;
    if (status == CsvSplitter::Status::column_limit_exceeded) {
      line_reader_.throw_input_error(
          first_line_number, std::format("the cell count exceeds the limit of {}.", table_limits::max_column_count));
    }
    const std::string limit_clause = status == CsvSplitter::Status::byte_limit_exceeded
                                         ? std::format(" within the limit of {} MiB", table_limits::max_row_mebibytes)
                                         : "";
    line_reader_.throw_input_error(
        splitter_.get_quote_line_number(),
        std::format("the quote that opens in column {} is not closed{}. Close it, and escape a quote inside a "
                    "cell by doubling it (\"\").",
                    format_column_name(splitter_.get_quote_column_index()), limit_clause));
  }

  std::string format_column_name(std::size_t column_index) const {
    return column_index < header.get_names().size() ? quote_text(header.get_names()[column_index])
                                                    : std::to_string(column_index + 1);
  }

  void validate_cell_count(const Row& row) {
    // Trailing empty cells are accepted up to the width of the header or the first row. In a wider row they indicate
    // an unquoted delimiter, which has shifted the subsequent cells.
    if (!max_cell_count_) max_cell_count_ = std::max(header_cell_count_, row.cells.size());
    const std::size_t column_count = header.get_names().size();
    const std::size_t cell_count = row.cells.size();
    if (cell_count >= column_count && cell_count <= *max_cell_count_ &&
        splitter_.get_trimmed_cell_count() <= column_count)
      return;
    const std::string hint =
        cell_count < column_count
            ? std::format("Add the missing cells, starting at column {}; they may be empty.",
                          format_column_name(cell_count))
            : std::format("Remove the extra cells, or enclose a cell that contains {} in double quotes.",
                          *delimiter == '\t' ? "a tab" : quote_text({&*delimiter, 1}));
    line_reader_.throw_input_error(
        row.line_number, std::format("the row has {} cell{}, but the header on line {} has {}. {}", cell_count,
                                     cell_count == 1 ? "" : "s", header_line_number, column_count, hint));
  }

  LineReader& line_reader_;
  CsvSplitter splitter_;
  TotalRowDetector total_detector_;
  std::optional<OwnedRow> retained_row_;
  std::string retained_line_;
  std::size_t header_cell_count_ = 0;
  std::optional<std::size_t> max_cell_count_;
};

class JsonRowReader final : public RowReader {
 public:
  explicit JsonRowReader(LineReader& line_reader) : line_reader_(line_reader) {}

  bool read_row(Row& row) override {
    if (!skip_row()) return false;
    try {
      row = {.cells = row_parser_.parse_row(line_.text, header), .line_number = line_.number};
    } catch (const InputError& error) {
      line_reader_.throw_input_error(line_.number,
                                     std::format("{} JSON Lines requires one complete object per line.", error.what()));
    }
    return true;
  }

  bool skip_row() override {
    while (line_reader_.read_line(line_)) {
      if (!trim_whitespace(line_.text).empty()) return true;
    }
    return false;
  }

 private:
  LineReader& line_reader_;
  Line line_;
  JsonRowParser row_parser_;
};

}  // namespace

std::unique_ptr<RowReader> open_row_reader(LineReader& line_reader, const std::vector<std::string>& expected_names,
                                           const std::optional<std::string>& sheet_name) {
  if (line_reader.detect_workbook()) return open_workbook_row_reader(line_reader, sheet_name);
  std::optional<Line> first_line = line_reader.peek_line(0);
  for (Line blank_line; first_line && trim_whitespace(first_line->text).empty();
       first_line = line_reader.peek_line(0)) {
    line_reader.read_line(blank_line);
  }
  std::string_view leading_text = first_line ? trim_whitespace(first_line->text) : "";
  if (leading_text.starts_with('{')) return std::make_unique<JsonRowReader>(line_reader);
  if (first_line && consume_prefix(leading_text, "[") &&
      (leading_text.empty() || trim_whitespace(leading_text).starts_with('{'))) {
    line_reader.throw_input_error(first_line->number,
                                  "the input is a JSON array. Convert it to JSON Lines, for example with jq -c '.[]'.");
  }
  return std::make_unique<CsvRowReader>(line_reader, detect_csv_layout(line_reader, expected_names));
}

}  // namespace askwhen
