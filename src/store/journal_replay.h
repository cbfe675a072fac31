#pragma once

#include <functional>
#include <span>
#include <vector>

#include "store/item_log.h"
#include "store/journal.h"

// Applies the events after a checkpoint to the learner that was loaded from it.
namespace askwhen {

/// Returns the stream's item `item_number`, or null if it is unavailable.
using ItemLookup = std::function<const Item*(std::uint64_t item_number)>;

/// Whether the events include a correction, after which the model must be retrained from the records.
bool contains_correction(std::span<const Event> events);

/// Replays every item, which restores the learner's exact state at the last event. Returns false if an item is
/// unavailable, a query differs or a label was corrected; the learner must then be loaded again.
bool replay_with_items(Learner& learner, Journal& journal, std::span<const Event> events, const ItemLookup& find_item);

/// The result of `replay_item_log`.
struct LogReplay {
  std::size_t item_count = 0;   ///< The number of log records that were applied.
  std::size_t event_count = 0;  ///< The number of events that were applied.
  /// The queries that are in the log but not in the journal. They are pending in the learner.
  std::vector<Ticket> uncommitted_tickets{};
};

/// Replays `items` in their original order with `events`, which follow the event `last_event_id`, up to the last item.
/// It stops at a gap in the item numbers and, unless `includes_uncommitted`, at an item that depends on an uncommitted
/// event.
LogReplay replay_item_log(Learner& learner, Journal& journal, std::span<const LoggedItem> items,
                          std::span<const Event> events, std::int64_t last_event_id, bool includes_uncommitted);

/// Replays the queries and labels without the unqueried items, and returns the number of queries about items of the
/// stream. Corrections are not applied.
std::uint64_t replay_journal_only(Learner& learner, Journal& journal, std::span<const Event> events);

/// Compares the features and the contexts.
bool has_equal_features(const Item& left, const Item& right);

}  // namespace askwhen
