#pragma once

#include <optional>
#include <string_view>

namespace askwhen {

/// Parses "true" or "false" in any case.
std::optional<bool> parse_boolean(std::string_view text);

/// Removes the differences between the spellings of CSV, JSON and Python: a boolean becomes "true" or "false", and an
/// integer such as 1.0 loses its zero fraction. Other text, such as the codes 007 and 1.10, is returned unchanged.
std::string_view get_canonical_spelling(std::string_view text);

/// Returns x for the text ['x'] or ["x"], and an empty view for [], which is how CSV holds an annotation tool's label.
/// Other text is returned unchanged.
std::string_view unwrap_singleton_list(std::string_view text);

}  // namespace askwhen
