#pragma once

#include <string>
#include <string_view>

namespace askwhen {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// Removes `prefix` from the start of `text`, and returns whether it was present.
constexpr bool consume_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_prefix = text.starts_with(prefix);
  if (has_prefix) text.remove_prefix(prefix.size());
  return has_prefix;
}

/// Removes `suffix` from the end of `text`, and returns whether it was present.
constexpr bool consume_suffix(std::string_view& text, std::string_view suffix) {
  const bool has_suffix = text.ends_with(suffix);
  if (has_suffix) text.remove_suffix(suffix.size());
  return has_suffix;
}

/// Returns `text` without leading and trailing whitespace, including no-break and zero-width spaces.
std::string_view trim_whitespace(std::string_view text);

/// Returns `text` with its ASCII letters converted to lowercase.
std::string to_ascii_lowercase(std::string_view text);

/// Replaces each control character in `text`, which a terminal would interpret, with a space.
std::string replace_control_characters(std::string_view text);

/// Formats `text` for an error message: truncates it, replaces control characters and adds single quotes.
std::string quote_text(std::string_view text);

bool is_ascii(std::string_view text);

/// Returns false if `text` contains a truncated or overlong sequence, a surrogate, or a code point above U+10FFFF.
bool is_utf8(std::string_view text);

}  // namespace askwhen
