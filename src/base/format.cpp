#include "base/format.h"

#include <array>
#include <charconv>
#include <cmath>

#if _GLIBCXX_RELEASE == 16
template std::format_context::iterator std::__format::__do_vformat_to<char, 1>(std::format_context::iterator,
                                                                               std::string_view, std::format_context&);
#endif

namespace askwhen {

void append_number(std::string& text, double number) {
  constexpr double min_fixed_magnitude = 1e-4;
  constexpr double min_scientific_magnitude = 1e16;
  // A double's longest shortest form, -2.2250738585072014e-308, has 24 characters.
  std::array<char, 32> buffer;
  const double magnitude = std::abs(number);
  const bool is_fixed = magnitude == 0 || (magnitude >= min_fixed_magnitude && magnitude < min_scientific_magnitude);
  const auto notation = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  text.append(buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number, notation).ptr);
}

std::string format_number(double number) {
  std::string text;
  append_number(text, number);
  return text;
}

}  // namespace askwhen
