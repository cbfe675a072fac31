#include "table/csv_layout.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "table/csv_splitter.h"
#include "table/limits.h"
#include "table/number_parser.h"

namespace askwhen {
namespace {

/// Bounds the lookahead of layout detection. A larger value tolerates a longer preamble but buffers more lines.
constexpr std::size_t max_lookahead_line_count = 100;

/// The cell counts of one row under one candidate delimiter.
struct RowStatistics {
  std::size_t line_index = 0;
  std::size_t cell_count = 0;
  std::size_t trimmed_cell_count = 0;  ///< Excludes trailing empty cells.
  std::size_t non_empty_count = 0;
  std::size_t number_count = 0;
  std::size_t expected_name_count = 0;
  bool is_comment = false;
};

/// Collects statistics on the first rows as split by one candidate delimiter.
class DelimiterCandidate {
 public:
  explicit DelimiterCandidate(char candidate_delimiter)
      : delimiter(candidate_delimiter), splitter_(candidate_delimiter) {}

  void add_line(const Line& line, std::size_t line_index, const Header& expected_header) {
    if (!is_inside_quotes_) row_start_index_ = line_index;
    const CsvSplitter::Status status = is_inside_quotes_ ? splitter_.continue_row(line) : splitter_.start_row(line);
    is_inside_quotes_ = status == CsvSplitter::Status::unterminated_quote;
    if (status == CsvSplitter::Status::column_limit_exceeded) {
      // The row still counts for this delimiter, so that the row reader later reports the column limit.
      constexpr std::size_t cell_count = table_limits::max_column_count + 1;
      rows.push_back({.line_index = row_start_index_,
                      .cell_count = cell_count,
                      .trimmed_cell_count = cell_count,
                      .non_empty_count = cell_count});
    }
    if (status != CsvSplitter::Status::complete || splitter_.get_trimmed_cell_count() == 0) return;
    RowStatistics row{.line_index = row_start_index_,
                      .cell_count = splitter_.get_cells().size(),
                      .trimmed_cell_count = splitter_.get_trimmed_cell_count()};
    row.is_comment = splitter_.get_cells()[0].text.starts_with('#');
    for (const Cell& cell : splitter_.get_cells()) {
      if (cell.text.empty()) continue;
      ++row.non_empty_count;
      if (is_number(cell.text)) ++row.number_count;
      if (expected_header.find_column(cell.text)) ++row.expected_name_count;
    }
    rows.push_back(row);
  }

  struct TableShape {
    std::size_t column_count = 0;
    std::size_t row_count = 0;
  };

  /// Returns the most frequent cell count and its frequency, ignoring leading single-cell rows. Returns zeros unless
  /// both exceed 1 and at least half of the rows have that cell count.
  TableShape compute_dominant_shape() const {
    std::map<std::size_t, std::size_t> cell_count_histogram;
    std::size_t total_row_count = 0;
    for (const RowStatistics& row : rows) {
      if (row.cell_count == 1 && total_row_count == 0) continue;
      ++cell_count_histogram[row.cell_count];
      ++total_row_count;
    }
    TableShape shape;
    for (const auto& [cell_count, row_count] : cell_count_histogram) {
      if (row_count >= shape.row_count) shape = {.column_count = cell_count, .row_count = row_count};
    }
    return shape.column_count > 1 && shape.row_count > 1 && 2 * shape.row_count >= total_row_count ? shape
                                                                                                   : TableShape{};
  }

  /// Returns the line index of the first row after the preamble. A preamble row ends before the table's last column,
  /// and is either a comment or has few non-empty cells.
  std::size_t find_header_line_index() const {
    const std::size_t column_count = compute_dominant_shape().column_count;
    std::size_t used_column_count = 0;
    for (const RowStatistics& row : rows) {
      if (row.cell_count == column_count) used_column_count = std::max(used_column_count, row.trimmed_cell_count);
    }
    const auto header = std::ranges::find_if(rows, [&](const RowStatistics& row) {
      return row.trimmed_cell_count >= used_column_count ||
             (!row.is_comment && row.non_empty_count > 2 && 2 * row.non_empty_count > used_column_count);
    });
    if (header == rows.begin()) return 0;
    // A mostly numeric row is data, in which case the preceding row is a header with too few names.
    return 2 * header->number_count >= header->non_empty_count ? std::prev(header)->line_index : header->line_index;
  }

  char delimiter;
  std::vector<RowStatistics> rows;

 private:
  CsvSplitter splitter_;
  std::size_t row_start_index_ = 0;
  bool is_inside_quotes_ = false;
};

/// If the first line is an Excel directive such as "sep=;", consumes the line and returns its delimiter.
std::optional<char> consume_separator_directive(LineReader& line_reader) {
  const std::optional<Line> first_line = line_reader.peek_line(0);
  std::string_view text = first_line ? first_line->text : "";
  consume_prefix(text, "\"");
  if (text.size() < 5 || to_ascii_lowercase(text.substr(0, 4)) != "sep=") return std::nullopt;
  const char delimiter = text[4];
  if (text.find_first_not_of(std::string{delimiter, '"', ' '}, 5) != std::string_view::npos) return std::nullopt;
  Line line;
  line_reader.read_line(line);
  return delimiter;
}

}  // namespace

CsvLayout detect_csv_layout(LineReader& line_reader, const std::vector<std::string>& expected_names) {
  const std::optional<char> declared_delimiter = consume_separator_directive(line_reader);
  // The earlier candidate wins a tie. Commas occur inside cells more often than tabs or semicolons do.
  std::vector<DelimiterCandidate> candidates;
  for (const char delimiter : declared_delimiter ? std::string{*declared_delimiter} : std::string("\t;,|")) {
    candidates.emplace_back(delimiter);
  }

  Header expected_header;
  for (const std::string& name : expected_names) {
    if (line_reader.is_pipe() && !expected_header.find_column(name)) expected_header.add_column(name);
  }
  const auto get_match_count = [](const DelimiterCandidate& candidate) {
    return candidate.rows.empty() ? 0 : candidate.rows.back().expected_name_count;
  };
  // All delimiters give the same cell count for a single column, so the comma breaks the tie.
  const auto get_first_row_score = [](const DelimiterCandidate& candidate) {
    return std::pair(candidate.rows.empty() ? 0 : candidate.rows[0].cell_count, candidate.delimiter == ',');
  };
  std::size_t byte_count = 0;
  for (std::size_t i = 0; i < max_lookahead_line_count && byte_count < table_limits::max_row_bytes; ++i) {
    const std::optional<Line> line = line_reader.peek_line(i);
    if (!line) break;
    byte_count += line->text.size();
    for (DelimiterCandidate& candidate : candidates) candidate.add_line(*line, i, expected_header);
    const DelimiterCandidate& best_candidate =
        *std::ranges::max_element(candidates, {}, [&](const DelimiterCandidate& candidate) {
          return std::pair(get_match_count(candidate), get_first_row_score(candidate));
        });
    if (2 * get_match_count(best_candidate) > expected_header.get_names().size()) {
      return {.delimiter = best_candidate.delimiter, .preamble_line_count = best_candidate.rows.back().line_index};
    }
  }

  const auto get_row_count = [](const DelimiterCandidate& candidate) {
    return candidate.compute_dominant_shape().row_count;
  };
  const DelimiterCandidate& best_candidate = *std::ranges::max_element(candidates, {}, get_row_count);
  if (get_row_count(best_candidate) > 0) {
    return {.delimiter = best_candidate.delimiter, .preamble_line_count = best_candidate.find_header_line_index()};
  }
  return {.delimiter = std::ranges::max_element(candidates, {}, get_first_row_score)->delimiter};
}

}  // namespace askwhen
