#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "askwhen/item.h"
#include "table/row.h"

// A vector column has a list of numbers in each cell. In a schema, the vector column `name` is a run of features
// `name[0]`, `name[1]`, ... of type ColumnType::vector_element, so that models treat its elements as number columns.
namespace askwhen {

/// A feature column as it appears in a table, where a vector is one column.
struct TableColumn {
  std::string_view name;
  ColumnType type = ColumnType::number;
  std::size_t element_count = 1;  ///< The number of schema features that the column supplies.
};

/// Returns the feature columns of `schema` in order. The names refer to the storage of `schema`.
std::vector<TableColumn> list_table_columns(const Schema& schema);

/// Returns the length of the vectors in `cells`, or nullopt unless `cells` belong to a vector column.
std::optional<std::size_t> infer_vector_size(std::span<const Cell> cells);

/// Appends the `element_count` features of the vector column `name` to `features`.
/// Throws InputError if they exceed the column limit.
void append_vector_features(std::string_view name, std::size_t element_count, std::vector<Column>& features);

/// Parses the `element_count` numbers of `text` into `elements`. A missing vector or element is NaN.
/// Throws InputError without a source location.
void parse_vector(std::string_view text, std::size_t element_count, Vector& elements);

}  // namespace askwhen
