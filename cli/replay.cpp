#include "session/replay.h"

#include "base/format.h"
#include "input.h"
#include "learner/decision_value.h"
#include "output_file.h"
#include "progress.h"
#include "report/cascade_text.h"
#include "report/session_summary.h"
#include "session/notes.h"

namespace askwhen::cli {
namespace {

/// Replays `shuffled_rows` with --shuffle, and otherwise `input.table`. Writes one line per row to `log_file`, if any.
void replay_input(const Arguments& arguments, LabeledInput& input, const Dataset& shuffled_rows, ScoredReplay& replay,
                  std::optional<OutputFile>& log_file) {
  const Learner& learner = replay.get_learner();
  const Settings& settings = input.task.settings;
  CsvWriter csv;
  CallForecast forecast;
  ProgressBar progress(arguments.shuffles_rows ? "shuffling" : "");
  const ScoredReplay::StepCallback on_step = [&](std::uint64_t row_number, const Step& step) {
    if (log_file) {
      csv.write_integer(row_number).write_integer(step.ticket ? 1 : 0).write_number(step.probability);
      log_file->write_text(csv.write_text(format_decision(learner, step.solution)).end_row());
    }
    if (!progress.is_redraw_due()) return;
    const Status status = learner.get_status();
    const std::optional<double> fraction =
        arguments.shuffles_rows ? static_cast<double>(status.item_count) / static_cast<double>(shuffled_rows.size())
                                : input.table.get_progress();
    std::string message = std::format("{} items, {} labels", status.item_count, status.label_count);
    if (settings.goal.cascade == true) message += ", " + forecast.format_forecast(status, fraction, settings.goal);
    progress.set_progress(fraction, message);
  };
  if (arguments.shuffles_rows) {
    replay.replay_shuffled(shuffled_rows, settings.seed, arguments.data_path, on_step);
  } else {
    replay.replay_table(input.table, on_step, [&] { return reopen_class_table(arguments, input.schema); });
  }
}

}  // namespace

void execute_replay(const Arguments& arguments) {
  LabeledInput input(arguments);
  Settings& settings = input.task.settings = apply_defaults(input.task.settings);
  const Dataset shuffled_rows = arguments.shuffles_rows ? read_dataset(input.table) : Dataset();
  if (needs_horizon(settings)) {
    settings.goal.horizon = arguments.shuffles_rows ? shuffled_rows.size() : count_input_rows(arguments);
    if (!settings.goal.horizon) {
      throw InputError("the rows of a pipe cannot be counted in advance; add --horizon with the row count");
    }
    // An empty file is rejected below, with a more specific message than an invalid horizon would give.
    if (settings.goal.horizon == 0U) settings.goal.horizon = 1;
  }

  const std::optional<std::string>& save_path = arguments.save_path;
  ScoredReplay replay(input.task, input.schema, input.problem, save_path.has_value());
  if (save_path) State::check_output_path(*save_path);
  std::optional<OutputFile> log_file;
  if (arguments.log_path)
    log_file.emplace(*arguments.log_path, arguments).write_text("row,asked,probability,decision\n");
  replay_input(arguments, input, shuffled_rows, replay, log_file);
  if (replay.get_learner().get_item_count() == 0) {
    throw InputError(std::format("{} has no rows under its header; nothing to replay", arguments.data_path));
  }

  print_warnings(replay.get_outlier_scanner().format_notices(input.schema, arguments.data_path));
  if (log_file) log_file->commit_file();
  if (save_path) {
    run_with_progress("fitting the model", [&] { replay.get_state().finalize_fit(); });
    write_cell_formats(replay.get_state(), input.table.get_cell_formats());
    run_with_progress("saving", [&] { replay.get_state().save(*save_path); });
  }
  std::print("{}", arguments.prints_json ? format_replay_json(replay, settings) : format_replay_text(replay, settings));
  if (save_path && !arguments.prints_json) std::print("Saved the learner and its labels in {}\n", *save_path);
}

}  // namespace askwhen::cli
