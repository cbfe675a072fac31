#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "askwhen/task.h"

namespace askwhen {

/// A pointer to an option's storage in a Task. A new type needs a `decode_field` in option_decoder.cpp and an
/// `encode_field` in option_encoder.cpp.
using OptionField =
    std::variant<std::vector<std::string>*, std::optional<std::string>*, std::uint64_t*, std::optional<std::uint64_t>*,
                 std::optional<double>*, std::optional<Sense>*, std::optional<Budget>*,
                 std::optional<problems::ProgramFile>*, std::optional<bool>*, std::optional<Vector>*,
                 std::optional<Matrix>*, std::vector<Matrix>*, std::vector<problems::Edge>*, std::optional<NodeName>*,
                 std::optional<GroupBy>*, ContextFractions*>;

/// One option of the task file, bound to its field in one Task.
struct BoundOption {
  std::string key;  ///< The key qualified by its table, such as "goal.budget".
  OptionField field;
  NumberRange range{};
  /// The placeholder in `--help`, such as "N". Empty for a boolean.
  std::string value_name{};
  /// Empty for an option that has no command-line flag.
  std::string help{};
  /// The flag that records whether the value was a percentage, or null.
  bool* is_percentage = nullptr;
  /// The flag that records whether a value was specified, for an option whose default is also a valid value, or null.
  bool* is_explicit = nullptr;

  /// The table's name, which is empty for a top-level key.
  std::string_view get_table() const;
  /// The option's name as a Python keyword: "max_loss" for goal.max_loss, and "rule" for rule.name.
  std::string_view get_keyword() const;
  /// Whether the option has a value, rather than its default.
  bool is_set() const;
  /// Whether State::configure can change the option.
  bool is_configurable() const {
    return get_table() == "goal" || get_table() == "model" || get_table() == "rule" || key == "problem.time_limit";
  }
  void clear() const;
};

/// Binds every option, including those of the registered models and rules, to the fields of `task`.
std::vector<BoundOption> bind_options(Task& task);

/// Throws InputError, starting with `location`, for an unknown key.
BoundOption find_option(Task& task, std::string_view key, std::string_view location);

/// Whether `name` is a table of the task file, such as "goal".
bool is_table_name(std::string_view name);

/// Throws InputError for a number outside its option's range or an undeclared option, which C++ code can set.
void validate_option_values(const Settings& settings);

/// Throws InputError if the option's name is in use with another table, type or range.
void validate_new_option(const ModelOption& descriptor);
void validate_new_option(const RuleOption& descriptor);

/// Returns the error message if `key` does not apply to problems of this kind.
std::optional<std::string> find_kind_mismatch(std::string_view key, std::string_view kind);

/// Throws InputError, starting with `location`, for an unknown kind of problem.
void validate_problem_kind(std::string_view kind, std::string_view location);

}  // namespace askwhen
