#pragma once

#include <string>
#include <vector>

#include "arguments.h"
#include "askwhen/dataset.h"
#include "askwhen/error.h"
#include "askwhen/state.h"
#include "askwhen/table.h"
#include "askwhen/task.h"

namespace askwhen::cli {

/// Reads the task file, if there is one, and applies the flags that override its keys.
Task load_task(const Arguments& arguments);

/// Returns whether `settings` requires a horizon and has none.
bool needs_horizon(const Settings& settings);

/// Returns the row count of DATA, or an empty optional for a pipe.
std::optional<std::uint64_t> count_input_rows(const Arguments& arguments);

/// Reads every row, so an invalid label is rejected even if it would not be queried.
Dataset read_dataset(Table& table);

/// Opens DATA again from its first row, with classes as labels. Returns an empty optional for a pipe.
std::optional<Table> reopen_class_table(const Arguments& arguments, const Schema& schema);

/// Prints each of `warnings` to standard error.
void print_warnings(const std::vector<std::string>& warnings);

State open_state(const Arguments& arguments, const State::Opening& opening = {});

/// A labeled table that is bound to its inferred schema, with its task and problem.
struct LabeledInput {
  enum class LabelRequirement : std::uint8_t { required, optional };

  /// Prints the inferred column types to standard error.
  explicit LabeledInput(const Arguments& arguments, LabelRequirement label_requirement = LabelRequirement::required);

  Task task;
  Table table;
  Schema schema;
  ProblemPointer problem;
};

}  // namespace askwhen::cli
