#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace askwhen {

/// The field order of an ambiguous date such as 01/02/2024.
enum class DateOrder : std::uint8_t { day_first, month_first, year_first };

/// Parses a date, a timestamp or a time of day into days since the Unix epoch. A time without a zone is treated as UTC.
/// `order` has no effect on dates with a four-digit year first, or with a four-digit year and a month name.
std::optional<double> parse_localized_date(std::string_view text, DateOrder order);

/// Returns whether `text` parses as a date in any order.
bool is_date(std::string_view text);

}  // namespace askwhen
