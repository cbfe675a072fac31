#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "askwhen/error.h"
#include "askwhen/task.h"
#include "base/format.h"
#include "config/option_values.h"
#include "config/options.h"

namespace askwhen {
namespace {

nlohmann::json convert_toml_to_json(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* boolean = node.as_boolean()) return boolean->get();
  if (const auto* array = node.as_array()) {
    nlohmann::json entries = nlohmann::json::array();
    for (const toml::node& entry : *array) entries.push_back(convert_toml_to_json(entry));
    return entries;
  }
  if (const auto* table = node.as_table()) {
    nlohmann::json entries = nlohmann::json::object();
    for (const auto& [name, entry] : *table) entries[std::string(name.str())] = convert_toml_to_json(entry);
    return entries;
  }
  // No option accepts a date or a time, so this placeholder object makes `decode_option` report a type error.
  return {{"type", "date or time"}};
}

std::string format_toml_location(const std::filesystem::path& path, const toml::source_region& source) {
  return std::format("{}, line {}", path.string(), source.begin.line);
}

toml::table parse_toml(const std::filesystem::path& path) {
  const std::string text = read_config_file(path, "the task file");
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    std::istringstream line_stream(text);
    std::string line;
    for (std::size_t i = 0; i < error.source().begin.line; ++i) std::getline(line_stream, line);
    std::erase_if(line, [](unsigned char character) { return std::iscntrl(character) != 0; });
    const bool has_unquoted_value = line.contains('=') && line.find_first_of("\"'") == std::string::npos;
    throw InputError(std::format("{}: {:.80}: not valid TOML ({}){}", format_toml_location(path, error.source()), line,
                                 error.description(),
                                 has_unquoted_value ? "; strings and percentages must be quoted" : ""));
  }
}

struct TomlEntry {
  std::string key;
  const toml::node* node;
};

/// Returns the entries sorted by line, so that the first invalid entry of the file is reported.
std::vector<TomlEntry> list_toml_entries(const toml::table& root) {
  std::vector<TomlEntry> entries;
  for (const auto& [name, node] : root) {
    if (node.is_table() && is_table_name(name.str())) {
      for (const auto& [leaf_name, value] : *node.as_table()) {
        entries.push_back({std::format("{}.{}", name.str(), leaf_name.str()), &value});
      }
    } else {
      entries.push_back({std::string(name.str()), &node});
    }
  }
  std::ranges::sort(entries, {}, [](const TomlEntry& entry) { return entry.node->source().begin.line; });
  return entries;
}

}  // namespace

Task read_task(const std::filesystem::path& path) {
  const toml::table root = parse_toml(path);
  const auto kind = root["problem"]["kind"].value<std::string>();
  if (kind) validate_problem_kind(*kind, format_toml_location(path, root["problem"]["kind"].node()->source()));
  Task task;
  for (const auto& [key, node] : list_toml_entries(root)) {
    const std::string location = format_toml_location(path, node->source());
    const BoundOption option = find_option(task, key, location);
    if (const auto error_message = kind ? find_kind_mismatch(key, *kind) : std::nullopt) {
      throw InputError(std::format("{}: {}", location, *error_message));
    }
    decode_option(option,
                  {.value = convert_toml_to_json(*node), .location = location, .base_directory = path.parent_path()});
  }
  return task;
}

std::vector<std::filesystem::path> list_task_paths(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> paths;
  for (const nlohmann::json& value : convert_toml_to_json(parse_toml(path)).flatten()) {
    if (value.is_string()) paths.push_back(path.parent_path() / value.get<std::string>());
  }
  return paths;
}

}  // namespace askwhen
