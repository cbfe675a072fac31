#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "table/row.h"

namespace askwhen {

/// A uniform sample of the non-missing cells of each column, from which the column's type is inferred.
class ColumnSample {
 public:
  /// Applies reservoir sampling to each cell of `row`.
  void add_row(const Row& row);
  /// Returns the sampled cells of a column, which are valid until the next `add_row`.
  std::vector<Cell> get_cells(std::size_t column_index) const;

 private:
  struct OwnedCell {
    std::string text;
    Cell::Kind kind = Cell::Kind::text;
  };
  struct Reservoir {
    std::vector<OwnedCell> cells;
    std::uint64_t value_count = 0;
  };

  std::vector<Reservoir> reservoirs_;
  std::uint64_t row_count_ = 0;
  std::size_t byte_count_ = 0;
};

}  // namespace askwhen
