#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/format.h"
#include "base/interrupt.h"
#include "input.h"
#include "progress.h"
#include "report/cascade_text.h"
#include "report/decision_rows.h"
#include "report/session_summary.h"
#include "session/run/live_run.h"
#include "solver_interrupt.h"
#include "terminal_text.h"

namespace askwhen::cli {
namespace {

std::atomic<int> stop_signal = 0;

/// Restores the default handler, so a second signal terminates the process immediately. Committed labels remain stored.
void request_stop(int signal_number) {
  stop_signal = signal_number;
  std::signal(signal_number, SIG_DFL);
}

bool is_stdout_empty_file() {
  struct stat status{};
  return ::fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
}

/// Prints `header`, unless standard output appends to a file that starts with it. Terminates a truncated last line.
void print_header_once(std::string_view header) {
  constexpr const char* stdout_path = "/dev/stdout";
  std::error_code ignored_error;
  std::ifstream existing_output;
  if (std::filesystem::is_regular_file(stdout_path, ignored_error)) existing_output.open(stdout_path, std::ios::binary);
  std::string prefix(header.size(), '\0');
  existing_output.read(prefix.data(), std::ssize(prefix));
  existing_output.clear();
  if (char last_byte = 0; existing_output.seekg(-1, std::ios::end).get(last_byte) && last_byte != '\n')
    std::print("\n");
  if (prefix != header) std::print("{}", header);
}

void process_stream_with_progress(LiveRun& run, const State& state) {
  const GoalSettings& goal = state.get_task().settings.goal;
  CallForecast forecast;
  ProgressBar progress;
  const auto show_progress = [&](std::uint64_t row_count, std::optional<double> fraction) {
    const Status status = state.get_learner().get_status();
    std::string message = std::format("{} rows, {} labels", row_count, status.label_count);
    if (goal.cascade == true) message += ", " + forecast.format_forecast(status, fraction, goal);
    progress.set_progress(fraction, message);
  };
  run.process_stream([] { return stop_signal != 0; }, [&] { return progress.is_due_during_output(); }, show_progress);
}

void finish_run(LiveRun& run, State& state, bool is_complete) {
  run.drain_replies();
  // The final fit changes later decisions, so it is skipped if the run will be resumed.
  if (is_complete) run_with_progress("fitting the model", [&] { state.finalize_fit(); });
  run_with_progress("saving", [&] { run.close_state(); });
}

}  // namespace

void execute_run(const Arguments& arguments) {
  // Ignoring these signals converts a closed pipe and an exceeded file size limit to write errors.
  for (const int signal_number : {SIGPIPE, SIGXFSZ}) std::signal(signal_number, SIG_IGN);
  RunOptions options = arguments.run_options;
  // A redirection with > has erased the rows that an earlier run wrote.
  if (is_stdout_empty_file()) options.outputs_all_rows = true;
  const ItemSource source{arguments.data_path, arguments.read_options};
  RecoverySource recovery_source(source);
  State state = open_state(arguments, {.access = State::Access::write,
                                       .source = std::bind_front(&RecoverySource::read_item, &recovery_source)});
  std::optional<TeacherProcess> teacher(arguments.teacher_command);
  DecisionRowFormatter formatter(state.get_learner(), arguments.prints_json);
  const RunCallbacks callbacks{
      .write_decision = [&](const RowDecision& row) { std::print("{}", formatter.format_run_row(row)); },
      .flush_output = flush_stdout,
      .on_notice = print_notice};
  LiveRun run = run_with_progress("finding the resume position", [&] {
    return LiveRun(state, arguments.state_path, *teacher, source, options, callbacks);
  });
  print_header_once(formatter.format_run_header());
  flush_stdout();
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal_number, request_stop) == SIG_IGN) std::signal(signal_number, SIG_IGN);
  }
  try {
    const SolverInterrupt solver_interrupt([] { return stop_signal != 0; });
    process_stream_with_progress(run, state);
  } catch (const InterruptError&) {
    // The learner is partially updated, so it is not saved. The next run recovers it from the committed events.
    std::print(stderr, "Stopped during a solve; run again to resume.\n");
    flush_stdout();
    teacher.reset();
    std::raise(stop_signal);
    throw;
  } catch (const TeacherError& error) {
    // Ctrl-C also terminates the teacher, which is then not an error.
    if (stop_signal == 0) {
      finish_run(run, state, false);
      throw TeacherError(std::format("{}.\n{} ticket(s) stay pending and every label is stored; run again to resume.",
                                     error.what(), state.get_learner().get_pending_queries().size()));
    }
  } catch (const InputError&) {
    finish_run(run, state, false);
    throw;
  }
  finish_run(run, state, stop_signal == 0);
  std::print(stderr, "{}", format_run_text(run.get_summary(), state, arguments.state_path));
  if (stop_signal == 0) return;
  std::print(stderr, "Stopped; run again to resume.\n");
  teacher.reset();
  std::raise(stop_signal);
}

}  // namespace askwhen::cli
