#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "table/row.h"

namespace askwhen {

/// Recognizes the total and subtotal rows of a spreadsheet: a title such as "Total", followed by the sums of the rows
/// above it.
class TotalRowDetector {
 public:
  enum class RowKind : std::uint8_t {
    data,
    total,
    total_if_last,  ///< The row has the form of a total, but the input is too long for its sums to be verified.
  };

  /// Classifies the next row. Every row must be passed, unless `can_skip_line` is true for it.
  RowKind classify_row(const Row& row);
  /// Returns true only if the unquoted `line` is a data row that the detector does not need.
  bool can_skip_line(std::string_view line, char delimiter) const;

 private:
  /// Bounds the buffered cells. The sums stop after this many.
  static constexpr std::size_t max_summed_cell_count = 100'000;

  /// The sum of a column under each of the two decimal separators.
  struct ColumnSum {
    std::array<double, 2> sums{};
    std::size_t value_count = 0;
  };

  /// Copies the cells of `row`, which are parsed only if a title follows.
  void buffer_row(const Row& row);
  /// Adds the buffered cells to the sums.
  void update_sums();
  static bool matches_sums(const Row& row, const std::vector<ColumnSum>& column_sums, bool allows_only_means);

  std::string buffered_text_;
  std::vector<std::pair<std::size_t, std::size_t>>
      buffered_cells_;  ///< The column index and the end offset in the text.
  std::vector<ColumnSum> table_sums_;
  std::vector<ColumnSum> section_sums_;  ///< The sums since the last total row.
  std::size_t summed_cell_count_ = 0;
  bool is_below_total_ = false;
  bool has_title_in_data_ = false;  ///< Whether a data row had a title, which is then an ordinary value.
};

}  // namespace askwhen
