#pragma once

#include <string_view>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "table/row.h"

namespace askwhen {

[[noreturn]] inline void throw_cell_error(Cell cell, std::string_view message) {
  throw InputError(std::format("{} {}", quote_text(cell.text), message));
}

[[noreturn]] inline void throw_cell_type_error(Cell cell, std::string_view expected_type) {
  throw_cell_error(cell, std::format("is not a {}. Correct the cell, or if the column is categorical, list it under "
                                     "categorical in the task file.",
                                     expected_type));
}

}  // namespace askwhen
