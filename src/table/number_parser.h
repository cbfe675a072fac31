#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "table/row.h"

namespace askwhen {

/// Returns whether the `text` of a number or date cell is empty or a missing-value marker such as "N/A".
bool is_missing_value(std::string_view text);

/// Parses a floating-point literal that uses `decimal_separator`. Returns NaN for other text, and infinity on overflow.
double parse_plain_number(std::string_view text, char decimal_separator);

/// Applies `parse_plain_number` to the cells at `column_indices`, each with its entry of `decimal_separators`.
/// JSON numbers always use a decimal point.
void parse_plain_numbers(const Row& row, std::span<const std::size_t> column_indices,
                         std::string_view decimal_separators, std::span<double> values);

/// Parses a number that may have digit grouping, a currency symbol, a percent sign or accounting parentheses.
std::optional<double> parse_localized_number(std::string_view text, char decimal_separator);

/// Returns the currency symbol or percent sign in the `text` of a number, or an empty view. The result is static.
std::string_view find_unit_symbol(std::string_view text);

/// Returns whether `text` parses as a number with either decimal separator.
bool is_number(std::string_view text);

}  // namespace askwhen
