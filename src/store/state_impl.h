#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "askwhen/state.h"
#include "store/item_log.h"
#include "store/journal.h"
#include "store/journal_replay.h"
#include "store/learner_storage.h"
#include "store/sidecar_file.h"
#include "store/stored_reservoir.h"

namespace askwhen {

/// The connection, the learner and the current transaction of a State.
class State::Impl {
 public:
  using Clock = std::chrono::steady_clock;

  /// The note with the ItemLogReference.
  static constexpr std::string_view streaming_note = "streaming";
  /// The note with the numbers of the leased tickets. It may also list tickets that are closed.
  static constexpr std::string_view leased_tickets_note = "leased_tickets";
  /// The note with the state's random id.
  static constexpr std::string_view state_id_note = "study";
  /// The minimum interval between automatic checkpoints, which determines the journal length to replay after a crash.
  static constexpr std::chrono::seconds min_checkpoint_interval{5};

  /// Opens a file, and migrates an older format. A writer migrates in a transaction that stays open, so that the file
  /// is unmodified unless loading succeeds. A reader migrates a private copy.
  Impl(const std::filesystem::path& file, const Opening& opening);
  /// Creates a state in a temporary database.
  Impl();
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl();

  /// Throws std::logic_error if the state was opened without its learner.
  Learner& get_learner();
  void require_writable() const;
  /// Starts a write transaction unless one is open, and returns the journal.
  Journal& begin_write();
  /// A query outside a transaction locks and unlocks the file, so a writer also reads inside its transaction.
  Journal& begin_read() { return is_writable ? begin_write() : journal; }
  /// Writes the buffered items to the item log, and then commits.
  void commit_transaction();
  /// Rolls back the database, but not the learner.
  void roll_back_transaction() noexcept;
  /// Writes the learner as the checkpoint of `destination`, which is the state's database or a copy of it.
  void write_checkpoint_to(Database& destination, Journal& destination_journal);

  // The item log, in state_logging.cpp.
  void buffer_last_item(const Item& item);
  /// Whether a commit must start an item log or extend its reservation before item `item_number` is served.
  bool needs_reservation(std::uint64_t item_number) const;
  /// Starts an item log if there is none, and extends its reservation if little remains. Needs a later commit.
  void reserve_items();
  /// Writes the buffered items, so that their decisions can be served.
  void publish_items();
  /// Withdraws the pending tickets whose leases have ended.
  void withdraw_abandoned_tickets();
  std::vector<Ticket> read_leased_tickets();

  // Loading and replay, in state_synchronization.cpp.
  /// Identifies the contents of the state's file and of its item log.
  struct FileVersion {
    std::uint64_t inode = 0;
    /// SQLite's change counter or, for a reader that uses a migrated copy, the file's modification time.
    std::int64_t change_counter = 0;
    std::uint64_t log_size = 0;
    bool operator==(const FileVersion&) const = default;
  };
  /// A change counter that differs from that of any file.
  static constexpr std::int64_t invalid_change_counter = -1;
  FileVersion read_file_version();
  /// Applies the changes in the files since the last call, and loads the checkpoint first if it is new. If the state is
  /// writable, no other writer is active, so this also recovers from a crash. `find_item` may be empty.
  void synchronize(const ItemLookup& find_item = {});

  void log_event(Event::Kind kind, std::int64_t record_id = 0, std::optional<Label> label = {});
  void log_query(Ticket ticket, std::string_view key);
  /// Generates and stores a random state id if none is stored.
  void ensure_state_id();

  /// Throws InputError if the ticket was never issued.
  StoredRecord get_issued_record(Ticket ticket);
  LabelOutcome answer_query(Ticket ticket, const Label& label);
  /// Closes `ticket` without a label. `kind` is `query_cancelled` or `query_withdrawn`.
  void close_query(Ticket ticket, Event::Kind kind);
  LabelOutcome store_label(const StoredRecord& stored_record, const Label& label);
  /// Retrains the model from the latest labels of the records.
  void retrain_model();
  /// Retrains the model if a label was corrected since the last call.
  void apply_corrections();

  std::filesystem::path path;
  Access access = Access::copy;
  /// The problem from Opening::problem.
  ProblemPointer custom_problem;
  std::filesystem::path log_path;
  /// Null without write or shared access. It outlives the connection, so that its lock covers any rollback.
  std::unique_ptr<SidecarFile> sidecar;
  /// The version that the learner reflects.
  FileVersion file_version;
  bool is_migrated_copy = false;
  /// With shared access, this is true only while the update lock is held.
  bool is_writable;
  bool is_in_transaction = false;
  Database database;
  Journal journal;
  StoredReservoir reservoir{database};
  Task task;
  Schema schema;
  ProblemPointer problem;
  std::optional<Learner> learner;

  std::int64_t checkpoint_checksum = 0;
  /// The id of the last event that the learner reflects, which may be uncommitted.
  std::int64_t last_event_id = 0;
  ItemLogReference log_reference;
  /// The offset after the last record that the learner reflects, or 0.
  std::uint64_t log_offset = 0;
  std::string buffered_log_records;
  bool is_in_update = false;
  /// Whether the learner was changed in a way that other processes cannot replay exactly.
  bool needs_checkpoint = false;
  /// Whether the log ends in records that were not applied, because their writer may still commit.
  bool has_unapplied_records = false;
  /// Whether the learner must be loaded again before any other change is applied to it.
  bool needs_reload = false;
  std::vector<Ticket> own_leased_tickets;
  bool has_corrections = false;
  Clock::time_point next_checkpoint_time = Clock::now() + min_checkpoint_interval;

 private:
  /// The unapplied contents of the files, read in one transaction.
  struct StoredChanges {
    /// Set if the learner must be loaded.
    std::optional<Checkpoint> checkpoint;
    bool is_checkpoint_stale = false;
    std::vector<Event> events;
    ItemLogContents log;
  };

  /// Returns the inode, and the modification time as the change counter. Both are 0 if the file is missing.
  static FileVersion read_file_status(const std::filesystem::path& file);
  Database open_database(const std::filesystem::path& file);
  void write_buffered_log_records();
  StoredChanges read_changes();
  /// Returns true if the cache was rebuilt.
  bool load_checkpoint(const StoredChanges& changes);
  bool try_replay_from_source(const StoredChanges& changes, const ItemLookup& find_item);
  /// Returns false if the result is an approximation that later changes cannot be applied to.
  bool replay_changes(StoredChanges& changes);

  Ticket last_ticket_{};
  std::int64_t last_ticket_record_id_ = 0;
  std::size_t uncommitted_event_count_ = 0;
  bool has_state_id_ = false;
  std::uint64_t reservation_size_ = 0;
  std::uint64_t last_reservation_item_count_ = 0;
  Clock::time_point last_reservation_time_;
};

}  // namespace askwhen
