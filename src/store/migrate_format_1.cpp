#include "store/migrate_format_1.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "base/format.h"
#include "store/checkpoint.h"
#include "store/column_encoding.h"
#include "store/format_1_field_names.h"
#include "store/stored_reservoir.h"

namespace askwhen {
namespace {

/// Reads format 1's fields by path, without depending on the classes that serialized them.
class FieldReader {
 public:
  explicit FieldReader(Database& database) : database_(database) {
    Statement query(database, "SELECT field, value, checksum FROM learner");
    for (bool has_row = query.execute(); has_row; has_row = query.fetch_row()) {
      if (compute_checksum(query.get_bytes(1)) != query.get_integer(2))
        database.throw_corruption_error(query.get_bytes(0));
      fields_.emplace_hint(fields_.end(), query.get_bytes(0), query.get_bytes(1));
    }
  }

  bool contains(const std::string& path) const { return fields_.contains('/' + path); }

  template <class Value>
  Value read_field(const std::string& path) const {
    Value value{};
    Archive::make_reader(fields_)(path, value);
    return value;
  }

  std::uint64_t read_count(const std::string& path) const { return read_field<std::uint64_t>(path); }

  /// Returns the fields below `path` under their format 2 names, in layout version 1.
  StoredComponent read_account(const std::string& path, std::span<const FieldRename> renames) const {
    const std::string prefix = '/' + path + '/';
    StoredComponent account{.layout_version = 1, .fields = {}};
    for (auto field = fields_.lower_bound(prefix); field != fields_.end() && field->first.starts_with(prefix);
         ++field) {
      account.fields[rename_field(std::string_view(field->first).substr(prefix.size()), renames)] = field->second;
    }
    return account;
  }

  /// Reads a sample that was stored as a matrix of numbers, a matrix of string lengths, and the concatenated strings.
  std::vector<Item> read_sample(const std::string& path) const {
    if (!contains(path + "_numbers")) return {};
    const auto numbers = read_field<Matrix>(path + "_numbers");
    const auto lengths = read_field<BasicMatrix<std::uint64_t>>(path + "_lengths");
    const auto strings = read_field<std::string>(path + "_words");
    if (lengths.get_row_count() != numbers.get_row_count()) database_.throw_corruption_error(path);
    std::vector<Item> items(numbers.get_row_count());
    std::size_t offset = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i].numbers.assign_range(numbers.get_row(i));
      for (const std::uint64_t length : lengths.get_row(i))
        items[i].string_features.push_back(strings.substr(std::exchange(offset, offset + length), length));
    }
    return items;
  }

 private:
  Database& database_;
  Snapshot fields_;
};

Schema read_format_1_schema(const FieldReader& fields) {
  Schema schema;
  for (std::uint64_t i = 0; i < fields.read_count("schema/features"); ++i) {
    schema.features.push_back({fields.read_field<std::string>(std::format("schema/features/{}/name", i)),
                               fields.read_field<ColumnType>(std::format("schema/features/{}/type", i))});
  }
  schema.labels = fields.read_field<std::vector<std::string>>("schema/labels");
  schema.id = fields.read_field<std::optional<std::string>>("schema/id");
  schema.context = fields.read_field<std::optional<std::string>>("schema/context");
  return schema;
}

LearnerFacts read_learner_facts(const FieldReader& fields) {
  LearnerFacts facts;
  facts.counters = {.item_count = fields.read_count("learner/items"),
                    .query_count = fields.read_count("learner/asked"),
                    .label_count = fields.read_count("learner/labels"),
                    .picked_count = fields.read_count("learner/picked")};
  facts.seed = fields.read_count("learner/coins");
  facts.classes = fields.read_field<std::vector<std::string>>("learner/classes");
  for (std::uint64_t i = 0; i < fields.read_count("learner/pending"); ++i) {
    PendingQuery& query = facts.pending_queries.emplace_back();
    query.ticket = fields.read_field<Ticket>(std::format("learner/pending/{}/ticket", i));
    query.prediction = fields.read_field<Vector>(std::format("learner/pending/{}/prediction", i));
    query.solution = fields.read_field<Vector>(std::format("learner/pending/{}/solution", i));
  }
  return facts;
}

/// Format 1 had no reconfiguration and no withdrawal, so each origin and each count of withdrawals is 0.
void add_zero_counts(StoredComponent& account, std::initializer_list<std::string_view> field_names) {
  std::uint64_t count = 0;
  for (const std::string_view name : field_names) Archive::make_writer(account.fields)(name, count);
}

StoredComponents read_accounts(const FieldReader& fields, std::string_view rule_name) {
  StoredComponents accounts;
  accounts["loss_estimator"] = fields.read_account("learner/audits", loss_estimator_renames);
  accounts["goal"] = fields.read_account("learner/goal", budget_renames);
  // The budget is the only goal that has archived fields.
  if (!accounts["goal"].fields.empty()) {
    add_zero_counts(accounts["goal"], {"origin_item_count", "origin_query_count", "origin_picked_count"});
  }
  if (rule_name == "certified") accounts["rule"] = fields.read_account("learner/rule", certified_rule_renames);
  if (rule_name == "iwal") accounts["rule"] = fields.read_account("learner/rule", iwal_rule_renames);
  if (rule_name == "ledger") {
    accounts["model"] = fields.read_account("learner/model", context_ridge_renames);
    accounts["rule"] = fields.read_account("learner/rule", ledger_rule_renames);
  }
  if (rule_name == "epoch") accounts["rule"] = fields.read_account("learner/rule", epoch_rule_renames);
  if (rule_name == "ledger" || rule_name == "epoch") add_zero_counts(accounts["rule"], {"origin"});
  if (rule_name == "certified") add_zero_counts(accounts["rule"], {"consecutive_withdrawal_count"});
  return accounts;
}

/// Only the auto model and the value rule stored unlabelled items in format 1. The model's sample is larger, but it
/// also contains taught items, which are not a sample of the stream and would bias the forecast towards zero.
void write_reservoir(Database& database, const FieldReader& fields) {
  const bool has_stream_only_model_sample =
      fields.contains("learner/model/sample/seen") &&
      fields.read_count("learner/model/sample/seen") == fields.read_count("learner/items");
  const bool uses_rule_sample = !has_stream_only_model_sample && fields.contains("learner/rule/sample/seen");
  std::vector<Item> items =
      fields.read_sample(uses_rule_sample ? "learner/rule/sample/items" : "learner/model/sample/items");
  items.resize(std::min<std::size_t>(items.size(), fields.read_count("learner/items")));
  StoredReservoir reservoir(database);
  for (const auto [index, item] : std::views::enumerate(items))
    reservoir.offer_item(static_cast<std::uint64_t>(index) + 1, item);
  reservoir.flush();
}

std::int64_t read_checkpoint_event_id(Database& database) {
  Statement note(database, "SELECT CAST(text AS INTEGER) FROM notes WHERE name = 'snapshot_event'");
  if (!note.execute()) database.throw_corruption_error("its notes");
  return note.get_integer(0);
}

/// After a fork, a format 1 writer could store its own learner as the checkpoint of another process's events.
bool is_checkpoint_stale(Database& database, const CheckpointFacts& facts) {
  Statement counts(database,
                   "SELECT sum(kind = 1), sum(kind IN (2, 3)), sum(kind IN (2, 4)) FROM events WHERE event <= ?");
  counts.execute(facts.last_event_id);
  const StreamCounters& counters = facts.learner.counters;
  return counts.get_unsigned(0) != counters.query_count || counts.get_unsigned(1) != counters.label_count ||
         counts.get_unsigned(2) + facts.learner.pending_queries.size() != counters.query_count;
}

std::string extract_json_text(Database& database, const std::string& json, std::string_view path) {
  Statement query(database, "SELECT json_extract(?, ?)");
  query.execute(json, path);
  return std::string(query.get_bytes(0));
}

}  // namespace

void migrate_format_1(Database& database) {
  const FieldReader fields(database);
  const auto task_json = fields.read_field<std::string>("task");
  Checkpoint checkpoint{
      {task_json, read_format_1_schema(fields), read_learner_facts(fields), read_checkpoint_event_id(database)},
      read_accounts(fields, extract_json_text(database, task_json, "$.rule.name")),
      {}};
  if (extract_json_text(database, task_json, "$.model.name") == "ogd") {
    checkpoint.accounts["model"] = fields.read_account("learner/model", ogd_model_renames);
  }
  database.execute(R"(
    DROP TABLE learner;
    DELETE FROM notes WHERE name = 'snapshot_event';
    ALTER TABLE records RENAME COLUMN words TO strings;
    CREATE INDEX records_by_id ON records (id) WHERE id != '';
    ALTER TABLE events RENAME COLUMN items TO item_count;)");
  StoredReservoir::create_table(database);
  create_checkpoint_tables(database);
  write_checkpoint(database, checkpoint);
  write_reservoir(database, fields);
  if (is_checkpoint_stale(database, checkpoint.facts))
    Journal(database).write_note(Journal::stale_checkpoint_note, "1");
}

}  // namespace askwhen
