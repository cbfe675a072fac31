#pragma once

#include <format>
#include <print>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

// Include this header in place of <format> and <print>. In C++23 mode libstdc++ instantiates its formatting engine in
// every translation unit that uses it, at 5 s of compile time each; format.cpp instantiates it once.
#if _GLIBCXX_RELEASE == 16
extern template std::format_context::iterator std::__format::__do_vformat_to<char, 1>(std::format_context::iterator,
                                                                                      std::string_view,
                                                                                      std::format_context&);
#endif

namespace askwhen {

/// Appends the shortest text that parses back to `number`. Magnitudes from 1e-4 up to 1e16 have no exponent, where
/// std::format would write 100000 as 1e+05.
void append_number(std::string& text, double number);

/// Returns the text that `append_number` writes.
std::string format_number(double number);

/// Formats each element, and writes `separator` between them.
template <std::ranges::input_range Range>
std::string join(Range&& elements, std::string_view separator) {
  std::string text;
  for (std::string_view prefix; const auto& element : elements) {
    text += prefix;
    prefix = separator;
    if constexpr (std::is_floating_point_v<std::remove_cvref_t<decltype(element)>>) {
      append_number(text, element);
    } else {
      text += std::format("{}", element);
    }
  }
  return text;
}

}  // namespace askwhen
