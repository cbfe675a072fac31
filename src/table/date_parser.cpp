#include "table/date_parser.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>

#include "base/text.h"

namespace askwhen {
namespace {

/// Cells that exceed this length are rejected without scanning, which keeps type inference fast on free text.
constexpr std::size_t max_date_length = 64;

constexpr auto month_names =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});
constexpr auto weekday_names =
    std::to_array<std::string_view>({"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

/// A numeric field of a date or time. `digit_count` is 0 for a month name.
struct DateField {
  int value = 0;
  std::size_t digit_count = 0;
};

/// Consumes tokens from the start of lowercase text.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : remaining_text_(text) {}

  bool is_at_end() const { return remaining_text_.empty(); }
  bool consume_literal(std::string_view literal) { return consume_prefix(remaining_text_, literal); }

  /// Consumes and returns the longest prefix that consists of `characters`.
  std::string_view consume_characters(std::string_view characters) {
    const std::string_view prefix = remaining_text_.substr(0, remaining_text_.find_first_not_of(characters));
    remaining_text_.remove_prefix(prefix.size());
    return prefix;
  }

  void skip_spaces() {
    while (consume_literal(" ") || consume_literal("\u202f") || consume_literal("\u00a0")) {
    }
  }

  /// Consumes an integer of one to four digits.
  std::optional<DateField> consume_integer() {
    const std::string_view digits = consume_characters("0123456789");
    if (digits.empty() || digits.size() > 4) return std::nullopt;
    DateField field{.digit_count = digits.size()};
    for (const char digit : digits) field.value = (10 * field.value) + (digit - '0');
    return field;
  }

  /// Consumes one of `names`, or a prefix of it with at least three letters, and returns its 1-based index.
  std::optional<int> consume_name(std::span<const std::string_view> names) {
    const std::string_view token =
        remaining_text_.substr(0, remaining_text_.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    const auto match = std::ranges::find_if(names, [&](std::string_view name) { return name.starts_with(token); });
    if (token.size() < 3 || match == names.end()) return std::nullopt;
    consume_literal(token);
    return static_cast<int>(match - names.begin()) + 1;
  }

  /// Consumes a month name, or an integer with an optional ordinal suffix.
  std::optional<DateField> consume_date_field() {
    if (const auto month = consume_name(month_names)) return DateField{.value = *month};
    const std::optional<DateField> field = consume_integer();
    for (const std::string_view suffix : {"st", "nd", "rd", "th"}) consume_literal(suffix);
    return field;
  }

 private:
  std::string_view remaining_text_;
};

std::optional<int> compute_epoch_days(DateField year, DateField month, DateField day) {
  if ((year.digit_count != 2 && year.digit_count != 4) || month.digit_count > 2 || day.digit_count == 0 ||
      day.digit_count > 2) {
    return std::nullopt;
  }
  // POSIX maps two-digit years to the range 1969 to 2068.
  if (year.digit_count == 2) year.value += year.value < 69 ? 2000 : 1900;
  const std::chrono::year_month_day date = std::chrono::year(year.value) / month.value / day.value;
  if (!date.ok()) return std::nullopt;
  return static_cast<int>(std::chrono::sys_days(date).time_since_epoch().count());
}

/// Consumes a date, and returns the days since the Unix epoch. A year and month without a day denote day 1.
std::optional<int> consume_date(DateScanner& scanner, DateOrder order) {
  constexpr std::string_view separators = "-/., ";
  constexpr DateField first_day{.value = 1, .digit_count = 1};
  if (scanner.consume_name(weekday_names)) scanner.consume_characters(separators);
  const std::optional<DateField> first_field = scanner.consume_date_field();
  const std::string_view separator = scanner.consume_characters(separators);
  const std::optional<DateField> second_field = scanner.consume_date_field();
  if (!first_field || !second_field) return std::nullopt;
  if (scanner.is_at_end()) {
    if (first_field->digit_count == 4 && second_field->digit_count == 2 && separator == "-") {
      return compute_epoch_days(*first_field, *second_field, first_day);
    }
    if (first_field->digit_count != 0 || second_field->digit_count != 4) return std::nullopt;
    return compute_epoch_days(*second_field, *first_field, first_day);
  }
  const std::string_view second_separator = scanner.consume_characters(separators);
  const std::optional<DateField> third_field = scanner.consume_integer();
  if (!third_field) return std::nullopt;
  const bool has_month_name = first_field->digit_count == 0 || second_field->digit_count == 0;
  if (!has_month_name && (separator != second_separator || separator[0] == ' ' || separator[0] == ','))
    return std::nullopt;
  if (first_field->digit_count == 4) return compute_epoch_days(*first_field, *second_field, *third_field);
  if (first_field->digit_count == 0) return compute_epoch_days(*third_field, *first_field, *second_field);
  const bool has_year_first = order == DateOrder::year_first;
  if (has_month_name) {
    return has_year_first && third_field->digit_count < 4
               ? compute_epoch_days(*first_field, *second_field, *third_field)
               : compute_epoch_days(*third_field, *second_field, *first_field);
  }
  const bool has_periods = separator[0] == '.';
  // Text with periods and fewer than six digits, such as 1.2.10, is treated as a version number.
  if (has_periods && first_field->digit_count + second_field->digit_count + third_field->digit_count < 6)
    return std::nullopt;
  if (has_year_first) return compute_epoch_days(*first_field, *second_field, *third_field);
  return order == DateOrder::day_first ? compute_epoch_days(*third_field, *second_field, *first_field)
                                       : compute_epoch_days(*third_field, *first_field, *second_field);
}

/// Consumes an optional time zone such as "Z", "UTC", "+02:00" or "-0500", and returns its UTC offset in seconds.
std::optional<int> consume_utc_offset(DateScanner& scanner) {
  scanner.skip_spaces();
  if (scanner.consume_literal("z")) return 0;
  if (!scanner.consume_literal("utc")) scanner.consume_literal("gmt");
  const bool is_negative = scanner.consume_literal("-");
  if (!is_negative && !scanner.consume_literal("+")) return 0;
  const std::optional<DateField> first_field = scanner.consume_integer();
  const std::optional<DateField> second_field = scanner.consume_literal(":") ? scanner.consume_integer() : DateField{};
  if (!first_field || !second_field) return std::nullopt;
  const int hours = first_field->digit_count > 2 ? first_field->value / 100 : first_field->value;
  const int minutes = first_field->digit_count > 2 ? first_field->value % 100 : second_field->value;
  if (hours > 14 || minutes > 59) return std::nullopt;
  return (is_negative ? -60 : 60) * ((60 * hours) + minutes);
}

/// Parses all the remaining text of `scanner` as a time of day, and returns the seconds since midnight UTC.
std::optional<double> parse_time_of_day(DateScanner scanner) {
  std::optional<DateField> hour = scanner.consume_integer();
  if (!hour || !scanner.consume_literal(":")) return std::nullopt;
  const std::optional<DateField> minute = scanner.consume_integer();
  const std::optional<DateField> second = scanner.consume_literal(":") ? scanner.consume_integer() : DateField{};
  if (!minute || !second || minute->digit_count != 2 || minute->value > 59 || second->value > 60) return std::nullopt;
  double fraction = 0;
  if (scanner.consume_literal(".") || scanner.consume_literal(",")) {
    double digit_weight = 1;
    for (const char digit : scanner.consume_characters("0123456789")) fraction += (digit - '0') * (digit_weight /= 10);
  }
  scanner.skip_spaces();
  const bool is_pm = scanner.consume_literal("pm") || scanner.consume_literal("p.m.");
  if (is_pm || scanner.consume_literal("am") || scanner.consume_literal("a.m.")) {
    if (hour->value > 12) return std::nullopt;
    hour->value = (hour->value % 12) + (is_pm ? 12 : 0);
  }
  const std::optional<int> utc_offset = consume_utc_offset(scanner);
  const int seconds = (3600 * hour->value) + (60 * minute->value) + second->value;
  if (!utc_offset || !scanner.is_at_end() || seconds > 24 * 3600) return std::nullopt;
  return seconds - *utc_offset + fraction;
}

}  // namespace

std::optional<double> parse_localized_date(std::string_view text, DateOrder order) {
  constexpr double seconds_per_day = 24 * 3600;
  if (text.size() > max_date_length) return std::nullopt;
  const std::string lowercase_text = to_ascii_lowercase(text);
  DateScanner scanner(lowercase_text);
  if (const auto seconds = parse_time_of_day(scanner)) return *seconds / seconds_per_day;
  const std::optional<int> days = consume_date(scanner, order);
  if (!days || scanner.is_at_end()) return days;
  scanner.consume_characters("t, ");
  scanner.consume_literal("at ");
  const std::optional<double> seconds = parse_time_of_day(scanner);
  if (!seconds) return std::nullopt;
  return *days + (*seconds / seconds_per_day);
}

bool is_date(std::string_view text) {
  return parse_localized_date(text, DateOrder::day_first) || parse_localized_date(text, DateOrder::month_first) ||
         parse_localized_date(text, DateOrder::year_first);
}

}  // namespace askwhen
