#include "askwhen/error.h"
#include "base/format.h"
#include "input.h"
#include "progress.h"
#include "report/session_summary.h"

namespace askwhen::cli {

void execute_cancel(const Arguments& arguments) {
  const TicketSelection& selection = arguments.ticket_selection;
  if (selection.empty()) throw InputError("specify the tickets to cancel, or pass --all or --older-than");
  // The JSON summary includes the learner's estimates.
  State state = open_state(arguments, {.access = State::Access::write, .loads_learner = arguments.prints_json});
  const CancellationSummary summary = run_with_progress("cancelling", [&] { return cancel_tickets(state, selection); });
  run_with_progress("saving", [&] { state.close(); });
  std::print("{}", arguments.prints_json ? format_cancellation_json(summary, state.get_learner().get_status())
                                         : format_cancellation_text(summary));
}

}  // namespace askwhen::cli
