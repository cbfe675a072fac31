#include "askwhen/error.h"
#include "askwhen/state.h"
#include "base/format.h"
#include "input.h"
#include "progress.h"
#include "report/status.h"
#include "session/error_location.h"
#include "session/notes.h"

namespace askwhen::cli {
namespace {

LabeledInput read_columns(const Arguments& arguments) try {
  return LabeledInput(arguments, LabeledInput::LabelRequirement::optional);
} catch (const InputError& error) {
  const std::string message = error.what();
  if (!message.contains("there is no label column")) throw;
  throw InputError(message + " If the file has no labels yet, give --kind and name each label column in full.");
}

/// Reads every row of a file, so that no state is created for rows that other commands reject. A pipe may never end.
void validate_rows(Table& table, const Learner& learner) {
  if (!table.get_progress()) return;
  ProgressBar progress;
  Item item;
  for (Label unused_label; table.read_row(item, unused_label);) {
    run_with_error_location([&] { return table.get_source_location(); }, [&] { learner.validate_input(item); });
    if (progress.is_redraw_due()) progress.set_progress(table.get_progress(), "validating the rows");
  }
}

}  // namespace

void execute_init(const Arguments& arguments) {
  State::check_output_path(arguments.state_path);
  Arguments sampling_arguments = arguments;
  sampling_arguments.read_options.samples_all_rows = true;
  LabeledInput input = read_columns(sampling_arguments);
  Settings& settings = input.task.settings = apply_defaults(input.task.settings);
  if (needs_horizon(settings)) {
    settings.goal.horizon = count_input_rows(arguments);
    if (settings.goal.horizon.value_or(0) == 0) {
      throw InputError("this goal requires the total number of items; add --horizon");
    }
    std::print(stderr, "Planning for the file's {} rows; --horizon sets another number.\n", *settings.goal.horizon);
  }
  draw_seed_if_required(input.task);
  State state(input.task, input.schema, input.problem);
  validate_rows(input.table, state.get_learner());
  write_cell_formats(state, input.table.get_cell_formats());
  state.save(arguments.state_path);
  if (arguments.prints_json) {
    std::print("{}\n", format_status_json(state));
  } else {
    std::print("Created {}, with no labels yet. Get some with pick, teach, run or serve.\n", arguments.state_path);
  }
}

}  // namespace askwhen::cli
