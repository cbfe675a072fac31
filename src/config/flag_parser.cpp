// Parses percentages and command-line arguments.

#include <charconv>
#include <limits>

#include "base/format.h"
#include "config/option_values.h"

namespace askwhen {
namespace {

template <class Number>
std::optional<Number> parse_entire_number(std::string_view text) {
  Number number{};
  const auto [end_pointer, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end_pointer != text.data() + text.size()) return {};
  return number;
}

}  // namespace

// Dividing in long double precision converts "0.7%" to the double nearest to 0.007.
std::optional<double> parse_percentage(std::string_view text) {
  if (!text.ends_with('%')) return {};
  const auto percent =
      parse_entire_number<long double>(text.substr(0, text.find_last_not_of(' ', text.size() - 2) + 1));
  if (!percent || !(*percent >= 0 && *percent <= 100)) return {};
  return static_cast<double>(*percent / 100);
}

std::string format_exact_percentage(double fraction) {
  // With fewer digits, the g format writes 100 in scientific notation.
  constexpr int min_digit_count = 3;
  std::string text;
  for (int digit_count = min_digit_count; digit_count <= std::numeric_limits<long double>::max_digits10;
       ++digit_count) {
    text = std::format("{:.{}g}%", fraction * 100.0L, digit_count);
    if (parse_percentage(text) == fraction) break;
  }
  return text;
}

nlohmann::json parse_flag_value(const BoundOption& option, std::string_view text) {
  const bool is_string_option = std::holds_alternative<std::vector<std::string>*>(option.field) ||
                                std::holds_alternative<std::optional<std::string>*>(option.field);
  if (is_string_option) return text;
  if (text == "true" || text == "false") return text == "true";
  if ((text.starts_with('[') || text.starts_with('{')) && nlohmann::json::accept(text))
    return nlohmann::json::parse(text);
  if (const auto unsigned_integer = parse_entire_number<std::uint64_t>(text)) return *unsigned_integer;
  if (const auto signed_integer = parse_entire_number<std::int64_t>(text)) return *signed_integer;
  if (const auto number = parse_entire_number<double>(text)) return *number;
  return text;
}

}  // namespace askwhen
