#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "table/row.h"

namespace askwhen {

/// The meaning that a workbook's number format gives to a numeric cell. A workbook stores dates and times as days.
struct WorkbookNumberFormat {
  enum class Kind : std::uint8_t { number, date, time, duration };
  Kind kind = Kind::number;
  std::size_t min_digit_count = 0;  ///< The width of a format such as 00000, which pads codes with zeros.
};

/// Returns the format with the built-in `format_id` of ECMA-376, part 1, section 18.8.30.
WorkbookNumberFormat get_builtin_number_format(std::size_t format_id);

/// Classifies a format code such as "dd.mm.yyyy" or "#,##0.00".
WorkbookNumberFormat parse_number_format(std::string_view code);

/// Replaces the stored number `text` with the text of its value, and returns the cell's kind. A date or a time becomes
/// ISO 8601 text, and a duration becomes seconds.
Cell::Kind convert_workbook_number(std::string& text, WorkbookNumberFormat format, bool has_1904_epoch);

}  // namespace askwhen
