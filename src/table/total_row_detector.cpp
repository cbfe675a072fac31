#include "table/total_row_detector.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/text.h"
#include "table/number_parser.h"

namespace askwhen {
namespace {

constexpr auto total_titles =
    std::to_array<std::string_view>({"total", "totals", "subtotal", "sum", "summe", "gesamt", "gesamtsumme",
                                     "gesamtergebnis", "totale", "totaal", "合計", "合计"});
constexpr auto mean_titles = std::to_array<std::string_view>({"average", "avg", "mean", "mittelwert"});
/// Longer cells are neither titles nor numbers, which keeps the test cheap for free text.
constexpr std::size_t max_examined_cell_length = 40;
/// A spreadsheet sums unrounded values and exports rounded ones, so a total matches within this relative error.
constexpr double total_tolerance = 1e-3;
/// The sum of one value equals that value, which an ordinary row can do as well.
constexpr std::size_t min_summed_value_count = 2;
constexpr std::array summed_separators{'.', ','};

/// Returns whether `text` is one of `titles`, alone or after other words, as in "Grand Total:".
bool ends_with_title(std::string_view text, std::span<const std::string_view> titles) {
  consume_suffix(text, ":");
  if (text.empty() || text.size() > max_examined_cell_length || is_digit(text.back())) return false;
  const std::string_view word = text.substr(text.rfind(' ') + 1);
  return std::ranges::any_of(titles, [word](std::string_view title) {
    return title.size() == word.size() && title == to_ascii_lowercase(word);
  });
}

}  // namespace

void TotalRowDetector::update_sums() {
  std::size_t start_offset = 0;
  for (const auto& [column_index, end_offset] : buffered_cells_) {
    const std::string_view text = std::string_view(buffered_text_).substr(start_offset, end_offset - start_offset);
    start_offset = end_offset;
    if (!is_number(text)) continue;
    for (std::vector<ColumnSum>* column_sums : {&table_sums_, &section_sums_}) {
      column_sums->resize(std::max(column_sums->size(), column_index + 1));
      auto& [sums, value_count] = (*column_sums)[column_index];
      for (std::size_t k = 0; k < sums.size(); ++k)
        sums[k] += parse_localized_number(text, summed_separators[k]).value_or(0);
      ++value_count;
    }
  }
  buffered_cells_.clear();
  buffered_text_.clear();
}

void TotalRowDetector::buffer_row(const Row& row) {
  summed_cell_count_ += row.cells.size();
  is_below_total_ = false;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (row[i].text.size() > max_examined_cell_length) continue;
    buffered_text_ += row[i].text;
    buffered_cells_.emplace_back(i, buffered_text_.size());
  }
}

// Columns such as ratios are neither summed nor averaged, so half of the numbers must match.
bool TotalRowDetector::matches_sums(const Row& row, const std::vector<ColumnSum>& column_sums, bool allows_only_means) {
  std::size_t number_count = 0;
  std::size_t match_count = 0;
  bool has_sum = false;
  for (std::size_t i = 0; i < std::min(row.cells.size(), column_sums.size()); ++i) {
    if (!is_number(row[i].text)) continue;
    ++number_count;
    const auto& [sums, value_count] = column_sums[i];
    if (value_count < min_summed_value_count) continue;
    const auto matches_quotient = [&](std::size_t divisor) {
      return std::ranges::any_of(std::array{0UZ, 1UZ}, [&](std::size_t k) {
        const double value = parse_localized_number(row[i].text, summed_separators[k]).value_or(0);
        return value != 0 &&
               std::abs((sums[k] / static_cast<double>(divisor)) - value) <= total_tolerance * std::abs(value);
      });
    };
    const bool is_sum = matches_quotient(1);
    has_sum = has_sum || is_sum;
    if (is_sum || matches_quotient(value_count)) ++match_count;
  }
  return (has_sum || allows_only_means) && match_count > 0 && 2 * match_count >= number_count;
}

TotalRowDetector::RowKind TotalRowDetector::classify_row(const Row& row) {
  const bool has_sums = summed_cell_count_ < max_summed_cell_count;
  const auto title = std::ranges::find_if(row.cells, [](const Cell& cell) { return !cell.text.empty(); });
  const std::string_view title_text = title == row.cells.end() ? "" : title->text;
  const bool is_total = ends_with_title(title_text, total_titles);
  // "Average" is also a common rating, so it is a title only directly below a total.
  const bool is_mean = has_sums && is_below_total_ && ends_with_title(title_text, mean_titles);
  if (is_total || is_mean) {
    update_sums();
    const bool has_only_numbers = std::ranges::any_of(row.cells, is_number, &Cell::text) &&
                                  std::all_of(title + 1, row.cells.end(), [](const Cell& cell) {
                                    return is_missing_value(cell.text) || is_number(cell.text);
                                  });
    const bool is_bare_title = !title_text.contains(' ') || to_ascii_lowercase(title_text).starts_with("grand ");
    if (has_only_numbers && !has_sums && is_bare_title && !has_title_in_data_) return RowKind::total_if_last;
    if (has_only_numbers && has_sums &&
        (matches_sums(row, table_sums_, is_mean) || matches_sums(row, section_sums_, false))) {
      section_sums_.clear();
      is_below_total_ = true;
      return RowKind::total;
    }
    has_title_in_data_ = has_title_in_data_ || (is_total && is_bare_title && has_sums);
  }
  if (has_sums) buffer_row(row);
  return RowKind::data;
}

bool TotalRowDetector::can_skip_line(std::string_view line, char delimiter) const {
  if (summed_cell_count_ < max_summed_cell_count) return false;
  while (!line.empty() && (line[0] == delimiter || is_space(line[0]))) line.remove_prefix(1);
  return !ends_with_title(trim_whitespace(line.substr(0, line.find(delimiter))), total_titles);
}

}  // namespace askwhen
