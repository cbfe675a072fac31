#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "askwhen/learner.h"
#include "askwhen/task.h"

namespace askwhen {

/// An item that a state stores, because it was either queried or supplied to State::teach.
struct Record {
  std::optional<Ticket> ticket;   ///< The query's ticket. Empty for an item supplied to State::teach.
  std::string key;                ///< The caller's identifier for the item's row, or empty.
  Item item;                      ///< The item's features, id and context.
  std::uint64_t item_number = 0;  ///< The item's 1-based position in the stream, or 0 for an item outside the stream.
  double query_probability = 1;   ///< The probability with which the item was sampled for a query.
  std::int64_t query_time = 0;    ///< For a pending query, the Unix time in seconds at which it was issued.
  std::optional<Label> label;     ///< The most recent label, if any.
  bool is_cancelled = false;      ///< Whether the query was cancelled or withdrawn.

  /// Returns true if the query is neither answered nor cancelled.
  bool is_pending() const { return !label && !is_cancelled; }
};

/// The result of supplying a label to a state.
enum class LabelOutcome : std::uint8_t {
  added,      ///< The label is the first one for its record.
  duplicate,  ///< The label equals the stored label, so nothing changed.
  corrected,  ///< The label replaced a different stored label.
};

/// The new name of each class to rename. Classes with the same resulting name are merged.
using ClassRenames = std::map<std::string, std::string>;

/// A learner and all of its labels, stored in one SQLite file.
///
/// The file (format 2) contains a checkpoint of the learner and a journal of events. Opening the file loads the
/// checkpoint and replays the later events. The data is stored in three tiers:
///
/// - Facts: the task, schema, records, classes, counters, seed, pending queries and a reservoir sample of the items.
///   They are SQL columns, which change only through a format migration.
/// - Accounts: the goal, the loss estimator, and each model or rule in StorageTier::account. They depend on unqueried
///   items and cannot be recomputed, so each has a layout version and loads its earlier versions.
/// - Cache: each model or rule in StorageTier::cache. If the cache is missing, is corrupt or has another layout
///   version, it is rebuilt from the facts. Predictions may then differ, but no label, ticket or count is lost.
///
/// Changes become durable at `commit`, so call it before sending a ticket or acknowledging a label. Each observed item
/// is appended, without a sync, to an item log beside the file, so a killed process loses none. A power loss may lose
/// the most recent unqueried items, which a loss limit then counts at the maximum loss.
///
/// A call that throws InputError modifies nothing. After any other exception, reopen the state. A state is not
/// thread-safe, except that the const methods of its learner may be called concurrently.
class State {
 public:
  /// The mode in which a state file is opened.
  enum class Access : std::uint8_t {
    read,   ///< Read-only access, which may be concurrent with a writer.
    write,  ///< Exclusive write access. Opening fails while another writer has the file open.
    copy,   ///< A writable temporary copy of the file's contents. The file is not modified.
    /// Write access inside `run_update` only, so that many processes can share the learner.
    shared,
  };

  /// Returns the stream's item with the 1-based `item_number`, or null if that item is unavailable. The state requests
  /// items in increasing order.
  using ItemProvider = std::function<const Item*(const State& state, std::uint64_t item_number)>;

  /// The options for opening a state file.
  struct Opening {
    Access access = Access::read;  ///< The access mode.
    /// Supplies the items after a crash, so that the learner is restored to its last journaled step. The caller then
    /// observes the later items again.
    ItemProvider source{};
    /// Replaces the task's problem. Required for a problem that a task cannot describe, such as a callback.
    ProblemPointer problem{};
    /// If false, no model, rule or problem is created, so the state opens even if they are not registered. Only the
    /// records, the notes, the schema, `cancel`, `expire_tickets`, `commit` and `close` are then available.
    bool loads_learner = true;
  };

  /// Opens the state at `path`. Throws InputError, without modifying the file, if the file is corrupt, has a newer
  /// format, or is locked by another writer when write access is requested.
  State(const std::filesystem::path& path, const Opening& opening);
  /// Creates a temporary state with an untrained learner. Call `save` to write it to a file.
  State(Task task, const Schema& schema, ProblemPointer problem);
  /// Transfers the open file and the learner. A state is not copyable.
  State(State&&) noexcept;
  /// Discards this state's uncommitted changes, and acquires the argument's file and learner.
  State& operator=(State&&) noexcept;
  /// Discards uncommitted changes.
  ~State();

  /// Throws InputError if `path` exists or cannot be created. Call it before a long computation that ends with
  /// `save`.
  static void check_output_path(const std::filesystem::path& path);

  /// Returns the learner. Modify it through the methods of the state, so that each change is journaled.
  const Learner& get_learner() const;
  /// Returns the task, with the default settings applied.
  const Task& get_task() const;
  /// Returns the schema, which only `extend_schema` changes.
  const Schema& get_schema() const;
  /// Returns a random identifier that distinguishes this state's tickets from those of other states. A writer
  /// generates the identifier on its first call; until then, a reader returns 0.
  std::uint64_t get_state_id();

  /// Applies the changes that other writers have made, which may invalidate references to the learner and the task. It
  /// takes no writer's lock, and has an effect only with read or shared access.
  void refresh();
  /// Calls `update`, and then writes its items to the item log together. With shared access, it first waits for other
  /// updates and applies their changes, and finally commits; an exception from `update` then discards its changes.
  /// Throws InputError if another process has exclusive write access.
  void run_update(const std::function<void()>& update);
  /// Declares that this object alone will close the pending `ticket`, and that the local decision is not served for it.
  /// If the process exits first, another writer withdraws the ticket. It has an effect only with shared access.
  void lease_ticket(Ticket ticket);
  /// Stops a temporary state from overflowing to a temporary file, which a forked child would share with its parent.
  void keep_in_memory();

  /// Calls Learner::observe. If a query is issued, stores its record under `key`.
  const Step& observe(const Item& item, std::string_view key = {});
  /// Calls Learner::ask, and stores the query's record under `key`.
  Ticket ask(const Item& item, std::string_view key = {});
  /// Stores the label for any issued ticket, including a cancelled one. A label that differs from the stored label is
  /// a correction: the old label remains in the journal, and the model is retrained at the next `commit` or
  /// `finalize_fit`.
  LabelOutcome answer(Ticket ticket, const Label& label);
  /// Stores and learns a label that was not requested. If a record with `key` exists, the label applies to that record.
  LabelOutcome teach(const Item& item, const Label& label, std::string_view key = {});
  /// Closes `ticket` without a label. Throws InputError if the ticket was never issued or is already answered.
  void cancel(Ticket ticket);
  /// Like `cancel`, but calls Learner::withdraw, because no answer was served for the ticket's item.
  void withdraw(Ticket ticket);
  /// Returns the pending tickets, oldest first.
  std::vector<Ticket> list_pending_tickets() const;
  /// Cancels the pending tickets issued before `cutoff_time`, a Unix time in seconds, and returns their count.
  std::size_t expire_tickets(std::int64_t cutoff_time);
  /// Calls Learner::run_with_deferred_fit and then saves a checkpoint, because replaying the journal would fit the
  /// labels one at a time.
  void run_with_deferred_fit(const std::function<void()>& callback);
  /// Retrains the model if a label was corrected, and then calls Learner::finalize_fit.
  void finalize_fit();

  /// Applies the goal, rule and model options that are set in `changes`, renames classes, and commits. Every label,
  /// ticket and count is preserved. docs/state.md lists which stored options remain, and when a guarantee restarts.
  void configure(const Task& changes, const ClassRenames& class_renames = {});

  /// Replaces the schema with one that has the same roles and may have new features, and commits. A feature may become
  /// a category or text, and one without stored values may get any type or be removed. The stored items are converted,
  /// and the model is rebuilt. Throws InputError if `ask` has issued a ticket, which covers its features.
  void extend_schema(const Schema& schema);

  /// Returns the record of `ticket`, or std::nullopt if the ticket was never issued.
  std::optional<Record> find_record(Ticket ticket) const;
  /// Returns the most recent record with `key`, or std::nullopt if there is none.
  std::optional<Record> find_record(std::string_view key) const;
  /// Calls `visit_record` for each record whose item has this `id`, newest first, until `visit_record` returns false.
  /// `visit_record` must not call the state.
  void visit_records_with_id(std::string_view id, const std::function<bool(const Record&)>& visit_record) const;
  /// Calls `visit_record` for each record, oldest first.
  void for_each_record(const std::function<void(const Record&)>& visit_record) const;
  /// Calls `visit_label` for each label that a correction replaced, oldest first.
  void for_each_replaced_label(const std::function<void(const Record&, const Label& old_label)>& visit_label) const;

  /// Returns the text that `set_note` stored under `name`, or std::nullopt if there is none.
  std::optional<std::string> get_note(std::string_view name) const;
  /// Stores caller-defined `text`, such as an offset in an input file, under `name`. The note is committed in the same
  /// transaction as the other changes.
  void set_note(std::string_view name, std::string_view text);

  /// Makes every change durable. Returns immediately if there are no changes.
  void commit();
  /// Replaces the stored checkpoint with the current learner, and commits.
  void save_checkpoint();
  /// Calls `save_checkpoint` if `is_checkpoint_due`. The test is fast enough to run for every item.
  void save_checkpoint_if_due();
  /// Returns true if enough time has elapsed that checkpoints remain a small fraction of the running time.
  bool is_checkpoint_due() const;
  /// Saves a checkpoint, so that the file is complete without its item log. With shared access, it leaves that to any
  /// other writer that is busy with the file. The state is read-only afterwards.
  void close();
  /// Atomically creates a copy of the state at `path`, with mode 0600. Throws InputError if `path` exists.
  void save(const std::filesystem::path& path);
  /// Returns a temporary state that computes the same decisions, without the records, the sampled items and the model's
  /// training examples. The result must not be trained, because a refit would start from no examples.
  State copy_for_prediction();

 private:
  class Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace askwhen
