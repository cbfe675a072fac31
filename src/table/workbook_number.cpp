#include "table/workbook_number.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/format.h"
#include "base/text.h"
#include "table/number_parser.h"

namespace askwhen {
namespace {

/// The serial number of 10000-01-01. A spreadsheet displays no later date.
constexpr double max_serial_days = 2'958'466;
/// The 1900 date system contains the nonexistent 1900-02-29, with this serial number.
constexpr double false_leap_day_serial = 60;
constexpr double workbook_milliseconds_per_day = 86'400'000;

std::string format_serial_date(double serial_days, bool is_time_only, bool has_1904_epoch) {
  namespace chrono = std::chrono;
  const chrono::sys_days epoch = has_1904_epoch                        ? chrono::year(1904) / 1 / 1
                                 : serial_days < false_leap_day_serial ? chrono::year(1899) / 12 / 31
                                                                       : chrono::year(1899) / 12 / 30;
  const auto time = epoch + chrono::milliseconds(std::llround(serial_days * workbook_milliseconds_per_day));
  const chrono::sys_days day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss time_of_day(time - day);
  std::string time_text = std::format("{:02}:{:02}:{:02}", time_of_day.hours().count(), time_of_day.minutes().count(),
                                      time_of_day.seconds().count());
  if (time_of_day.subseconds().count() != 0) time_text += std::format(".{:03}", time_of_day.subseconds().count());
  if (is_time_only) return time_text;
  return std::format("{:04}-{:02}-{:02}{}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()), time == day ? "" : " " + time_text);
}

}  // namespace

WorkbookNumberFormat get_builtin_number_format(std::size_t format_id) {
  using enum WorkbookNumberFormat::Kind;
  const auto is_between = [&](std::size_t first, std::size_t last) { return format_id >= first && format_id <= last; };
  if (format_id == 46) return {.kind = duration};
  if (is_between(18, 21) || is_between(32, 33) || is_between(45, 47)) return {.kind = time};
  // The ids from 27 are East Asian formats, and those from 71 are Thai formats.
  if (is_between(14, 22) || is_between(27, 36) || is_between(50, 58) || is_between(71, 81)) return {.kind = date};
  return {};
}

WorkbookNumberFormat parse_number_format(std::string_view code) {
  using enum WorkbookNumberFormat::Kind;
  if (code.size() > 1 && code.find_first_not_of('0') == std::string_view::npos) return {.min_digit_count = code.size()};
  const std::string lowercase_code = to_ascii_lowercase(code);
  std::string placeholders;
  for (std::size_t i = 0; i < lowercase_code.size(); ++i) {
    const char c = lowercase_code[i];
    if (c == '"' || c == '[') {
      const std::size_t end_index = std::min(lowercase_code.find(c == '"' ? '"' : ']', i + 1), lowercase_code.size());
      // Brackets enclose a colour, a locale, a condition, or an elapsed time such as [h].
      if (c == '[' && end_index > i + 1 && lowercase_code.find_first_not_of("hms", i + 1) == end_index)
        return {.kind = duration};
      i = end_index;
    } else if (c == '\\' || c == '_' || c == '*') {
      ++i;
    } else {
      placeholders += c;
    }
  }
  if (placeholders.find_first_of("yd") != std::string::npos) return {.kind = date};
  if (placeholders.find_first_of("hs") != std::string::npos) return {.kind = time};
  return {.kind = placeholders.contains('m') ? date : number};
}

Cell::Kind convert_workbook_number(std::string& text, WorkbookNumberFormat format, bool has_1904_epoch) {
  using enum WorkbookNumberFormat::Kind;
  const double value = parse_plain_number(text, '.');
  if (!std::isfinite(value)) return Cell::Kind::text;
  if ((format.kind == date || format.kind == time) && std::abs(value) < max_serial_days) {
    text = format_serial_date(value, format.kind == time && value >= 0 && value < 1, has_1904_epoch);
    return Cell::Kind::text;
  }
  if (format.kind == duration) {
    text = format_number(std::round(value * workbook_milliseconds_per_day) / 1000);
  } else if (!std::ranges::all_of(text, is_digit)) {
    // Excel stores 0.1 as 0.10000000000000001, which would be another category or id. Integers keep all their digits.
    text = format_number(value);
  } else if (text.size() < format.min_digit_count) {
    text.insert(0, format.min_digit_count - text.size(), '0');
    return Cell::Kind::text;
  }
  return Cell::Kind::json_number;
}

}  // namespace askwhen
