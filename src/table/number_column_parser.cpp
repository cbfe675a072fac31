#include "table/number_column_parser.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "base/value_spelling.h"
#include "table/cell_error.h"
#include "table/number_parser.h"

namespace askwhen {

NumberColumnParser::NumberColumnParser(std::optional<char> decimal_separator, const CellFormat& earlier_format,
                                       char delimiter)
    : separator_(decimal_separator.value_or(0)),
      is_separator_explicit_(decimal_separator.has_value()),
      had_decimal_comma_(!earlier_format.decimal_separator.empty() && earlier_format.decimal_separator != "."),
      had_same_delimiter_(earlier_format.delimiter == std::string_view(&delimiter, 1)),
      earlier_currency_(find_unit_symbol(earlier_format.currency)) {
  if (decimal_separator && separator_ != '.' && separator_ != ',') throw InputError("--decimal must be '.' or ','.");
  if (had_same_delimiter_ && earlier_format.decimal_separator.size() == 1)
    earlier_separator_ = earlier_format.decimal_separator[0];
}

void NumberColumnParser::infer_format(Cell cell, InputConventions& input) {
  if (cell.kind != Cell::Kind::text || std::ranges::all_of(cell.text, is_digit)) return;
  const auto is_plain_character = [](char c) { return is_digit(c) || c == '.' || c == ',' || c == '-'; };
  if (unit_.empty() && !std::ranges::all_of(cell.text, is_plain_character) && is_number(cell.text))
    unit_ = find_unit_symbol(cell.text);
  if (separator_ != 0) return;
  const bool is_valid_with_point = parse_localized_number(cell.text, '.').has_value();
  if (is_valid_with_point == parse_localized_number(cell.text, ',').has_value()) return;
  separator_ = is_valid_with_point ? '.' : ',';
  (is_valid_with_point ? input.has_decimal_point : input.has_decimal_comma) = true;
}

char NumberColumnParser::choose_separator(char mark, const InputConventions& input) const {
  if (input.has_decimal_point && input.has_decimal_comma) return 0;
  const char other_separator = input.has_decimal_point ? '.' : (input.has_decimal_comma ? ',' : '\0');
  if (earlier_separator_ != 0)
    return other_separator == 0 || other_separator == earlier_separator_ ? earlier_separator_ : '\0';
  // A file with commas as delimiters, or without delimiters, does not come from the locale of an earlier decimal comma.
  const bool is_point_locale = input.delimiter == ',' || input.delimiter == 0;
  if (had_decimal_comma_ && (had_same_delimiter_ || !is_point_locale))
    return other_separator == mark && mark == ',' ? mark : '\0';
  // Other columns can come from other sources, so they make `mark` a group separator only if the delimiter agrees.
  if (other_separator == mark || (other_separator != 0 && input.delimiter == (other_separator == '.' ? ',' : ';')))
    return other_separator;
  return other_separator == 0 && mark == '.' && input.delimiter != ';' ? '.' : '\0';
}

void NumberColumnParser::validate_unit(Cell cell, double value) const {
  const std::string_view unit = find_unit_symbol(cell.text);
  const std::string_view expected_unit = earlier_currency_.empty() ? unit_ : earlier_currency_;
  if (!unit.empty() && unit != expected_unit) {
    throw_cell_error(
        cell, std::format("has the unit {}, but other values of the column have {}. Convert them to one unit.", unit,
                          expected_unit));
  }
  if (unit.empty() && has_percentages() && std::abs(value) > 1) {
    throw_cell_error(cell,
                     "has no percent sign, but other values of the column do. Write every value as a percentage.");
  }
}

double NumberColumnParser::parse_cell(Cell cell, InputConventions& input) {
  if (cell.kind == Cell::Kind::json_number) {
    if (const double value = parse_plain_number(cell.text, '.'); std::isfinite(value)) return value;
  }
  if (is_missing_value(cell.text)) return std::numeric_limits<double>::quiet_NaN();
  if (const std::optional<bool> value = parse_boolean(cell.text)) return *value ? 1 : 0;
  infer_format(cell, input);
  const char separator = separator_ == 0 ? '.' : separator_;
  std::optional<double> value = parse_localized_number(cell.text, separator);
  if (!value) {
    if (!is_number(cell.text)) throw_cell_type_error(cell, "number");
    throw_cell_error(cell,
                     std::format("does not match the decimal separator '{}' of the other numbers. Correct the cell, or "
                                 "pass --decimal.",
                                 separator));
  }
  if (std::isinf(*value)) throw_cell_error(cell, "is infinite. Replace it with a finite number.");
  if (const auto comma_value = separator_ != 0 ? value : parse_localized_number(cell.text, ',');
      comma_value && comma_value != value) {
    separator_ = choose_separator(cell.text.contains(',') ? ',' : '.', input);
    if (separator_ == 0) {
      throw_cell_error(
          cell, std::format("could be {} or {}. Pass --decimal . for the first or --decimal , for the second.", *value,
                            *comma_value));
    }
    is_separator_assumed_ = true;
    if (separator_ == ',') value = comma_value;
  }
  validate_unit(cell, *value);
  return *value;
}

void NumberColumnParser::update_format(CellFormat& format, char delimiter) const {
  if (!unit_.empty() && !has_percentages()) format.currency = unit_;
  if (separator_ == 0 || is_separator_assumed_ || delimiter == 0) return;
  // A decimal point is the default, so it does not erase the decimal comma of inputs with another delimiter.
  if (had_decimal_comma_ && !had_same_delimiter_ && separator_ == '.') return;
  const bool has_conflict = had_same_delimiter_ && earlier_separator_ != separator_ && !is_separator_explicit_;
  format.decimal_separator = has_conflict ? "mixed" : std::string(1, separator_);
  format.delimiter = std::string(1, delimiter);
}

}  // namespace askwhen
