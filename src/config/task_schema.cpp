#include <ranges>
#include <utility>
#include <vector>

#include "askwhen/problem.h"
#include "askwhen/table.h"
#include "askwhen/task.h"

namespace askwhen {

Schema infer_schema(Table& table, Task& task) {
  VariableNameProvider get_variable_names;
  if (const auto& program_file = task.problem.file) {
    get_variable_names = [&program_file] { return problems::read_variable_names(*program_file); };
  } else if (const auto& edges = task.problem.edges; !edges.empty() && !edges.front().name.empty()) {
    get_variable_names = [&edges] {
      return edges | std::views::transform(&problems::Edge::name) | std::ranges::to<std::vector>();
    };
  }
  InferredSchema result = table.infer_schema(task.roles, task.problem.kind, get_variable_names);
  task.problem.kind = std::move(result.problem_kind);
  return std::move(result.schema);
}

}  // namespace askwhen
