#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "config/options.h"

namespace askwhen {

/// An unvalidated option value. Task files, flags and states convert their values to JSON, so that `decode_option`
/// validates all of them.
struct RawOptionValue {
  nlohmann::json value;
  std::string location;  ///< The prefix of an error message, such as "task.toml, line 3" or "--budget".
  /// The directory against which file names are resolved. Unset for a state, which stores the files' contents.
  std::optional<std::filesystem::path> base_directory;
};

/// Validates `raw_value` and stores it in the field of `option`. Column names are appended to the field's list.
void decode_option(const BoundOption& option, const RawOptionValue& raw_value);

/// Returns the value of `option`, which must be set, as JSON that `decode_option` restores exactly.
nlohmann::json encode_option(const BoundOption& option);

/// Converts the command-line argument `text` to a JSON value for `option`.
nlohmann::json parse_flag_value(const BoundOption& option, std::string_view text);

/// Converts `text` such as "5%" to a fraction. Returns std::nullopt unless `text` is a percentage from 0% to 100%.
std::optional<double> parse_percentage(std::string_view text);

/// Returns the shortest percentage that `parse_percentage` converts back to `fraction`.
std::string format_exact_percentage(double fraction);

/// Returns the contents of a task file, or of a file that it references. Error messages start with `location`.
std::string read_config_file(const std::filesystem::path& path, std::string_view location);

/// Serializes `value`, and replaces invalid UTF-8, which can occur in the comments of an LP file, with U+FFFD.
inline std::string serialize_json(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace askwhen
