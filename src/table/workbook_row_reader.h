#pragma once

#include <memory>
#include <optional>
#include <string>

#include "table/line_reader.h"
#include "table/row_reader.h"

namespace askwhen {

/// Reads the xlsx workbook that is the input of `line_reader`, which must outlive the result. The rows are those of the
/// sheet called `sheet_name`, or by default those of the first visible sheet that contains a table.
std::unique_ptr<RowReader> open_workbook_row_reader(LineReader& line_reader,
                                                    const std::optional<std::string>& sheet_name);

}  // namespace askwhen
