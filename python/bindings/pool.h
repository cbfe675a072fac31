#pragma once

#include <tuple>

#include "askwhen/picker.h"
#include "askwhen/row_key.h"
#include "bindings.h"
#include "session/stream_observer.h"

namespace askwhen::python {

/// `make_chunks` must return a new iterator over the pool's ItemChunk objects on each call. Items are visited without
/// the GIL.
inline Pool make_chunked_pool(const nb::callable& make_chunks) {
  return [&make_chunks](const std::function<void(const Item&)>& visit) {
    const nb::gil_scoped_acquire acquire;
    for (const nb::handle chunk : make_chunks()) {
      const auto& items = nb::cast<const ItemChunk&>(chunk).items;
      run_without_gil([&] { std::ranges::for_each(items, visit); });
    }
  };
}

/// The 0-based row indices, the tickets, and the tickets as annotation files format them.
using PickedRows = std::tuple<std::vector<std::uint64_t>, std::vector<std::uint64_t>, std::vector<std::string>>;

inline PickedRows make_picked_rows(State& state, const PickedBatch& batch, const StreamObserver& observer) {
  const TicketNumbering numbering(state);
  PickedRows picked_rows;
  auto& [row_indices, tickets, ticket_texts] = picked_rows;
  for (std::size_t i = 0; i < batch.tickets.size(); ++i) {
    row_indices.push_back(batch.row_numbers[i] - 1);
    tickets.push_back(numbering.get_number(batch.tickets[i]));
    ticket_texts.push_back(format_ticket(
        state.get_state_id(), numbering.renumber_record(state.find_record(batch.tickets[i]).value_or(Record{}))));
  }
  if (!tickets.empty()) observer.confirm_ticket(tickets.back());
  return picked_rows;
}

}  // namespace askwhen::python
