#include "store/checkpoint.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/format.h"
#include "store/column_encoding.h"

namespace askwhen {
namespace {

/// The values of `columns.type`, indexed by ColumnType.
constexpr std::array<std::string_view, 5> column_type_names{"number", "date", "category", "text", "vector_element"};

/// One row of the `columns` table.
struct ColumnRow {
  std::string name;
  std::string_view role;
  std::string_view type;
};

std::vector<ColumnRow> list_column_rows(const Schema& schema) {
  std::vector<ColumnRow> rows;
  for (const Column& column : schema.features) {
    rows.push_back({column.name, "feature", column_type_names.at(std::to_underlying(column.type))});
  }
  for (const std::string& name : schema.labels) rows.push_back({name, "label", ""});
  if (schema.id) rows.push_back({*schema.id, "id", ""});
  if (schema.context) rows.push_back({*schema.context, "context", ""});
  return rows;
}

Schema read_schema(Database& database) {
  Schema schema;
  Statement query(database, "SELECT name, role, type FROM columns ORDER BY position");
  for (bool has_row = query.execute(); has_row; has_row = query.fetch_row()) {
    const std::string name(query.get_bytes(0));
    const std::string_view role = query.get_bytes(1);
    if (role == "label") schema.labels.push_back(name);
    if (role == "id") schema.id = name;
    if (role == "context") schema.context = name;
    if (role != "feature") continue;
    const auto type_name = std::ranges::find(column_type_names, query.get_bytes(2));
    if (type_name == column_type_names.end()) database.throw_corruption_error("its columns");
    schema.features.push_back({name, static_cast<ColumnType>(type_name - column_type_names.begin())});
  }
  return schema;
}

/// Covers the `learner`, `columns` and `classes` tables, and the number of rows in `pending_queries`.
std::int64_t compute_facts_checksum(const CheckpointFacts& facts, std::uint64_t pending_count) {
  const StreamCounters& counters = facts.learner.counters;
  const auto to_signed = [](std::uint64_t number) { return static_cast<std::int64_t>(number); };
  std::int64_t checksum = compute_row_checksum(
      {to_signed(counters.item_count), to_signed(counters.query_count), to_signed(counters.label_count),
       to_signed(counters.picked_count), to_signed(facts.learner.seed), to_signed(facts.learner.rule_origin),
       facts.last_event_id, to_signed(pending_count)},
      {facts.task_json, encode_strings(facts.learner.classes)});
  for (const auto& [name, role, type] : list_column_rows(facts.schema))
    checksum = compute_row_checksum({checksum}, {name, role, type});
  return checksum;
}

void write_facts(Database& database, const CheckpointFacts& facts) {
  const LearnerFacts& learner = facts.learner;
  database.execute("DELETE FROM learner; DELETE FROM columns; DELETE FROM classes; DELETE FROM pending_queries");
  Statement(database, "INSERT INTO learner VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .execute(facts.task_json, learner.counters.item_count, learner.counters.query_count, learner.counters.label_count,
               learner.counters.picked_count, learner.seed, learner.rule_origin, facts.last_event_id,
               compute_facts_checksum(facts, learner.pending_queries.size()));
  Statement insert_column(database, "INSERT INTO columns VALUES (NULL, ?, ?, nullif(?, ''))");
  for (const auto& [name, role, type] : list_column_rows(facts.schema)) insert_column.execute(name, role, type);
  Statement insert_class(database, "INSERT INTO classes VALUES (NULL, ?)");
  for (const std::string& name : learner.classes) insert_class.execute(name);
  Statement insert_query(database, "INSERT INTO pending_queries VALUES (?, ?, ?, ?)");
  for (const PendingQuery& query : learner.pending_queries) {
    const auto ticket = static_cast<std::int64_t>(query.ticket);
    const std::string_view prediction = encode_numbers(query.prediction);
    const std::string_view solution = encode_numbers(query.solution);
    insert_query.execute(ticket, Blob{prediction}, Blob{solution},
                         compute_row_checksum({ticket}, {prediction, solution}));
  }
}

/// Each query's item and probability come from its record.
std::vector<PendingQuery> read_pending_queries(Database& database, Journal& journal) {
  std::vector<PendingQuery> queries;
  Statement query(database, "SELECT ticket, prediction, solution, checksum FROM pending_queries ORDER BY ticket");
  for (bool has_row = query.execute(); has_row; has_row = query.fetch_row()) {
    const Ticket ticket{query.get_unsigned(0)};
    const std::string_view prediction = query.get_bytes(1);
    const std::string_view solution = query.get_bytes(2);
    std::optional<StoredRecord> stored_record = journal.find_by_ticket(ticket);
    if (!stored_record ||
        compute_row_checksum({query.get_integer(0)}, {prediction, solution}) != query.get_integer(3)) {
      database.throw_corruption_error("a pending ticket");
    }
    Record& record = stored_record->record;
    queries.push_back({ticket, record.item_number, std::move(record.item), decode_numbers(prediction),
                       decode_numbers(solution), record.query_probability});
  }
  return queries;
}

void create_component_table(Database& database, std::string_view table) {
  database.execute(std::format(R"(
    CREATE TABLE IF NOT EXISTS {} (
      component TEXT NOT NULL, layout_version INTEGER NOT NULL, field TEXT NOT NULL, value BLOB NOT NULL,
      checksum INTEGER NOT NULL))",
                               table));
}

void write_components(Database& database, std::string_view table, const StoredComponents& components) {
  // The `cache` table is optional, because users may drop it.
  create_component_table(database, table);
  database.execute(std::format("DELETE FROM {}", table));
  Statement insert(database, std::format("INSERT INTO {} VALUES (?, ?, ?, ?, ?)", table));
  for (const auto& [name, component] : components) {
    const std::int64_t version = component.layout_version;
    for (const auto& [field, value] : component.fields) {
      insert.execute(name, version, field, Blob{value}, compute_row_checksum({version}, {name, field, value}));
    }
  }
}

/// Returns nothing if a row is corrupt.
std::optional<StoredComponents> read_components(Database& database, std::string_view table) {
  StoredComponents components;
  Statement query(database, std::format("SELECT component, layout_version, field, value, checksum FROM {}", table));
  for (bool has_row = query.execute(); has_row; has_row = query.fetch_row()) {
    const std::string_view name = query.get_bytes(0);
    const std::string_view field = query.get_bytes(2);
    const std::string_view value = query.get_bytes(3);
    if (compute_row_checksum({query.get_integer(1)}, {name, field, value}) != query.get_integer(4)) return std::nullopt;
    StoredComponent& component = components[std::string(name)];
    component.layout_version = static_cast<std::uint32_t>(query.get_integer(1));
    component.fields.emplace_hint(component.fields.end(), field, value);
  }
  return components;
}

}  // namespace

void create_checkpoint_tables(Database& database) {
  database.execute(R"(
    CREATE TABLE learner (
      task TEXT NOT NULL, item_count INTEGER NOT NULL, query_count INTEGER NOT NULL, label_count INTEGER NOT NULL,
      picked_count INTEGER NOT NULL, seed INTEGER NOT NULL, rule_origin INTEGER NOT NULL, last_event INTEGER NOT NULL,
      checksum INTEGER NOT NULL);
    CREATE TABLE columns (position INTEGER PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, type TEXT);
    CREATE TABLE classes (position INTEGER PRIMARY KEY, name TEXT NOT NULL);
    CREATE TABLE pending_queries (
      ticket INTEGER PRIMARY KEY, prediction BLOB NOT NULL, solution BLOB NOT NULL, checksum INTEGER NOT NULL);)");
  create_component_table(database, "accounts");
  create_component_table(database, "cache");
}

void write_checkpoint(Database& database, const Checkpoint& checkpoint) {
  write_facts(database, checkpoint.facts);
  write_components(database, "accounts", checkpoint.accounts);
  write_components(database, "cache", checkpoint.cache);
}

std::int64_t read_checkpoint_checksum(Database& database) {
  return database.query_integer("SELECT checksum FROM learner");
}

CheckpointFacts read_checkpoint_facts(Database& database) {
  Statement row(
      database,
      "SELECT task, item_count, query_count, label_count, picked_count, seed, rule_origin, last_event, checksum, "
      "(SELECT count(*) FROM pending_queries) FROM learner");
  if (!row.execute()) database.throw_corruption_error("its task");
  CheckpointFacts facts{std::string(row.get_bytes(0)), read_schema(database), {}, row.get_integer(7)};
  facts.learner.counters = {.item_count = row.get_unsigned(1),
                            .query_count = row.get_unsigned(2),
                            .label_count = row.get_unsigned(3),
                            .picked_count = row.get_unsigned(4)};
  facts.learner.seed = row.get_unsigned(5);
  facts.learner.rule_origin = row.get_unsigned(6);
  Statement classes(database, "SELECT name FROM classes ORDER BY position");
  for (bool has_row = classes.execute(); has_row; has_row = classes.fetch_row())
    facts.learner.classes.emplace_back(classes.get_bytes(0));
  if (compute_facts_checksum(facts, row.get_unsigned(9)) != row.get_integer(8)) {
    database.throw_corruption_error("its task, columns, classes or counts");
  }
  return facts;
}

Checkpoint read_checkpoint(Database& database, Journal& journal) {
  std::optional<StoredComponents> accounts = read_components(database, "accounts");
  if (!accounts) database.throw_corruption_error("its accounts");
  Checkpoint checkpoint{read_checkpoint_facts(database), std::move(*accounts), {}};
  checkpoint.facts.learner.pending_queries = read_pending_queries(database, journal);
  if (database.query_integer("SELECT count(*) FROM sqlite_schema WHERE name = 'cache'") != 0) {
    checkpoint.cache = read_components(database, "cache").value_or(StoredComponents{});
  }
  return checkpoint;
}

}  // namespace askwhen
