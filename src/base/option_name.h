#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace askwhen {

/// The notation for option names in error messages.
enum class OptionStyle : std::uint8_t {
  flag,     ///< --max-loss
  keyword,  ///< `max_loss`
};

/// Sets the style for this copy of the library. A front end calls it once, before any other function.
void set_option_style(OptionStyle style);

/// Formats the option `keyword`, such as "max_loss", in the configured style.
std::string format_option(std::string_view keyword);

/// Returns the command-line flag for `keyword`.
std::string format_flag(std::string_view keyword);

}  // namespace askwhen
