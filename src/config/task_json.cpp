#include "config/task_json.h"

#include <algorithm>

#include "askwhen/error.h"
#include "base/format.h"
#include "config/option_values.h"
#include "config/options.h"
#include "table/row.h"

namespace askwhen {

void set_task_option(Task& task, std::string_view key, std::string_view value, std::string_view location) {
  const BoundOption option = find_option(task, key, location);
  if (key == "id" && value.empty()) {
    task.roles.id = std::format("{}0", Header::unnamed_column_prefix);
    return;
  }
  decode_option(option, {.value = parse_flag_value(option, value),
                         .location = std::string(location),
                         .base_directory = std::filesystem::path()});
}

std::string format_task_json(const Task& task) {
  Task task_copy = task;  // `bind_options` requires a mutable task.
  nlohmann::json object = nlohmann::json::object();
  for (const BoundOption& option : bind_options(task_copy)) {
    if (!option.is_set()) continue;
    std::string json_path = "/" + std::string(option.key);
    std::ranges::replace(json_path, '.', '/');
    object[nlohmann::json::json_pointer(json_path)] = encode_option(option);
  }
  // Without `loss_cap`, a percentage is equivalent to its fraction. With `loss_cap` it is invalid, so the percent sign
  // is preserved for the learner to reject.
  if (const GoalSettings& goal = task.settings.goal; goal.max_loss && goal.max_loss_is_percentage && goal.loss_cap) {
    object["goal"]["max_loss"] = format_exact_percentage(*goal.max_loss);
  }
  return serialize_json(object);
}

Task parse_task_json(std::string_view json) {
  const std::string location = "the task";
  const auto object = nlohmann::json::parse(json, nullptr, false);
  if (!object.is_object()) throw InputError(location + " is not a JSON object");
  Task task;
  const auto decode_entry = [&](const std::string& key, const nlohmann::json& value) {
    decode_option(find_option(task, key, location),
                  {.value = value, .location = location, .base_directory = std::nullopt});
  };
  for (const auto& entry : object.items()) {
    if (entry.value().is_object() && is_table_name(entry.key())) {
      for (const auto& table_entry : entry.value().items())
        decode_entry(entry.key() + "." + table_entry.key(), table_entry.value());
    } else {
      decode_entry(entry.key(), entry.value());
    }
  }
  return task;
}

Task parse_task_without_methods(std::string_view json) {
  auto object = nlohmann::json::parse(json);
  object.erase("model");
  object.erase("rule");
  return parse_task_json(serialize_json(object));
}

std::string format_goal_options(const GoalSettings& goal) {
  Task task;
  task.settings.goal = goal;
  std::vector<std::string> assignments;
  for (const BoundOption& option : bind_options(task)) {
    if (option.is_set())
      assignments.push_back(std::format("{} = {}", option.get_keyword(), encode_option(option).dump()));
  }
  return assignments.empty() ? "set by the rule" : join(assignments, ", ");
}

}  // namespace askwhen
