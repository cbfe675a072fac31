#pragma once

#include <string>

#include "askwhen/settings.h"

namespace askwhen {

/// Whether the goal is `max_loss` or `break_even`.
inline bool has_guarantee(const GoalSettings& goal) { return goal.max_loss || goal.break_even == true; }

/// Returns `settings` with the model `model_name`, without the model options that it does not declare.
Settings replace_model(Settings settings, const std::string& model_name);

/// Throws InputError for an option that the model or rule does not declare, for goals that conflict, and for a rule
/// that cannot maintain the goal's guarantee. `settings` must have its defaults applied.
void validate_settings(const Settings& settings);

}  // namespace askwhen
