#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "askwhen/compare.h"

namespace askwhen {

/// Bar charts are truncated to this many of their largest entries, so that they fit on one screen.
constexpr std::size_t max_bar_count = 12;

inline double compute_count_ratio(std::uint64_t numerator, std::uint64_t denominator) {
  return static_cast<double>(numerator) / static_cast<double>(denominator);
}

/// Rounds `value` to an integer and formats it with thousands separators, as in "12,400".
std::string format_integer(double value);

std::string format_integer(std::integral auto count) { return format_integer(static_cast<double>(count)); }

/// Formats `count` with the singular or plural of `noun`, as in "1 item" or "1,200 items".
std::string format_noun_count(std::uint64_t count, std::string_view noun);

/// Rounds `label_count` and formats it as in "1 label" or "1,200 labels".
std::string format_label_count(double label_count);

/// Formats `value` with three significant digits, or as an integer if its magnitude is at least 100.
std::string format_significant(double value);

/// Formats `interval` as in "0.214 ± 0.031", with the decimal places that give `magnitude` three significant digits.
/// Table cells with the same `magnitude` are therefore aligned.
std::string format_significant(const Estimate& interval, double magnitude);

/// Formats `fraction` as in "42%", with one decimal below 10% and above 99%. Only 0 and 1 become "0%" and "100%".
std::string format_percentage(double fraction);

/// Truncates a user-supplied `name` for display, and removes its control and bidirectional formatting characters.
std::string format_truncated_name(std::string_view name);

}  // namespace askwhen
