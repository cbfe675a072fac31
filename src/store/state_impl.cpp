#include "store/state_impl.h"

#include <random>
#include <stdexcept>

#include "askwhen/error.h"
#include "base/format.h"
#include "store/file_format.h"

namespace askwhen {
namespace {

/// A transaction with this many events updates most pages of the key index, so the page cache is enlarged.
constexpr std::size_t large_transaction_event_count = 4096;
constexpr const char* large_cache_pragma = "PRAGMA cache_size = -65536";  // 64 MiB
constexpr const char* default_cache_pragma = "PRAGMA cache_size = -2000";

Database create_private_database() {
  Database database;
  create_tables(database);
  return database;
}

std::unique_ptr<SidecarFile> lock_sidecar(const std::filesystem::path& file, State::Access access) {
  if (access != State::Access::write && access != State::Access::shared) return nullptr;
  auto sidecar = std::make_unique<SidecarFile>(file);
  if (access == State::Access::write) {
    sidecar->lock_exclusively();
  } else {
    sidecar->lock_for_update();
  }
  return sidecar;
}

}  // namespace

State::Impl::Impl(const std::filesystem::path& file, const Opening& opening)
    : path(std::filesystem::absolute(file)),
      access(opening.access),
      custom_problem(opening.problem),
      log_path(SidecarFile::make_path(file)),
      sidecar(lock_sidecar(file, access)),
      is_writable(access != Access::read),
      database(open_database(file)),
      journal(database) {}

State::Impl::Impl() : is_writable(true), database(create_private_database()), journal(database) {}

State::Impl::~Impl() {
  if (sidecar && sidecar->is_inherited() && is_in_transaction) database.abandon_connection();
}

Database State::Impl::open_database(const std::filesystem::path& file) {
  // The version is read first, so that a concurrent replacement of the file is detected by the next refresh.
  const FileVersion initial_version = read_file_status(path);
  Database connection(file, file.string());
  const bool needs_migration = read_format(connection) < current_format;
  is_migrated_copy = access == Access::read && needs_migration;
  file_version = initial_version;
  if (access == Access::copy || is_migrated_copy) connection = connection.make_private_copy(access == Access::copy);
  if (is_writable || needs_migration) connection.check_integrity();
  if (!needs_migration) return connection;
  connection.execute("BEGIN IMMEDIATE");
  is_in_transaction = true;
  migrate_to_current_format(connection);
  return connection;
}

Learner& State::Impl::get_learner() {
  if (!learner) throw std::logic_error("the state was opened with loads_learner = false");
  return *learner;
}

void State::Impl::require_writable() const {
  if (!is_writable) throw InputError(std::format("{} is not open for writing", database.get_name()));
  if (sidecar && sidecar->is_inherited())
    throw InputError(std::format("{} was opened before a fork; open it again in this process", database.get_name()));
}

Journal& State::Impl::begin_write() {
  require_writable();
  if (is_in_transaction) return journal;
  database.execute("BEGIN IMMEDIATE");
  is_in_transaction = true;
  // A writer that uses another hard link or mount point of the file has another sidecar file, and so other locks.
  if (sidecar && database.read_change_counter() != file_version.change_counter &&
      (journal.get_last_event_id() != last_event_id || read_checkpoint_checksum(database) != checkpoint_checksum)) {
    roll_back_transaction();
    throw std::runtime_error(std::format("{} was changed by a process that does not lock {}; open it again",
                                         database.get_name(), log_path.string()));
  }
  return journal;
}

void State::Impl::roll_back_transaction() noexcept {
  database.roll_back();
  is_in_transaction = has_state_id_ = false;
}

void State::Impl::write_checkpoint_to(Database& destination, Journal& destination_journal) {
  write_checkpoint(destination, make_checkpoint(get_learner(), task, last_event_id));
  reservoir.write_buffered_items(destination);
  destination_journal.write_note(streaming_note, ItemLogReference{}.format_note());
  if (destination_journal.read_note(Journal::stale_checkpoint_note))
    destination_journal.write_note(Journal::stale_checkpoint_note, "0");
}

// The log is written first, so that it contains every item that precedes a committed event.
void State::Impl::commit_transaction() {
  if (sidecar && learner && (log_reference.log_id != 0 || !buffered_log_records.empty())) {
    reserve_items();
    write_buffered_log_records();
  }
  database.execute("COMMIT");
  is_in_transaction = false;
  if (sidecar) file_version.change_counter = database.read_change_counter();
  if (std::exchange(uncommitted_event_count_, 0) >= large_transaction_event_count)
    database.execute(default_cache_pragma);
}

// Replay applies an event once the learner has observed at least its item count, so 0 is valid without a learner.
void State::Impl::log_event(Event::Kind kind, std::int64_t record_id, std::optional<Label> label) {
  begin_write().add_event({kind, learner ? learner->get_item_count() : 0, record_id, std::move(label)});
  ++last_event_id;
  if (sidecar && ++uncommitted_event_count_ == large_transaction_event_count) database.execute(large_cache_pragma);
}

void State::Impl::ensure_state_id() {
  if (std::exchange(has_state_id_, true) || journal.read_note(state_id_note)) return;
  std::random_device device;
  begin_write().write_note(state_id_note, std::to_string(std::uniform_int_distribution<std::uint64_t>(1)(device)));
}

void State::Impl::log_query(Ticket ticket, std::string_view key) {
  if (sidecar) ensure_state_id();
  const PendingQuery& query = get_learner().get_pending_queries().at(ticket);
  const std::int64_t timestamp = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  const std::int64_t record_id = begin_write().add_record(
      {ticket, std::string(key), query.item, query.item_number, query.probability, timestamp, {}});
  journal.add_event(
      {Event::Kind::query_issued, get_learner().get_item_count() - (query.item_number == 0 ? 0 : 1), record_id});
  ++last_event_id;
  last_ticket_ = ticket;
  last_ticket_record_id_ = record_id;
}

StoredRecord State::Impl::get_issued_record(Ticket ticket) {
  std::optional<StoredRecord> stored_record = begin_read().find_by_ticket(ticket);
  if (!stored_record) throw InputError(std::format("ticket {} was never issued", std::to_underlying(ticket)));
  return std::move(*stored_record);
}

// Most labels arrive before the next query, in which case no journal lookup is required.
LabelOutcome State::Impl::answer_query(Ticket ticket, const Label& label) {
  if (ticket != last_ticket_ || !get_learner().get_pending_queries().contains(ticket))
    return store_label(get_issued_record(ticket), label);
  require_writable();
  get_learner().answer(ticket, label);
  log_event(Event::Kind::label_received, last_ticket_record_id_, label);
  return LabelOutcome::added;
}

// Without a learner only the event is stored. It is applied to the accounts when the state is next opened.
void State::Impl::close_query(Ticket ticket, Event::Kind kind) {
  const StoredRecord stored_record = get_issued_record(ticket);
  require_writable();
  if (stored_record.record.is_cancelled) return;
  if (stored_record.record.label)
    throw InputError(std::format("ticket {} is already closed", std::to_underlying(ticket)));
  if (learner && kind == Event::Kind::query_cancelled) learner->cancel(ticket);
  if (learner && kind == Event::Kind::query_withdrawn) learner->withdraw(ticket);
  log_event(kind, stored_record.id);
}

LabelOutcome State::Impl::store_label(const StoredRecord& stored_record, const Label& label) {
  const Record& record = stored_record.record;
  require_writable();
  get_learner().validate_input(label);
  if (record.label && get_learner().resolve_label(*record.label) == label) return LabelOutcome::duplicate;
  if (record.label) {
    log_event(Event::Kind::label_corrected, stored_record.id, label);
    has_corrections = true;
    return LabelOutcome::corrected;
  }
  if (record.is_cancelled) {
    get_learner().teach(record.item, label);
  } else {
    get_learner().answer(record.ticket.value_or(Ticket{}), label);
  }
  log_event(record.is_cancelled ? Event::Kind::example_added : Event::Kind::label_received, stored_record.id, label);
  return LabelOutcome::added;
}

void State::Impl::retrain_model() {
  const LearnerComponents new_components = make_parts(schema, problem, task.settings);
  LearnerRecovery(get_learner())
      .retrain_model(*new_components.model, read_training_history(journal, reservoir, Journal::latest_event));
}

void State::Impl::apply_corrections() {
  if (!has_corrections) return;
  retrain_model();
  log_event(Event::Kind::model_retrained);
  has_corrections = false;
  needs_checkpoint = true;
}

}  // namespace askwhen
