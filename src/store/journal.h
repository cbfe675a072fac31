#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "askwhen/state.h"
#include "store/database.h"

namespace askwhen {

/// A journal event: an operation that modified the learner.
struct Event {
  /// The enumerator values are part of the file format.
  enum class Kind : std::uint8_t {
    query_issued = 1,
    label_received = 2,
    example_added = 3,
    query_cancelled = 4,
    label_corrected = 5,
    fit_finalized = 6,
    model_retrained = 7,
    query_withdrawn = 8
  };
  Kind kind;
  /// The number of items that the learner had observed before the event.
  std::uint64_t item_count = 0;
  std::int64_t record_id = 0;  ///< 0 for an event that has no associated record.
  std::optional<Label> label{};
};

/// A record with the primary key of its row.
struct StoredRecord {
  std::int64_t id;
  Record record;
};

/// The `records`, `events` and `notes` tables of a state.
class Journal {
 public:
  /// An event id that is greater than all others.
  static constexpr std::int64_t latest_event = std::numeric_limits<std::int64_t>::max();

  /// The note that is "1" if the checkpoint lacks events that it claims to include.
  static constexpr std::string_view stale_checkpoint_note = "stale_checkpoint";

  static void create_tables(Database& database);

  explicit Journal(Database& database);

  /// Returns the record's id.
  std::int64_t add_record(const Record& record);
  /// Appends the event, and updates its record.
  void add_event(const Event& event);

  /// Throws InputError if the record is missing.
  Record get_record(std::int64_t record_id);
  std::optional<StoredRecord> find_by_ticket(Ticket ticket);
  std::optional<StoredRecord> find_by_key(std::string_view key);
  void visit_records_with_id(std::string_view id, const std::function<bool(const Record&)>& visit);
  void for_each_record(const std::function<void(const Record&)>& visit);
  /// Visits each record whose latest label was stored by the event `max_event_id` or an earlier one.
  void for_each_labeled_record(std::int64_t max_event_id, const std::function<void(const Record&)>& visit);
  /// Counts the records labeled up to `max_event_id` that answer a query about an item of the stream.
  std::uint64_t count_stream_labels(std::int64_t max_event_id);
  void for_each_replaced_label(const std::function<void(const Record&, const Label&)>& visit);
  std::vector<Ticket> list_pending_tickets();

  std::vector<Event> read_events_after(std::int64_t event_id);
  std::int64_t get_last_event_id();
  /// Replaces each class that is a key of `new_names`, in current and replaced labels.
  void rename_classes(const std::map<std::string, std::string>& new_names);
  /// Replaces the features of each record with those that `convert_item` returns.
  void convert_items(const std::function<Item(const Item&)>& convert_item);

  std::optional<std::string> read_note(std::string_view name);
  void write_note(std::string_view name, std::string_view text);

 private:
  StoredRecord decode_record(const Statement& row) const;
  std::optional<StoredRecord> decode_first_record(Statement& query, bool has_row) const;
  std::optional<Label> decode_label(const Statement& row, int first_column) const;
  void visit_in_pages(const std::string& condition, const std::function<void(const Record&)>& visit);

  Database& database_;
  Statement insert_record_;
  Statement insert_event_;
  Statement update_record_;
  Statement select_by_id_;
  Statement select_by_ticket_;
  Statement select_by_key_;
  Statement select_by_item_id_;
  Statement select_note_;
  Statement replace_note_;
};

}  // namespace askwhen
