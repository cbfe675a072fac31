#include "table/date_column_parser.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <limits>
#include <utility>

#include "table/cell_error.h"
#include "table/number_parser.h"

namespace askwhen {
namespace {

/// Indexed by DateOrder.
constexpr auto date_order_names = std::to_array<std::string_view>({"dmy", "mdy", "ymd"});
constexpr auto leading_field_names = std::to_array<std::string_view>({"day", "month", "year"});
constexpr std::size_t day_first_index = std::to_underlying(DateOrder::day_first);
constexpr std::size_t year_first_index = std::to_underlying(DateOrder::year_first);

/// The two-digit years that map to this range are as likely to be birth years of the previous century.
constexpr int min_ambiguous_year = 2040;
constexpr int max_ambiguous_year = 2068;

/// Returns true for text such as 2024-01-31, whose value is the same in every order.
bool starts_with_full_year(std::string_view text) {
  return text.size() > 4 && std::ranges::all_of(text.substr(0, 4), is_digit);
}

/// Returns whether `text` starts with three fields of two digits, as in 24/01/31.
bool has_two_digit_fields(std::string_view text) {
  const auto is_digit_at = [text](std::size_t index) { return index < text.size() && is_digit(text[index]); };
  return std::ranges::all_of(std::array{0UZ, 1UZ, 3UZ, 4UZ, 6UZ, 7UZ}, is_digit_at) && !is_digit_at(8) &&
         text[2] == text[5] && text[2] != ':';
}

void reject_ambiguous_century(Cell cell, double days) {
  namespace chrono = std::chrono;
  const int year(chrono::year_month_day(chrono::sys_days(chrono::days(static_cast<int>(days)))).year());
  if (year < min_ambiguous_year || year > max_ambiguous_year) return;
  // A time zone can move the date to an adjacent year.
  const auto contains_year = [&](int offset) { return cell.text.contains(std::to_string(year + offset)); };
  if (std::ranges::none_of(std::array{0, -1, 1}, contains_year))
    throw_cell_error(cell, std::format("could be in {} or {}. Write the year with four digits.", year - 100, year));
}

}  // namespace

DateColumnParser::DateColumnParser(const std::optional<std::string>& date_order, const CellFormat& earlier_format)
    : is_order_explicit_(date_order.has_value()) {
  for (std::size_t i = 0; i < date_order_names.size(); ++i) {
    possible_orders_[i] = !date_order || date_order == date_order_names[i];
    earlier_orders_[i] = earlier_format.date_order == date_order_names[i] || earlier_format.date_order == "mixed";
  }
  if (possible_orders_.none()) throw InputError("--dates must be dmy, mdy or ymd.");
}

void DateColumnParser::infer_format(Cell cell) {
  if (possible_orders_.count() == 1 || starts_with_full_year(cell.text)) return;
  OrderSet valid_orders;
  for (std::size_t i = 0; i < valid_orders.size(); ++i)
    valid_orders[i] = possible_orders_[i] && parse_localized_date(cell.text, static_cast<DateOrder>(i));
  if (valid_orders.none()) return;
  // A typo such as 31/02/24 is valid only with the year first, and must not determine the order of the column.
  if (valid_orders == OrderSet().set(year_first_index) && cell.text.substr(0, 2) <= "31") return;
  possible_orders_ = valid_orders;
  if (!has_two_digit_fields(cell.text)) return;
  const auto parse_field = [&](std::size_t offset) {
    return static_cast<std::size_t>((10 * (cell.text[offset] - '0')) + (cell.text[offset + 1] - '0'));
  };
  first_field_values_.set(parse_field(0));
  last_field_values_.set(parse_field(6));
  has_dashes_ = has_dashes_ || cell.text[2] == '-';
}

// Nearly every date such as 31/01/24 is also valid with the year first. That order is considered for the ISO separator,
// and if the first field varies less than the last, as years do.
bool DateColumnParser::is_year_first_plausible() const {
  return has_dashes_ || earlier_orders_[year_first_index] || first_field_values_.count() < last_field_values_.count();
}

DateColumnParser::OrderSet DateColumnParser::list_plausible_orders(std::string_view text) const {
  OrderSet orders = possible_orders_;
  if (orders.count() > 1 && !is_year_first_plausible()) orders.reset(year_first_index);
  // Periods are the convention of locales that write the day first, so no earlier order overrides them silently.
  const std::size_t separator_index = text.find_first_not_of("0123456789");
  if (separator_index != std::string_view::npos && text[separator_index] == '.' && orders[day_first_index]) {
    return orders & (earlier_orders_ | OrderSet().set(day_first_index).set(year_first_index));
  }
  return (orders & earlier_orders_).any() ? orders & earlier_orders_ : orders;
}

double DateColumnParser::parse_cell(Cell cell) {
  if (is_missing_value(cell.text)) return std::numeric_limits<double>::quiet_NaN();
  if (starts_with_full_year(cell.text)) {
    if (const std::optional<double> value = parse_localized_date(cell.text, DateOrder::year_first)) return *value;
  }
  infer_format(cell);
  const OrderSet orders = list_plausible_orders(cell.text);
  std::optional<double> result;
  for (std::size_t i = 0; i < orders.size(); ++i) {
    const auto value = orders[i] ? parse_localized_date(cell.text, static_cast<DateOrder>(i)) : std::nullopt;
    if (value && result && value != result) {
      throw_cell_error(cell, std::format("could have the {} first. Write the year first, in full, or for a file pass "
                                         "--dates dmy, --dates mdy or --dates ymd.",
                                         i == year_first_index ? "year last or" : "day or the month"));
    }
    if (value) result = value;
  }
  if (!result) {
    if (!is_date(cell.text)) throw_cell_type_error(cell, "date");
    throw_cell_error(
        cell, std::format("does not have the {} first, as the other dates do. Correct the cell, or pass --dates.",
                          leading_field_names.at(static_cast<std::size_t>(std::countr_zero(orders.to_ulong())))));
  }
  reject_ambiguous_century(cell, *result);
  return *result;
}

void DateColumnParser::update_format(CellFormat& format) const {
  OrderSet orders = possible_orders_;
  if (orders.count() > 1 && !is_year_first_plausible()) orders.reset(year_first_index);
  if (orders.count() != 1) return;
  const bool has_conflict = earlier_orders_.any() && earlier_orders_ != orders && !is_order_explicit_;
  format.date_order =
      has_conflict ? "mixed" : date_order_names.at(static_cast<std::size_t>(std::countr_zero(orders.to_ulong())));
}

}  // namespace askwhen
