#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "arguments.h"

namespace askwhen {
struct BoundOption;
}

namespace askwhen::cli {

/// Declares a subcommand, and adds the groups of flags that several subcommands share.
class Command {
 public:
  using Handler = void (*)(const Arguments&);

  /// Parsing stores the flags in `arguments`, and then calls `handler`.
  Command(CLI::App& parent, Arguments& arguments, const char* name, const char* description, Handler handler);

  CLI::App* operator->() { return app_; }

  Command& add_state_argument();
  /// Adds the DATA argument, and the flags that control how DATA is parsed.
  Command& add_data_argument(const char* description);
  Command& add_report_flag(const char* description);
  Command& add_threads_flag();
  /// Sets the example at the end of the help text.
  Command& set_example(const std::string& example_arguments);

  /// Adds a duration flag. The unit is required, so that 7 days cannot be mistaken for 7 seconds.
  CLI::Option* add_duration_flag(const std::string& flag, std::optional<std::int64_t>& seconds,
                                 const char* description);

  template <class Number, class Limit>
  CLI::Option* add_number_flag(const std::string& flag, Number& value, Limit min_value, Limit max_value,
                               const char* description) {
    return app_->add_option(flag, value, description)
        ->check(CLI::Range(min_value, max_value).description(""))
        ->type_name("N");
  }

  // task_flags.cpp defines the flags that override keys of the task.

  /// Selects the task keys for which a flag is declared.
  enum class TaskFlags : std::uint8_t { all, all_except_rule_name, configurable };

  /// Adds --task and a flag for each selected key.
  Command& add_task_flags(TaskFlags selection = TaskFlags::all);
  Command& add_seed_flag();

 private:
  Command& add_option_flags(const std::function<bool(const BoundOption&)>& is_included);

  CLI::App* app_;
  Arguments& arguments_;
};

}  // namespace askwhen::cli
