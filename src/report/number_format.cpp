#include "report/number_format.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/format.h"
#include "base/text.h"

namespace askwhen {
namespace {

/// Formats `value` with the number of decimal places that gives `magnitude` three significant digits.
std::string format_at_magnitude(double value, double magnitude) {
  // Outside this range, fixed-point notation is too wide for a table cell.
  constexpr double min_fixed_magnitude = 1e-5;
  constexpr double max_fixed_magnitude = 1e12;
  if (!std::isfinite(magnitude) || magnitude < min_fixed_magnitude ||
      std::max(magnitude, std::abs(value)) >= max_fixed_magnitude) {
    return std::format("{:.3g}", value);
  }
  const int decimal_count = 2 - static_cast<int>(std::floor(std::log10(magnitude)));
  if (decimal_count <= 0) return format_integer(value);
  // A negative value that rounds to zero is formatted without a sign.
  return std::format("{:.{}f}", std::abs(value) < 0.5 * std::pow(10, -decimal_count) ? 0 : value, decimal_count);
}

/// Returns the byte length of the first UTF-8 sequence in `text`, which must not be empty.
std::size_t get_first_sequence_length(std::string_view text) {
  std::size_t length = 1;
  while (length < std::min<std::size_t>(text.size(), 4) && static_cast<unsigned char>(text[length]) >> 6 == 2) ++length;
  return length;
}

/// Tests for U+202A to U+202E and U+2066 to U+2069, which change the direction of the subsequent text.
bool is_bidi_control(std::string_view character) {
  return (character >= "\xe2\x80\xaa" && character <= "\xe2\x80\xae") ||
         (character >= "\xe2\x81\xa6" && character <= "\xe2\x81\xa9");
}

}  // namespace

std::string format_integer(double value) {
  const std::int64_t integer = std::llround(value);
  std::string digits = std::to_string(std::abs(integer));
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return (integer < 0 ? "-" : "") + digits;
}

std::string format_noun_count(std::uint64_t count, std::string_view noun) {
  return std::format("{} {}{}", format_integer(count), noun, count == 1 ? "" : "s");
}

std::string format_label_count(double label_count) {
  return format_noun_count(static_cast<std::uint64_t>(std::llround(label_count)), "label");
}

std::string format_significant(double value) { return format_at_magnitude(value, std::abs(value)); }

std::string format_significant(const Estimate& interval, double magnitude) {
  return format_at_magnitude(interval.mean, magnitude) + " ± " + format_at_magnitude(interval.margin, magnitude);
}

std::string format_percentage(double fraction) {
  const double endpoint_distance = std::min(fraction, 1 - fraction);
  if (endpoint_distance > 0 && endpoint_distance < 0.001) return fraction < 0.5 ? "under 0.1%" : "over 99.9%";
  const int decimal_count = endpoint_distance > 0 && (fraction < 0.0995 || fraction > 0.99) ? 1 : 0;
  return std::format("{:.{}f}%", 100 * fraction, decimal_count);
}

std::string format_truncated_name(std::string_view name) {
  // The suffix is retained because it distinguishes names that have a common prefix.
  constexpr std::size_t prefix_length = 40;
  constexpr std::size_t suffix_length = 20;
  const std::string sanitized_name = replace_control_characters(name);
  std::vector<std::string_view> characters;
  for (std::string_view remaining_text = sanitized_name; !remaining_text.empty();) {
    const std::string_view character = remaining_text.substr(0, get_first_sequence_length(remaining_text));
    if (!is_bidi_control(character)) characters.push_back(character);
    remaining_text.remove_prefix(character.size());
  }
  if (characters.size() > prefix_length + suffix_length + 1) {
    characters.erase(characters.begin() + prefix_length + 1, characters.end() - suffix_length);
    characters[prefix_length] = "…";
  }
  return characters.empty() ? "(empty)" : join(characters, "");
}

}  // namespace askwhen
