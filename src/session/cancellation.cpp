#include "session/cancellation.h"

#include <ctime>

#include "askwhen/error.h"
#include "askwhen/row_key.h"
#include "base/format.h"

namespace askwhen {

CancellationSummary cancel_tickets(State& state, const TicketSelection& selection) {
  const std::vector<Ticket> pending_tickets = state.list_pending_tickets();
  std::vector<Ticket> selected_tickets;
  for (const std::string& text : selection.ticket_texts) {
    const Record record = find_ticket_record(state, text);
    if (record.label) throw InputError(std::format("ticket {} already has a label, so nothing was cancelled", text));
    selected_tickets.push_back(record.ticket.value_or(Ticket{}));
  }
  if (selection.includes_all) selected_tickets.append_range(pending_tickets);
  for (const Ticket ticket : selected_tickets) state.cancel(ticket);
  if (selection.min_age_seconds) state.expire_tickets(std::time(nullptr) - *selection.min_age_seconds + 1);
  const std::size_t pending_count = state.list_pending_tickets().size();
  return {.cancelled_count = pending_tickets.size() - pending_count, .pending_count = pending_count};
}

}  // namespace askwhen
