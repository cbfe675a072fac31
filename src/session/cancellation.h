#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "askwhen/state.h"

namespace askwhen {

/// Selects tickets for cancellation. A ticket is selected if any member matches it.
struct TicketSelection {
  /// Tickets as `format_ticket` writes them, or as bare numbers.
  std::vector<std::string> ticket_texts;
  bool includes_all = false;
  std::optional<std::int64_t> min_age_seconds;

  bool empty() const { return ticket_texts.empty() && !includes_all && !min_age_seconds; }
};

struct CancellationSummary {
  std::size_t cancelled_count = 0;
  std::size_t pending_count = 0;
};

/// Cancels the selected tickets without committing. Throws InputError, and cancels none, if a ticket in
/// `selection.ticket_texts` is unknown or already has a label.
CancellationSummary cancel_tickets(State& state, const TicketSelection& selection);

}  // namespace askwhen
