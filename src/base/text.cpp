#include "base/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace askwhen {
namespace {

/// The maximum length of a quoted value in bytes, so that a long cell does not dominate an error message.
constexpr std::size_t max_quoted_length = 60;

bool is_continuation_byte(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; }

}  // namespace

std::string_view trim_whitespace(std::string_view text) {
  constexpr std::array<std::string_view, 5> unicode_spaces = {"\u00a0", "\u202f", "\u200b", "\u3000", "\ufeff"};
  for (std::size_t previous_size = 0; previous_size != text.size();) {
    previous_size = text.size();
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    if (text.empty() || (is_ascii(text.substr(0, 1)) && is_ascii(text.substr(text.size() - 1)))) break;
    for (const std::string_view space : unicode_spaces) {
      consume_prefix(text, space);
      consume_suffix(text, space);
    }
  }
  return text;
}

std::string to_ascii_lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string replace_control_characters(std::string_view text) {
  std::string result;
  for (const unsigned char byte : text) {
    // The C1 control characters U+0080 to U+009F are encoded as 0xC2 followed by 0x80 to 0x9F.
    const bool is_c1_control = byte < 0xa0 && result.ends_with('\xc2');
    if (is_c1_control) result.pop_back();
    result += is_c1_control || byte < ' ' || byte == 0x7f ? ' ' : static_cast<char>(byte);
  }
  return result;
}

std::string quote_text(std::string_view text) {
  std::size_t length = std::min(text.size(), max_quoted_length);
  while (length > 0 && length < text.size() && is_continuation_byte(text[length])) --length;
  return "'" + replace_control_characters(text.substr(0, length)) + (length < text.size() ? "...'" : "'");
}

bool is_ascii(std::string_view text) {
  unsigned char combined_bits = 0;
  for (const char c : text) combined_bits |= static_cast<unsigned char>(c);
  return combined_bits < 0x80;
}

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  while (!text.empty()) {
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    utf8proc_int32_t code_point = 0;
    const utf8proc_ssize_t length = bytes[0] < 0x80 ? 1 : utf8proc_iterate(bytes, std::ssize(text), &code_point);
    if (length < 0) return false;
    text.remove_prefix(static_cast<std::size_t>(length));
  }
  return true;
}

}  // namespace askwhen
