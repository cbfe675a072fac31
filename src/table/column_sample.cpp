#include "table/column_sample.h"

#include <xxhash.h>

#include <algorithm>

#include "table/limits.h"
#include "table/number_parser.h"

namespace askwhen {

void ColumnSample::add_row(const Row& row) {
  reservoirs_.resize(std::max(reservoirs_.size(), row.cells.size()));
  ++row_count_;
  // One deterministic draw from [0, 1) serves every column of the row.
  const double draw = static_cast<double>(XXH3_64bits(&row_count_, sizeof row_count_) >> 11U) * 0x1p-53;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const Cell& cell = row.cells[i];
    if (is_missing_value(cell.text)) continue;
    auto& [cells, value_count] = reservoirs_[i];
    const bool is_complete = cells.size() == value_count++;
    const bool has_memory = byte_count_ < table_limits::max_sample_bytes;
    auto slot = static_cast<std::size_t>(draw * static_cast<double>(value_count));
    if (is_complete && cells.size() < table_limits::max_sample_row_count && (has_memory || cells.empty())) {
      slot = cells.size();
      cells.emplace_back();
      byte_count_ += sizeof(OwnedCell);
    } else if (slot >= cells.size() || (!has_memory && cell.text.size() > cells[slot].text.size())) {
      continue;
    }
    byte_count_ = byte_count_ + cell.text.size() - cells[slot].text.size();
    cells[slot] = {.text = std::string(cell.text), .kind = cell.kind};
  }
}

std::vector<Cell> ColumnSample::get_cells(std::size_t column_index) const {
  std::vector<Cell> cells;
  if (column_index >= reservoirs_.size()) return cells;
  for (const OwnedCell& cell : reservoirs_[column_index].cells) cells.push_back({.text = cell.text, .kind = cell.kind});
  return cells;
}

}  // namespace askwhen
