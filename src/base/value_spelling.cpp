#include "base/value_spelling.h"

#include <algorithm>

#include "base/text.h"

namespace askwhen {

std::optional<bool> parse_boolean(std::string_view text) {
  const auto equals_ignoring_case = [text](std::string_view lowercase_word) {
    return std::ranges::equal(text, lowercase_word, [](char c, char letter) { return (c | ('a' - 'A')) == letter; });
  };
  if (equals_ignoring_case("true")) return true;
  if (equals_ignoring_case("false")) return false;
  return std::nullopt;
}

std::string_view get_canonical_spelling(std::string_view text) {
  if (const std::optional<bool> value = parse_boolean(text)) return *value ? "true" : "false";
  std::string_view integer = text;
  while (consume_suffix(integer, "0")) {
  }
  // Three zeros can be a digit group, as in 1.000.
  const std::size_t zero_count = text.size() - integer.size();
  if (zero_count == 0 || zero_count == 3 || !consume_suffix(integer, ".")) return text;
  const std::string_view digits = integer.substr(integer.starts_with('-') ? 1 : 0);
  return !digits.empty() && std::ranges::all_of(digits, is_digit) ? integer : text;
}

std::string_view unwrap_singleton_list(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return text;
  const std::string_view quoted = text.substr(1, text.size() - 2);
  if (quoted.empty()) return quoted;
  const bool is_one_string = (quoted[0] == '\'' || quoted[0] == '"') && quoted.find(quoted[0], 1) == quoted.size() - 1;
  return is_one_string && !quoted.contains('\\') ? quoted.substr(1, quoted.size() - 2) : text;
}

}  // namespace askwhen
