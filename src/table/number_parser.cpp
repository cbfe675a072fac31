#include "table/number_parser.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/text.h"

namespace askwhen {
namespace {

constexpr auto currency_symbols = std::to_array<std::string_view>({"$", "€", "£", "¥", "₹"});

bool consume_any_prefix(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return consume_prefix(text, prefix); });
}

void remove_currency_symbol(std::string_view& text) {
  for (const std::string_view symbol : currency_symbols) {
    if (consume_prefix(text, symbol) || consume_suffix(text, symbol)) break;
  }
  text = trim_whitespace(text);
}

/// Removes the sign or accounting parentheses, and any currency symbol. Returns true if the number is negative.
bool consume_sign(std::string_view& text) {
  remove_currency_symbol(text);
  bool is_negative = text.starts_with('(') && text.ends_with(')');
  if (is_negative) {
    text = text.substr(1, text.size() - 2);
  } else if (!consume_prefix(text, "+")) {
    is_negative = consume_any_prefix(text, {"-", "\u2212", "\u2013"}) || consume_suffix(text, "-");
  }
  remove_currency_symbol(text);
  return is_negative;
}

/// Removes the group separators from text such as 1,234,567, or 12,34,567 in Indian notation.
/// Returns nullopt if a group has an invalid length.
std::optional<std::string> remove_group_separators(std::string_view text, char decimal_separator) {
  std::string digits;
  std::size_t group_count = 0;
  while (true) {
    const auto group_length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
    digits += text.substr(0, group_length);
    text.remove_prefix(group_length);
    if (!consume_any_prefix(text,
                            {decimal_separator == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"})) {
      if (group_count > 0 && group_length != 3) return std::nullopt;
      return digits.append(text);
    }
    if (group_length < (group_count == 0 ? 1 : 2) || group_length > 3 || digits[0] == '0') return std::nullopt;
    ++group_count;
  }
}

/// Returns the seconds of a duration as pandas writes it, such as "-1 days +23:59:30.5".
std::optional<double> parse_duration(std::string_view text) {
  constexpr std::string_view separator = " days ";
  const std::size_t offset = text.find(separator);
  if (offset == std::string_view::npos) return std::nullopt;
  std::string_view time = text.substr(offset + separator.size());
  consume_prefix(time, "+");
  if (time.size() < 8 || time[2] != ':' || time[5] != ':') return std::nullopt;
  const double hours =
      (24 * parse_plain_number(text.substr(0, offset), '.')) + parse_plain_number(time.substr(0, 2), '.');
  const double minutes = (60 * hours) + parse_plain_number(time.substr(3, 2), '.');
  const double seconds = (60 * minutes) + parse_plain_number(time.substr(6), '.');
  return std::isfinite(seconds) ? std::optional(seconds) : std::nullopt;
}

}  // namespace

bool is_missing_value(std::string_view text) {
  static constexpr auto missing_value_markers = std::to_array<std::string_view>(
      {"",     "na",  "n/a", "n.a.", "#n/a", "#na",     "<na>", "nan", "-nan", "nat", "null",   "(null)",
       "none", "nil", "\\n", "#nv",  "k.a.", "missing", "-",    "--",  "?",    ".",   "\u2013", "\u2014"});
  // Fast rejection: no marker has eight or more bytes or ends in a digit.
  if (text.size() >= 8 || (!text.empty() && is_digit(text.back()))) return false;
  return std::ranges::contains(missing_value_markers, to_ascii_lowercase(text));
}

double parse_plain_number(std::string_view text, char decimal_separator) {
  if (text.empty()) return NAN;
  double value = 0;
  const char* end = text.data() + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_separator);
  // The sign is removed and restored without a branch, because random signs cause branch mispredictions.
  const std::uint64_t sign_bit = static_cast<std::uint64_t>(text[0] == '-');
  if (text.size() == sign_bit || text[sign_bit] == '-') return NAN;
  // `result_out_of_range` is accepted, because `value` is then zero or infinity.
  const auto result = fast_float::from_chars_advanced(text.data() + sign_bit, end, value, options);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return NAN;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | (sign_bit << 63U));
}

// Inlining lets the compiler keep the options and digits of fast_float in registers.
[[gnu::flatten]] void parse_plain_numbers(const Row& row, std::span<const std::size_t> column_indices,
                                          std::string_view decimal_separators, std::span<double> values) {
  const std::span cells = row.cells;
  for (std::size_t i = 0; i < column_indices.size(); ++i) {
    if (column_indices[i] >= cells.size()) [[unlikely]] {
      values[i] = NAN;
      continue;
    }
    const Cell& cell = cells[column_indices[i]];
    values[i] = parse_plain_number(cell.text, cell.kind == Cell::Kind::json_number ? '.' : decimal_separators[i]);
  }
}

std::optional<double> parse_localized_number(std::string_view text, char decimal_separator) {
  if (const double plain_value = parse_plain_number(text, decimal_separator); !std::isnan(plain_value))
    return plain_value;
  // No sign or currency symbol starts with a letter, so such text is rejected early.
  if (!text.empty() && is_letter(text[0])) return std::nullopt;
  if (const std::optional<double> seconds = parse_duration(text)) return seconds;
  const bool is_percentage = consume_suffix(text, "%");
  const bool is_negative = consume_sign(text);
  const std::optional<std::string> digits = remove_group_separators(text == "∞" ? "inf" : text, decimal_separator);
  if (!digits || digits->starts_with('-')) return std::nullopt;
  // Appending an exponent rounds once, unlike dividing by 100, so 7.3% parses to the same double as 0.073.
  const double value = parse_plain_number(is_percentage ? *digits + "e-2" : *digits, decimal_separator);
  if (std::isnan(value)) return std::nullopt;
  return is_negative ? -value : value;
}

std::string_view find_unit_symbol(std::string_view text) {
  if (text.ends_with('%')) return "%";
  const auto symbol = std::ranges::find_if(currency_symbols, [text](std::string_view s) { return text.contains(s); });
  return symbol == currency_symbols.end() ? "" : *symbol;
}

bool is_number(std::string_view text) { return parse_localized_number(text, '.') || parse_localized_number(text, ','); }

}  // namespace askwhen
