// Derives the flags that override keys of the task from the option descriptors.
#include "base/option_name.h"
#include "command.h"
#include "config/options.h"

namespace askwhen::cli {

Command& Command::add_option_flags(const std::function<bool(const BoundOption&)>& is_included) {
  Task task;
  for (const BoundOption& option : bind_options(task)) {
    if (option.help.empty() || !is_included(option)) continue;
    const std::string flag = format_flag(option.get_keyword());
    const bool is_boolean = std::holds_alternative<std::optional<bool>*>(option.field);
    CLI::Option* cli_option = is_boolean ? app_->add_flag(flag) : app_->add_option(flag)->type_name(option.value_name);
    cli_option->description(option.help)
        ->each([&arguments = arguments_, flag, key = option.key](const std::string& value) {
          arguments.overrides.push_back({flag, key, value});
        });
    if (std::holds_alternative<std::vector<std::string>*>(option.field)) cli_option->take_all();
    if (option.get_table() == "goal") cli_option->group("Goal");
    if (option.get_table() == "model") cli_option->group("Model");
    if (option.get_table() == "rule") cli_option->group("Rule");
  }
  return *this;
}

Command& Command::add_task_flags(TaskFlags selection) {
  app_->add_option("--task", arguments_.task_path, "A TOML task file; flags override it")->type_name("FILE");
  return add_option_flags([selection](const BoundOption& option) {
    if (selection == TaskFlags::configurable) return option.is_configurable();
    return selection == TaskFlags::all || option.key != "rule.name";
  });
}

Command& Command::add_seed_flag() {
  return add_option_flags([](const BoundOption& option) { return option.key == "seed"; });
}

}  // namespace askwhen::cli
