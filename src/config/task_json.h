#pragma once

#include <string>
#include <string_view>

#include "askwhen/task.h"

namespace askwhen {

/// Parses a task as `parse_task_json` does, but skips the `model` and `rule` tables, so it needs no registered method.
Task parse_task_without_methods(std::string_view json);

/// Formats the options that are set, as in `max_loss = 0.05, cascade = true`.
std::string format_goal_options(const GoalSettings& goal);

}  // namespace askwhen
