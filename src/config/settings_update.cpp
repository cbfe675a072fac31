#include "config/settings_update.h"

#include <optional>
#include <ranges>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/learner.h"
#include "base/format.h"
#include "config/defaults.h"
#include "config/method_registry.h"
#include "config/option_values.h"

namespace askwhen {
namespace {

// `bind_options` requires a mutable task, so the tasks are passed by value.
void reject_changes_to_fixed_options(Task task, Task changes) {
  const std::vector<BoundOption> options = bind_options(task);
  const std::vector<BoundOption> changed_options = bind_options(changes);
  for (const auto& [option, change] : std::views::zip(options, changed_options)) {
    if (option.is_configurable() || !change.is_set() || encode_option(change) == encode_option(option)) continue;
    throw InputError(std::format(
        "{} is fixed when a state is created, and only the goal, the rule and the model can change. To change it, "
        "create a state with init, and teach it the labels from export",
        option.key));
  }
}

Settings overwrite_options(Settings settings, Task changes) {
  Task task{.roles = {}, .problem = {}, .settings = std::move(settings)};
  const std::vector<BoundOption> options = bind_options(task);
  const std::vector<BoundOption> changed_options = bind_options(changes);
  for (const auto& [option, change] : std::views::zip(options, changed_options)) {
    if (!option.is_configurable() || !change.is_set()) continue;
    std::visit([&]<class Value>(Value* field) { *field = *std::get<Value*>(change.field); }, option.field);
    if (option.is_percentage != nullptr) *option.is_percentage = *change.is_percentage;
  }
  return std::move(task.settings);
}

bool changes_goal_kind(const GoalSettings& goal, const Settings& changes) {
  const GoalSettings& new_goal = changes.goal;
  const bool rule_implies_break_even =
      changes.rule.name && get_rule_descriptor(*changes.rule.name).guarantee == GuaranteeKind::break_even;
  return (new_goal.max_loss && !goal.max_loss) || (new_goal.break_even == true && goal.break_even != true) ||
         (new_goal.price && !goal.price) || (new_goal.budget && !new_goal.get_label_count_budget()) ||
         (rule_implies_break_even && !has_guarantee(goal));
}

/// Preserves the options that describe the stream rather than the goal.
GoalSettings clear_goal_kind(const GoalSettings& goal) {
  GoalSettings cleared_goal;
  cleared_goal.horizon = goal.horizon;
  if (goal.cascade == true) cleared_goal.cascade = true;
  return cleared_goal;
}

/// The candidates are the stored settings, then the same without the stored rule, without the stored model, and without
/// both.
std::vector<Settings> list_candidates(const Settings& settings) {
  std::vector<Settings> candidates;
  for (const bool resets_model : {false, true}) {
    for (const bool resets_rule : {false, true}) {
      Settings& candidate = candidates.emplace_back(settings);
      if (resets_model) candidate.model = {};
      if (resets_rule) candidate.rule = {};
    }
  }
  return candidates;
}

}  // namespace

Settings apply_settings_update(const Task& task, const Task& changes, const Schema& schema,
                               const ProblemPointer& problem) {
  reject_changes_to_fixed_options(task, changes);
  const Settings& new_settings = changes.settings;
  Settings settings = task.settings;
  if (new_settings.model.name) settings = replace_model(settings, *new_settings.model.name);
  if (new_settings.rule.name) settings = replace_rule(settings, *new_settings.rule.name);
  // A budget replaces a guarantee only if the requested rule cannot maintain the guarantee.
  const bool budget_replaces_guarantee = new_settings.goal.budget && new_settings.rule.name &&
                                         has_guarantee(settings.goal) &&
                                         get_rule_descriptor(*new_settings.rule.name).guarantee == GuaranteeKind::none;
  if (changes_goal_kind(settings.goal, new_settings) || budget_replaces_guarantee) {
    settings.goal = clear_goal_kind(settings.goal);
  }

  // The last candidate is closest to the settings that `init` creates from the same options, so its error is reported.
  std::string error_message;
  for (const Settings& candidate : list_candidates(settings)) {
    try {
      Settings updated_settings = overwrite_options(candidate, changes);
      make_parts(schema, problem, updated_settings);
      return apply_defaults(std::move(updated_settings));
    } catch (const InputError& error) {
      error_message = error.what();
    }
  }
  throw InputError(error_message);
}

bool has_equal_options(const Settings& left, const Settings& right, std::string_view key_prefix) {
  Task left_task{.roles = {}, .problem = {}, .settings = left};
  Task right_task{.roles = {}, .problem = {}, .settings = right};
  const std::vector<BoundOption> left_options = bind_options(left_task);
  const std::vector<BoundOption> right_options = bind_options(right_task);
  for (const auto& [left_option, right_option] : std::views::zip(left_options, right_options)) {
    if (left_option.key.starts_with(key_prefix) && encode_option(left_option) != encode_option(right_option))
      return false;
  }
  return true;
}

}  // namespace askwhen
