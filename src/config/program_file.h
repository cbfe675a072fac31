#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace askwhen {

/// Returns the text of an LP or MPS file in UTF-8. The file may be compressed with gzip, and encoded in UTF-8, Latin-1
/// or UTF-16 with a byte order mark. Error messages start with `location`.
std::string read_program_text(const std::filesystem::path& path, std::string_view location);

}  // namespace askwhen
