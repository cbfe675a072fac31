#pragma once

#include <string>
#include <string_view>

namespace askwhen::cli {

/// Replaces each control character except the line feed with a space. Messages quote user files, whose escape
/// sequences a terminal would otherwise interpret.
std::string sanitize_terminal_text(std::string_view text);

/// Flushes standard output. Throws std::system_error on failure.
void flush_stdout();

}  // namespace askwhen::cli
