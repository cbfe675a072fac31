#include "store/journal_replay.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "learner/learner_recovery.h"

namespace askwhen {
namespace {

void apply_event(Learner& learner, Journal& journal, const Event& event) {
  using enum Event::Kind;
  if (event.kind == fit_finalized) learner.finalize_fit();
  if (event.record_id == 0 || event.kind == label_corrected) return;
  const Record record = journal.get_record(event.record_id);
  const Ticket ticket = record.ticket.value_or(Ticket{});
  if (event.kind == query_issued && record.item_number == 0) learner.ask(record.item);
  if (event.kind == query_issued && record.item_number != 0) {
    LearnerRecovery(learner).restore_query(record.item, record.item_number, record.query_probability);
  }
  // After a fork, two format 1 writers could both close a ticket.
  if (event.kind != example_added && !learner.get_pending_queries().contains(ticket)) return;
  if (event.kind == query_cancelled) learner.cancel(ticket);
  if (event.kind == query_withdrawn) learner.withdraw(ticket);
  if (event.kind == label_received) learner.answer(ticket, event.label.value_or(Label{}));
  if (event.kind == example_added) learner.teach(record.item, event.label.value_or(Label{}));
}

/// Returns the event's record if the event is a query about an item of the stream.
std::optional<Record> find_stream_query(Journal& journal, const Event& event) {
  if (event.kind != Event::Kind::query_issued) return std::nullopt;
  Record record = journal.get_record(event.record_id);
  return record.item_number != 0 ? std::optional(std::move(record)) : std::nullopt;
}

}  // namespace

bool has_equal_features(const Item& left, const Item& right) {
  // Compares bits, because a missing value is NaN.
  const auto get_bits = [](double number) { return std::bit_cast<std::uint64_t>(number); };
  return std::ranges::equal(left.numbers, right.numbers, {}, get_bits, get_bits) &&
         left.string_features == right.string_features && left.context == right.context;
}

bool contains_correction(std::span<const Event> events) {
  return std::ranges::any_of(events, [](const Event& event) {
    return event.kind == Event::Kind::label_corrected || event.kind == Event::Kind::model_retrained;
  });
}

bool replay_with_items(Learner& learner, Journal& journal, std::span<const Event> events, const ItemLookup& find_item) {
  // Retraining reads the latest labels, so the model at the time of a correction cannot be reproduced.
  if (contains_correction(events)) return false;
  for (const Event& event : events) {
    while (learner.get_item_count() < event.item_count) {
      const Item* item = find_item(learner.get_item_count() + 1);
      if (item == nullptr || learner.observe(*item).ticket) return false;
    }
    const Record record = event.kind == Event::Kind::query_issued ? journal.get_record(event.record_id) : Record{};
    if (record.item_number == 0) {
      apply_event(learner, journal, event);
      continue;
    }
    const Item* item = find_item(record.item_number);
    if (item == nullptr || !has_equal_features(*item, record.item)) return false;
    if (learner.observe(*item).ticket != record.ticket) return false;
  }
  return true;
}

LogReplay replay_item_log(Learner& learner, Journal& journal, std::span<const LoggedItem> items,
                          std::span<const Event> events, std::int64_t last_event_id, bool includes_uncommitted) {
  LogReplay replay;
  // Event ids are consecutive.
  const auto get_applied_event_id = [&] { return last_event_id + static_cast<std::int64_t>(replay.event_count); };
  const auto has_next_event = [&] { return replay.event_count < events.size(); };
  for (const LoggedItem& logged_item : items) {
    if (logged_item.item_number != learner.get_item_count() + 1) break;
    while (has_next_event() && get_applied_event_id() < logged_item.last_event_id &&
           !find_stream_query(journal, events[replay.event_count])) {
      apply_event(learner, journal, events[replay.event_count++]);
    }
    const bool is_queried = logged_item.outcome.is_queried;
    const std::optional<Record> record =
        is_queried && has_next_event() ? find_stream_query(journal, events[replay.event_count]) : std::nullopt;
    const bool has_record = record && record->item_number == logged_item.item_number;
    const bool is_committed = is_queried ? has_record : get_applied_event_id() >= logged_item.last_event_id;
    if (!is_committed && !includes_uncommitted) break;
    const std::optional<Ticket> ticket = LearnerRecovery(learner).restore_item(logged_item.item, logged_item.outcome);
    if (ticket && !has_record) replay.uncommitted_tickets.push_back(*ticket);
    if (has_record) ++replay.event_count;
    ++replay.item_count;
  }
  return replay;
}

std::uint64_t replay_journal_only(Learner& learner, Journal& journal, std::span<const Event> events) {
  std::uint64_t stream_query_count = 0;
  for (const Event& event : events) {
    const std::uint64_t item_count = learner.get_item_count();
    apply_event(learner, journal, event);
    if (learner.get_item_count() != item_count) ++stream_query_count;
  }
  return stream_query_count;
}

}  // namespace askwhen
