#pragma once

#include <optional>
#include <string>

#include "askwhen/table.h"
#include "table/column_sample.h"
#include "table/row.h"

namespace askwhen {

/// Implements `Table::infer_schema` for the columns of `header` and the cells of `sample`.
/// Throws InputError without a source location.
InferredSchema infer_sample_schema(const Header& header, const ColumnSample& sample, const ColumnRoles& roles,
                                   const std::optional<std::string>& problem_kind,
                                   const VariableNameProvider& get_variable_names);

}  // namespace askwhen
