#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "askwhen/problem.h"

namespace askwhen {

/// Reads a table with the columns `tail`, `head` and optionally `name`. Error messages start with `location`.
std::vector<problems::Edge> read_edges(const std::filesystem::path& path, std::string_view location);

}  // namespace askwhen
