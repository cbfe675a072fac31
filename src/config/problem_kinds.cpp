// Creates each kind of problem from the `[problem]` table.
#include <algorithm>

#include "askwhen/error.h"
#include "askwhen/task.h"
#include "base/format.h"
#include "base/name_matching.h"
#include "base/option_name.h"
#include "config/edge_order.h"
#include "config/options.h"

namespace askwhen {
namespace {

using LabelColumns = std::vector<std::string>;

struct ProblemKind {
  std::string_view name;
  std::vector<std::string_view> keys;  // The valid keys of the [problem] table, other than `kind`.
  ProblemPointer (*create_problem)(const ProblemSettings&, const LabelColumns&);
};

double get_time_limit(const ProblemSettings& settings) { return settings.time_limit.value_or(default_time_limit); }

ProblemPointer make_choose_problem(const ProblemSettings& settings, const LabelColumns& label_columns) {
  const std::uint64_t selection_count = settings.count.value_or(1);
  if (selection_count > label_columns.size()) {
    throw InputError(std::format("problem.count = {}: must be at most the number of label columns, which is {}",
                                 selection_count, label_columns.size()));
  }
  return problems::choose(selection_count, settings.sense.value_or(Sense::min));
}

ProblemPointer make_linear_program(const ProblemSettings& settings, const LabelColumns& label_columns) {
  if (!settings.file)
    throw InputError("the kind linear-program requires an LP or MPS file; set 'file' under [problem]");
  return problems::linear_program(*settings.file, label_columns, settings.sense, get_time_limit(settings));
}

/// Returns `problem` if it has one cost per label column. `variable_description` names the variables in the error.
ProblemPointer require_matching_size(const LabelColumns& label_columns, std::string_view variable_description,
                                     ProblemPointer problem) {
  if (problem->get_label_column_count() == label_columns.size()) return problem;
  throw InputError(std::format("the problem has {} {} and requires a label column for each, but 'label' names {}",
                               problem->get_label_column_count().value_or(0), variable_description,
                               label_columns.size()));
}

ProblemPointer make_shortest_path(const ProblemSettings& settings, const LabelColumns& label_columns) {
  const Sense sense = settings.sense.value_or(Sense::min);
  if (!settings.grid && !settings.edges.empty() && settings.source && settings.sink) {
    return require_matching_size(
        label_columns, "edges",
        problems::shortest_path(order_edges(settings.edges, label_columns), settings.source->text, settings.sink->text,
                                sense, get_time_limit(settings)));
  }
  if (!settings.grid || settings.grid->size() != 2 || !settings.edges.empty() || settings.source || settings.sink) {
    throw InputError(
        "the kind shortest-path requires either 'grid = [rows, columns]' or all of 'edges', 'source' and 'sink' under "
        "[problem]");
  }
  const problems::Grid grid{static_cast<std::size_t>(settings.grid->front()),
                            static_cast<std::size_t>(settings.grid->back())};
  return require_matching_size(label_columns, "edges", problems::shortest_path(grid, sense));
}

ProblemPointer make_knapsack(const ProblemSettings& settings, const LabelColumns& label_columns) {
  if (!settings.weights || !settings.capacities) {
    throw InputError("the kind knapsack requires 'weights' and 'capacities' under [problem]");
  }
  return require_matching_size(label_columns, "weights in each list",
                               problems::knapsack(*settings.weights, *settings.capacities,
                                                  settings.sense.value_or(Sense::max), get_time_limit(settings)));
}

ProblemPointer make_assignment(const ProblemSettings& settings, const LabelColumns& label_columns) {
  if (!settings.rows || !settings.columns) {
    throw InputError("the kind assignment requires 'rows' and 'columns' under [problem]");
  }
  return require_matching_size(label_columns, "pairs of a row and a column",
                               problems::assignment(*settings.rows, *settings.columns,
                                                    settings.sense.value_or(Sense::min), get_time_limit(settings)));
}

ProblemPointer make_ball_problem(const ProblemSettings& settings, const LabelColumns& label_columns) {
  return problems::ball(
      label_columns.size(),
      {settings.radius.value_or(1), settings.centre.value_or(Vector{}), settings.shape.value_or(Matrix{})},
      settings.sense.value_or(Sense::min));
}

ProblemPointer make_portfolio(const ProblemSettings& settings, const LabelColumns& label_columns) {
  if (!settings.covariance || !settings.max_variance) {
    throw InputError("the kind portfolio requires 'covariance' and 'max_variance' under [problem]");
  }
  return problems::portfolio(label_columns.size(), *settings.covariance, *settings.max_variance,
                             settings.sense.value_or(Sense::max), get_time_limit(settings));
}

ProblemPointer reject_callback(const ProblemSettings& /*settings*/, const LabelColumns& /*label_columns*/) {
  throw InputError(
      "the problem is a custom solver, which a file cannot store; pass it again, as in "
      "askwhen.open(state, problem)");
}

const std::vector<ProblemKind>& get_problem_kinds() {
  static const std::vector<ProblemKind> problem_kinds = {
      {"classification", {}, [](const ProblemSettings&, const LabelColumns&) { return problems::classification(); }},
      {"regression", {}, [](const ProblemSettings&, const LabelColumns&) { return problems::regression(); }},
      {"choose", {"sense", "count", "time_limit"}, make_choose_problem},
      {"shortest-path", {"sense", "grid", "edges", "source", "sink", "time_limit"}, make_shortest_path},
      {"knapsack", {"sense", "weights", "capacities", "time_limit"}, make_knapsack},
      {"assignment", {"sense", "rows", "columns", "time_limit"}, make_assignment},
      {"ball", {"sense", "radius", "centre", "shape", "time_limit"}, make_ball_problem},
      {"portfolio", {"sense", "covariance", "max_variance", "time_limit"}, make_portfolio},
      {"linear-program", {"sense", "file", "time_limit"}, make_linear_program},
      {"callback", {"sense"}, reject_callback},
  };
  return problem_kinds;
}

const ProblemKind& find_problem_kind(std::string_view name, std::string_view location) {
  std::vector<std::string> names;
  for (const ProblemKind& kind : get_problem_kinds()) {
    if (kind.name == name) return kind;
    names.emplace_back(kind.name);
  }
  const auto suggestion = find_nearest_name(name, names);
  throw InputError(std::format("{}: unknown kind '{}'; {}", location, name,
                               suggestion ? std::format("did you mean '{}'?", *suggestion)
                                          : std::format("the kinds are {}", join(names, ", "))));
}

}  // namespace

void validate_problem_kind(std::string_view kind, std::string_view location) { find_problem_kind(kind, location); }

std::optional<std::string> find_kind_mismatch(std::string_view key, std::string_view kind) {
  constexpr std::string_view key_prefix = "problem.";
  if (!key.starts_with(key_prefix) || key == "problem.kind") return {};
  std::vector<std::string_view> accepting_kinds;
  for (const ProblemKind& candidate : get_problem_kinds()) {
    if (std::ranges::count(candidate.keys, key.substr(key_prefix.size())) > 0)
      accepting_kinds.push_back(candidate.name);
  }
  if (std::ranges::count(accepting_kinds, kind) > 0) return {};
  return std::format("{} does not belong to the kind {}; remove it, or set the kind to {}", key, kind,
                     join(accepting_kinds, " or "));
}

ProblemPointer make_problem(const ProblemSettings& settings, const std::vector<std::string>& label_columns) {
  if (!settings.kind)
    throw InputError(
        std::format("the kind of problem is not set; pass {}, or set 'kind' under [problem]", format_option("kind")));
  const ProblemKind& kind = find_problem_kind(*settings.kind, "problem.kind");
  Task task;
  task.problem = settings;
  for (const BoundOption& option : bind_options(task)) {
    if (const auto error_message = find_kind_mismatch(option.key, kind.name); error_message && option.is_set())
      throw InputError(*error_message);
  }
  return kind.create_problem(settings, label_columns);
}

}  // namespace askwhen
