#pragma once

#include "bindings.h"

namespace askwhen::python {

/// The fast path for items whose cells need no parsing: numbers or lists of them in numeric columns, and strings or
/// integers elsewhere.
/// The JSON path yields the same item at twenty times the cost. Every method requires the GIL.
class DirectItemReader {
 public:
  explicit DirectItemReader(const Schema& schema);

  /// Reads a dict, a list or tuple of features, or a string that is the only feature. With `has_trailing_id`, the last
  /// element of a list or tuple is the id. Returns false if `row` needs the JSON path.
  bool try_read_item(nb::handle row, Item& item, bool has_trailing_id = false) const;

 private:
  template <class GetCell>
  bool read_cells(GetCell get_cell, bool has_id, Item& item) const;

  std::vector<ColumnType> column_types_;
  std::vector<std::size_t> element_counts_;
  std::vector<nb::str> keys_;  ///< The feature names, followed by the name of the id column if there is one.
  std::optional<std::size_t> context_index_;
  bool supports_schema_ = true;
};

}  // namespace askwhen::python
