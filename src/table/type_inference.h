#pragma once

#include <span>
#include <string>
#include <string_view>

#include "askwhen/item.h"
#include "table/row.h"

namespace askwhen {

/// Infers a column's type from its `cells`. If all values are missing, returns `number`, so that later non-numeric
/// values cause an error instead of being encoded with the wrong type.
ColumnType infer_column_type(std::span<const Cell> cells);

/// Returns "classification" or "regression" for the `cells` of a single label column.
/// Throws InputError, without a source location, if the kind is ambiguous.
std::string infer_problem_kind(std::string_view column_name, std::span<const Cell> cells);

}  // namespace askwhen
