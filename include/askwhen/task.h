#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "askwhen/problem.h"
#include "askwhen/settings.h"
#include "askwhen/table.h"

namespace askwhen {

/// The name of a graph node. A task file may write the name as an unquoted integer.
struct NodeName {
  std::string text;  ///< The name, with an integer converted to decimal text.
};

/// The `[problem]` table of a task file, with the contents of the files that it references. Each member applies only
/// to the kinds of problem that its description names.
struct ProblemSettings {
  std::optional<std::string> kind;            ///< The kind of problem, such as "classification" or "knapsack".
  std::optional<Sense> sense;                 ///< Whether an optimization problem is minimized or maximized.
  std::optional<std::uint64_t> count;         ///< For choose: the number of label columns to select.
  std::optional<problems::ProgramFile> file;  ///< For linear-program: the LP or MPS file.
  std::optional<Vector> grid;                 ///< For shortest-path: the grid's row count and column count.
  std::vector<problems::Edge> edges;          ///< For shortest-path: the graph's edges, as an alternative to `grid`.
  std::optional<NodeName> source;             ///< For shortest-path with `edges`: the first node of the path.
  std::optional<NodeName> sink;               ///< For shortest-path with `edges`: the last node of the path.
  std::optional<Matrix> weights;              ///< For knapsack: the weights, with one row per dimension.
  std::optional<Vector> capacities;           ///< For knapsack: the capacity of each dimension.
  std::optional<std::uint64_t> rows;          ///< For assignment: the row count of the cost matrix.
  std::optional<std::uint64_t> columns;       ///< For assignment: the column count of the cost matrix.
  std::optional<double> radius;               ///< For ball: the radius of the feasible set.
  std::optional<Vector> centre;               ///< For ball: the center of the feasible set.
  std::optional<Matrix> shape;                ///< For ball: the matrix that defines an ellipsoidal feasible set.
  std::optional<Matrix> covariance;           ///< For portfolio: the covariance matrix of the returns.
  std::optional<double> max_variance;         ///< For portfolio: the limit on the portfolio's variance.
  std::optional<double> time_limit;           ///< For an optimization problem: the seconds for one solve.
};

/// The contents of a task file.
struct Task {
  ColumnRoles roles;        ///< The top-level keys that assign roles to columns.
  ProblemSettings problem;  ///< The `[problem]` table.
  Settings settings;        ///< The `[model]`, `[rule]` and `[goal]` tables, and the seed.
  /// Whether `settings.seed` was specified, which distinguishes a seed of 0 from the default.
  bool has_explicit_seed = false;
};

/// Draws a random seed for a task with a loss limit and no seed. The limit requires query draws that the source of the
/// stream cannot predict, so call it before creating a state for a live stream.
void draw_seed_if_required(Task& task);

/// Reads the TOML task file at `path`. Throws InputError with the line and the key of the first invalid entry. The
/// message for an unknown key suggests the most similar valid key.
Task read_task(const std::filesystem::path& path);

/// Returns every string in the task file at `path`, resolved as a file name. They include the files that the task
/// reads.
std::vector<std::filesystem::path> list_task_paths(const std::filesystem::path& path);

/// Parses `value` as a command-line argument, and assigns it to the option `key`, such as "goal.budget". For a list of
/// columns, each call appends one element. Throws InputError with a message that starts with `location`, such as
/// "--budget", if `key` or `value` is invalid.
void set_task_option(Task& task, std::string_view key, std::string_view value, std::string_view location);

/// Serializes `task` as one JSON object with the task file's keys and the contents of the referenced files. A state
/// stores its task in this format.
std::string format_task_json(const Task& task);

/// Parses the output of `format_task_json`. Throws InputError for invalid JSON, an unknown key or an invalid value.
Task parse_task_json(std::string_view json);

/// Creates the problem that `settings` describes for the columns `label_columns`. Throws InputError if `settings.kind`
/// is unset, or if an option is missing, invalid or not applicable to that kind.
ProblemPointer make_problem(const ProblemSettings& settings, const std::vector<std::string>& label_columns);

/// Infers the schema of `table` from the column roles and the problem of `task`, as `Table::infer_schema` does.
/// Sets `task.problem.kind` if it is unset.
Schema infer_schema(Table& table, Task& task);

}  // namespace askwhen
