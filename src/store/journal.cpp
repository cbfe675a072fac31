#include "store/journal.h"

#include <bit>
#include <tuple>
#include <utility>

#include "base/format.h"
#include "store/column_encoding.h"

namespace askwhen {
namespace {

/// Records are read in pages of this size, so that a slow visitor holds no lock that would block a writer.
constexpr int records_per_page = 256;

std::string make_record_query(std::string_view clauses) {
  return std::format(
      "SELECT r.entry, ticket, key, item_number, probability, time, id, context, numbers, strings, r.checksum, kind, "
      "item_count, label, e.checksum FROM records r LEFT JOIN events e ON event = last_event {}",
      clauses);
}

/// `numbers` and `strings` are the item's encoded features.
std::int64_t compute_record_checksum(const Record& record, std::string_view numbers, std::string_view strings) {
  // SQLite stores −0 as 0, so adding zero applies the same normalization.
  return compute_row_checksum(
      {static_cast<std::int64_t>(record.ticket.value_or(Ticket{})), static_cast<std::int64_t>(record.item_number),
       std::bit_cast<std::int64_t>(record.query_probability + 0.0)},
      {record.key, record.item.id, record.item.context, numbers, strings});
}

}  // namespace

// A label is text for a class, and otherwise encoded numbers. A checksum covers its row's other columns, except the
// primary key, `time` and `last_event`.
void Journal::create_tables(Database& database) {
  database.execute(R"(
    CREATE TABLE notes (name TEXT PRIMARY KEY, text TEXT NOT NULL);
    CREATE TABLE records (
      entry INTEGER PRIMARY KEY, ticket INTEGER UNIQUE, key BLOB, item_number INTEGER NOT NULL,
      probability REAL NOT NULL, time INTEGER NOT NULL, id TEXT NOT NULL, context TEXT NOT NULL,
      numbers BLOB NOT NULL, strings BLOB NOT NULL, checksum INTEGER NOT NULL, last_event INTEGER);
    CREATE INDEX records_by_key ON records (key) WHERE key IS NOT NULL;
    CREATE INDEX records_by_id ON records (id) WHERE id != '';
    CREATE TABLE events (
      event INTEGER PRIMARY KEY, kind INTEGER NOT NULL, item_count INTEGER NOT NULL, entry INTEGER NOT NULL,
      label, checksum INTEGER NOT NULL);)");
}

Journal::Journal(Database& database)
    : database_(database),
      insert_record_(database,
                     "INSERT INTO records VALUES (NULL, nullif(?, 0), nullif(?, x''), ?, ?, ?, ?, ?, ?, ?, ?, NULL)"),
      insert_event_(database, "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)"),
      update_record_(database, "UPDATE records SET time = 0, last_event = last_insert_rowid() WHERE entry = ?"),
      select_by_id_(database, make_record_query("WHERE r.entry = ?")),
      select_by_ticket_(database, make_record_query("WHERE ticket = ?")),
      select_by_key_(database, make_record_query("WHERE key = ? ORDER BY r.entry DESC")),
      select_by_item_id_(database, make_record_query("WHERE id = ? AND id != '' ORDER BY r.entry DESC")),
      select_note_(database, "SELECT text FROM notes WHERE name = ?"),
      replace_note_(database, "INSERT INTO notes VALUES (?, ?) ON CONFLICT DO UPDATE SET text = excluded.text") {}

std::int64_t Journal::add_record(const Record& record) {
  const Item& item = record.item;
  const std::string_view numbers = encode_numbers(item.numbers);
  const std::string strings = encode_strings(item.string_features);
  insert_record_.execute(std::to_underlying(record.ticket.value_or(Ticket{})), Blob{record.key}, record.item_number,
                         record.query_probability, record.query_time, item.id, item.context, Blob{numbers},
                         Blob{strings}, compute_record_checksum(record, numbers, strings));
  return database_.get_last_row_id();
}

void Journal::add_event(const Event& event) {
  const auto insert_row = [&](const auto& label, std::string_view label_bytes) {
    const auto kind = static_cast<std::int64_t>(event.kind);
    const auto item_count = static_cast<std::int64_t>(event.item_count);
    insert_event_.execute(kind, item_count, event.record_id, label,
                          compute_row_checksum({kind, item_count, event.record_id}, {label_bytes}));
  };
  if (!event.label) {
    insert_row(nullptr, "");
  } else if (const auto* numbers = std::get_if<Vector>(&*event.label)) {
    insert_row(Blob{encode_numbers(*numbers)}, encode_numbers(*numbers));
  } else {
    insert_row(std::get<std::string>(*event.label), std::get<std::string>(*event.label));
  }
  if (event.record_id != 0 && event.kind != Event::Kind::query_issued) update_record_.execute(event.record_id);
}

/// Column 0 of `row` is the record's id. The event's kind, item count, label and checksum start at `first_column`.
std::optional<Label> Journal::decode_label(const Statement& row, int first_column) const {
  const bool is_class = row.is_text(first_column + 2);
  const std::string_view bytes = row.get_bytes(first_column + 2);
  const std::int64_t checksum = compute_row_checksum(
      {row.get_integer(first_column), row.get_integer(first_column + 1), row.get_integer(0)}, {bytes});
  if (checksum != row.get_integer(first_column + 3)) database_.throw_corruption_error("a label");
  if (bytes.empty()) return std::nullopt;
  return is_class ? Label(std::string(bytes)) : Label(decode_numbers(bytes));
}

StoredRecord Journal::decode_record(const Statement& row) const {
  Record record;
  if (row.get_integer(1) != 0) record.ticket = static_cast<Ticket>(row.get_integer(1));
  record.key = row.get_bytes(2);
  record.item_number = row.get_unsigned(3);
  record.query_probability = row.get_double(4);
  record.query_time = row.get_integer(5);
  record.item = {decode_numbers(row.get_bytes(8)), decode_strings(row.get_bytes(9)), std::string(row.get_bytes(6)),
                 std::string(row.get_bytes(7))};
  if (compute_record_checksum(record, row.get_bytes(8), row.get_bytes(9)) != row.get_integer(10)) {
    database_.throw_corruption_error("an item");
  }
  record.is_cancelled = row.get_integer(11) == static_cast<std::int64_t>(Event::Kind::query_cancelled) ||
                        row.get_integer(11) == static_cast<std::int64_t>(Event::Kind::query_withdrawn);
  if (row.get_integer(11) != 0) record.label = decode_label(row, 11);
  return {row.get_integer(0), std::move(record)};
}

std::optional<StoredRecord> Journal::decode_first_record(Statement& query, bool has_row) const {
  if (!has_row) return std::nullopt;
  StoredRecord stored_record = decode_record(query);
  // An unfinished query holds a shared lock, which would block writers.
  query.reset();
  return stored_record;
}

Record Journal::get_record(std::int64_t record_id) {
  std::optional<StoredRecord> stored_record = decode_first_record(select_by_id_, select_by_id_.execute(record_id));
  if (!stored_record) database_.throw_corruption_error("an event whose item is missing");
  return std::move(stored_record->record);
}

std::optional<StoredRecord> Journal::find_by_ticket(Ticket ticket) {
  return decode_first_record(select_by_ticket_, select_by_ticket_.execute(std::to_underlying(ticket)));
}

std::optional<StoredRecord> Journal::find_by_key(std::string_view key) {
  return key.empty() ? std::nullopt : decode_first_record(select_by_key_, select_by_key_.execute(Blob{key}));
}

void Journal::visit_records_with_id(std::string_view id, const std::function<bool(const Record&)>& visit) {
  bool has_row = select_by_item_id_.execute(id);
  while (has_row && visit(decode_record(select_by_item_id_).record)) has_row = select_by_item_id_.fetch_row();
  select_by_item_id_.reset();
}

void Journal::visit_in_pages(const std::string& condition, const std::function<void(const Record&)>& visit) {
  Statement query(database_, make_record_query(std::format("WHERE r.entry > ? AND {} ORDER BY r.entry LIMIT {}",
                                                           condition, records_per_page)));
  std::vector<StoredRecord> page;
  for (std::int64_t last_id = 0;; last_id = page.back().id) {
    page.clear();
    for (bool has_row = query.execute(last_id); has_row; has_row = query.fetch_row())
      page.push_back(decode_record(query));
    if (page.empty()) return;
    for (const StoredRecord& stored_record : page) visit(stored_record.record);
  }
}

void Journal::for_each_record(const std::function<void(const Record&)>& visit) { visit_in_pages("TRUE", visit); }

void Journal::for_each_labeled_record(std::int64_t max_event_id, const std::function<void(const Record&)>& visit) {
  visit_in_pages(std::format("last_event <= {}", max_event_id), [&](const Record& record) {
    if (record.label) visit(record);
  });
}

std::uint64_t Journal::count_stream_labels(std::int64_t max_event_id) {
  Statement query(database_,
                  "SELECT count(*) FROM records JOIN events ON event = last_event "
                  "WHERE item_number != 0 AND label IS NOT NULL AND event <= ?");
  query.execute(max_event_id);
  return query.get_unsigned(0);
}

void Journal::for_each_replaced_label(const std::function<void(const Record&, const Label&)>& visit) {
  Statement query(database_,
                  "SELECT entry, kind, item_count, label, e.checksum FROM events e JOIN records USING (entry) "
                  "WHERE label IS NOT NULL AND event < last_event ORDER BY event");
  std::vector<std::pair<std::int64_t, Label>> replaced_labels;
  for (bool has_row = query.execute(); has_row; has_row = query.fetch_row()) {
    if (auto label = decode_label(query, 1)) replaced_labels.emplace_back(query.get_integer(0), std::move(*label));
  }
  for (const auto& [record_id, label] : replaced_labels) visit(get_record(record_id), label);
}

std::vector<Ticket> Journal::list_pending_tickets() {
  Statement query(database_,
                  "SELECT ticket FROM records WHERE ticket IS NOT NULL AND last_event IS NULL ORDER BY ticket");
  std::vector<Ticket> tickets;
  for (bool has_row = query.execute(); has_row; has_row = query.fetch_row())
    tickets.push_back(Ticket{query.get_unsigned(0)});
  return tickets;
}

std::vector<Event> Journal::read_events_after(std::int64_t event_id) {
  Statement query(database_,
                  "SELECT entry, kind, item_count, label, checksum FROM events WHERE event > ? ORDER BY event");
  std::vector<Event> events;
  for (bool has_row = query.execute(event_id); has_row; has_row = query.fetch_row()) {
    events.push_back({static_cast<Event::Kind>(query.get_integer(1)), query.get_unsigned(2), query.get_integer(0),
                      decode_label(query, 1)});
  }
  return events;
}

std::int64_t Journal::get_last_event_id() { return database_.query_integer("SELECT max(event) FROM events"); }

void Journal::convert_items(const std::function<Item(const Item&)>& convert_item) {
  std::vector<StoredRecord> stored_records;
  Statement query(database_, make_record_query(""));
  for (bool has_row = query.execute(); has_row; has_row = query.fetch_row())
    stored_records.push_back(decode_record(query));
  Statement update(database_, "UPDATE records SET numbers = ?, strings = ?, checksum = ? WHERE entry = ?");
  for (const StoredRecord& stored_record : stored_records) {
    const Item item = convert_item(stored_record.record.item);
    const std::string_view numbers = encode_numbers(item.numbers);
    const std::string strings = encode_strings(item.string_features);
    update.execute(Blob{numbers}, Blob{strings}, compute_record_checksum(stored_record.record, numbers, strings),
                   stored_record.id);
  }
}

void Journal::rename_classes(const std::map<std::string, std::string>& new_names) {
  if (new_names.empty()) return;
  Statement query(database_,
                  "SELECT entry, kind, item_count, label, checksum, event FROM events WHERE typeof(label) = 'text'");
  std::vector<std::tuple<std::int64_t, std::string_view, std::int64_t>> updates;
  for (bool has_row = query.execute(); has_row; has_row = query.fetch_row()) {
    const auto rename_entry = new_names.find(std::get<std::string>(decode_label(query, 1).value()));
    if (rename_entry == new_names.end()) continue;
    updates.emplace_back(query.get_integer(5), rename_entry->second,
                         compute_row_checksum({query.get_integer(1), query.get_integer(2), query.get_integer(0)},
                                              {rename_entry->second}));
  }
  Statement update(database_, "UPDATE events SET label = ?, checksum = ? WHERE event = ?");
  for (const auto& [event_id, name, checksum] : updates) update.execute(name, checksum, event_id);
}

std::optional<std::string> Journal::read_note(std::string_view name) {
  if (!select_note_.execute(name)) return std::nullopt;
  std::string text(select_note_.get_bytes(0));
  select_note_.reset();
  return text;
}

void Journal::write_note(std::string_view name, std::string_view text) { replace_note_.execute(name, text); }

}  // namespace askwhen
