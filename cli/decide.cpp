#include "askwhen/state.h"
#include "base/format.h"
#include "input.h"
#include "progress.h"
#include "report/decision_rows.h"
#include "session/error_location.h"
#include "session/notes.h"
#include "session/stored_labels.h"

namespace askwhen::cli {

void execute_decide(const Arguments& arguments) {
  // A chunk is large enough to amortize the start of the worker threads.
  constexpr std::size_t rows_per_chunk = 2048;
  const State state = open_state(arguments);
  const Learner& learner = state.get_learner();
  if (learner.get_status().label_count == 0) {
    throw InputError(
        std::format("{} has no labels, so it cannot decide; add some with teach, run or serve", arguments.state_path));
  }
  Table table(arguments.data_path, add_stored_formats(state, arguments.read_options));
  table.bind_schema(learner.get_schema(), Table::LabelMode::ignored);

  // The writer of a pipe may wait for each decision before sending the next item.
  const bool is_pipe = !table.get_progress();
  std::vector<Item> items(is_pipe ? 1 : rows_per_chunk);
  std::vector<Decision> decisions;
  DecisionRowFormatter formatter(learner, arguments.prints_json);
  std::string text(formatter.format_decide_header());
  StoredLabelFinder stored_labels(state);
  Label unused_label;
  ProgressBar progress;
  for (std::uint64_t row_count = 0, item_count = items.size(); item_count == items.size();) {
    for (item_count = 0; item_count < items.size() && table.read_row(items[item_count], unused_label); ++item_count) {
      run_with_error_location([&] { return table.get_source_location(); },
                              [&] { learner.validate_input(items[item_count]); });
    }
    learner.decide(std::span(items).first(item_count), decisions, arguments.thread_count);
    for (std::size_t i = 0; i < item_count; ++i) {
      const DecisionSource source = stored_labels.apply_stored_label(items[i], decisions[i]);
      text += formatter.format_decide_row(++row_count, items[i].id, decisions[i], source);
    }
    std::print("{}", text);
    text.clear();
    if (is_pipe) std::fflush(stdout);
    if (progress.is_due_during_output()) {
      progress.set_progress(table.get_progress(), std::format("{} decisions", row_count));
    }
  }
}

}  // namespace askwhen::cli
