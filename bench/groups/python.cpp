#include "askwhen/decision_table.h"
#include "askwhen/state.h"
#include "driver.h"

namespace askwhen::bench {
namespace {

const Case python_case("python", [] {
  const Matrix features = read_matrix("features");
  const Matrix classes = read_matrix("classes");
  std::vector<Item> items(features.get_row_count());
  std::vector<Label> labels;
  for (std::size_t row = 0; row < items.size(); ++row) {
    items[row].numbers.assign(features.get_row(row).begin(), features.get_row(row).end());
    labels.emplace_back(std::string(classes.get_row(0)[row] > 0 ? "yes" : "no"));
  }

  const Task task = read_task("task.toml");
  std::optional<State> state;
  write_result("replay", measure_min_cpu_seconds([&] {
                 state.emplace(task, Schema::numeric(features.get_column_count(), 1), problems::classification());
                 for (std::size_t row = 0; row < items.size(); ++row) {
                   if (const auto ticket = state->observe(items[row]).ticket) state->answer(*ticket, labels[row]);
                 }
               }));
  if (!state) return;
  write_result("query_count", static_cast<double>(state->get_learner().get_status().query_count));

  DecisionTable table;
  write_result("decide", measure_min_cpu_seconds([&] {
                 table = DecisionTable();
                 table.add(state->get_learner(), features.get_elements(), features.get_row_count(), 1);
               }));
  write_result("predictions", table.predictions());
});

}  // namespace
}  // namespace askwhen::bench
