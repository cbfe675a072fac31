#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace askwhen {

/// Returns the candidate with the smallest edit distance to `name`, or nullopt if every candidate is too distant.
std::optional<std::string> find_nearest_name(std::string_view name, const std::vector<std::string>& candidates);

/// Returns whether `name` is almost certainly a typo for `expected_name`: `expected_name` has at least five bytes, the
/// edit distance is 1, and both names contain the same digits.
bool is_misspelling(std::string_view name, std::string_view expected_name);

/// Extends `is_misspelling` to short names with a transposed, missing or extra letter, such as "csot" for "cost", and
/// to two edits in long names. A substitution in a short name, such as "post" for "cost", usually gives another word.
bool is_probable_typo(std::string_view name, std::string_view expected_name);

}  // namespace askwhen
