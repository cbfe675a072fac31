#include "input.h"

#include <array>
#include <filesystem>

#include "askwhen/error.h"
#include "base/format.h"
#include "progress.h"
#include "table/vector_column.h"
#include "terminal_text.h"

namespace askwhen::cli {
namespace {

/// Keeps each list of column names to about one line.
constexpr std::size_t max_listed_columns = 12;

void print_column_types(const Schema& schema, const std::string& kind) {
  constexpr std::array<std::pair<ColumnType, const char*>, 5> titles{{{ColumnType::number, "Numbers"},
                                                                      {ColumnType::vector_element, "Vectors"},
                                                                      {ColumnType::date, "Dates"},
                                                                      {ColumnType::category, "Categories"},
                                                                      {ColumnType::text, "Text"}}};
  const auto print_columns = [](std::string_view title, std::vector<std::string> names) {
    const std::string overflow_text =
        names.size() > max_listed_columns ? std::format(" and {} more", names.size() - max_listed_columns) : "";
    names.resize(std::min(names.size(), max_listed_columns));
    if (!names.empty())
      std::print(stderr, "{}: {}{}\n", title, sanitize_terminal_text(join(names, ", ")), overflow_text);
  };
  for (const auto& [type, title] : titles) {
    std::vector<std::string> names;
    for (const TableColumn& column : list_table_columns(schema)) {
      if (column.type == type) names.emplace_back(column.name);
    }
    print_columns(title, names);
  }
  if (schema.id) print_columns("Id", {*schema.id});
  print_columns(std::format("Label ({})", kind), schema.labels);
}

}  // namespace

Task load_task(const Arguments& arguments) {
  Task task = arguments.task_path ? read_task(*arguments.task_path) : Task{};
  // A list from flags replaces the list in the task file.
  for (const TaskOverride& task_override : arguments.overrides) {
    if (task_override.key == "label") task.roles.label.clear();
    if (task_override.key == "features") task.roles.features.clear();
    if (task_override.key == "ignore") task.roles.ignore.clear();
    if (task_override.key == "text") task.roles.text.clear();
    if (task_override.key == "categorical") task.roles.categorical.clear();
  }
  for (const TaskOverride& task_override : arguments.overrides)
    set_task_option(task, task_override.key, task_override.value, task_override.flag);
  return task;
}

bool needs_horizon(const Settings& settings) {
  const GoalSettings& goal = settings.goal;
  if (settings.rule.two_phase == true && !settings.rule.first_epoch) return !goal.horizon;
  // With a loss guarantee, a count budget is only an upper limit and needs no pacing.
  if (goal.max_loss || goal.break_even == true) return false;
  return !goal.horizon && (goal.price || goal.get_label_count_budget());
}

std::optional<std::uint64_t> count_input_rows(const Arguments& arguments) {
  return run_with_progress("counting rows", [&] { return count_rows(arguments.data_path, arguments.read_options); });
}

Dataset read_dataset(Table& table) {
  Dataset dataset;
  ProgressBar progress;
  Item item;
  Label label;
  while (table.read_row(item, label)) {
    dataset.items.push_back(item);
    dataset.labels.push_back(label);
    if (progress.is_redraw_due()) progress.set_progress(table.get_progress(), "reading");
  }
  return dataset;
}

void print_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) std::print(stderr, "Warning: {}\n", sanitize_terminal_text(warning));
}

State open_state(const Arguments& arguments, const State::Opening& opening) {
  return run_with_progress("opening the state", [&] { return State(arguments.state_path, opening); });
}

LabeledInput::LabeledInput(const Arguments& arguments, LabelRequirement label_requirement)
    : task(load_task(arguments)),
      table(arguments.data_path, arguments.read_options),
      schema(run_with_progress("sampling the columns", [&] { return infer_schema(table, task); })),
      problem(make_problem(task.problem, schema.labels)) {
  if (task.problem.kind == "choose" && schema.labels.size() == 1) {
    throw InputError("there is no choice with one label column; name a column of costs for each option");
  }
  const bool is_classification = problem->get_form() == Problem::Form::classification;
  const Table::LabelMode label_mode = is_classification ? Table::LabelMode::classes : Table::LabelMode::numbers;
  table.bind_schema(schema, label_requirement == LabelRequirement::optional ? Table::LabelMode::ignored : label_mode);
  const std::string program_description = problem->describe_program();
  const char* sense = problem->get_sense() == Sense::min ? ", minimize" : ", maximize";
  print_column_types(schema, task.problem.kind.value() + (program_description.empty() ? "" : sense));
  if (!program_description.empty()) std::print(stderr, "Program: {}\n", program_description);
}

std::optional<Table> reopen_class_table(const Arguments& arguments, const Schema& schema) {
  std::error_code ignored_error;
  if (arguments.data_path == "-" || !std::filesystem::is_regular_file(arguments.data_path, ignored_error))
    return std::nullopt;
  Table table(arguments.data_path, arguments.read_options);
  table.bind_schema(schema, Table::LabelMode::classes);
  return table;
}

}  // namespace askwhen::cli
