#pragma once

#include <cstddef>

/// Limits on input files, which bound the reader's memory use. docs/files.md documents them.
namespace askwhen::table_limits {

constexpr std::size_t max_row_mebibytes = 16;
constexpr std::size_t max_row_bytes = max_row_mebibytes << 20U;
constexpr std::size_t max_column_count = 100'000;
constexpr std::size_t max_json_depth = 64;
/// A workbook and its shared strings are held in memory. Each has this limit.
constexpr std::size_t max_workbook_mebibytes = 1024;
constexpr std::size_t max_workbook_bytes = max_workbook_mebibytes << 20U;
/// Column types and cell formats are inferred from this many rows, or fewer if their size reaches `max_sample_bytes`.
constexpr std::size_t max_sample_row_count = 1000;
constexpr std::size_t max_sample_bytes = 4 * max_row_bytes;

}  // namespace askwhen::table_limits
