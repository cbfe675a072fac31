#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "askwhen/state.h"
#include "session/fork_guard.h"

namespace askwhen {

/// A server session could not store an update and rolled back to its last commit. The update can be retried.
class StorageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Whether an update must be on disk before `Session::update_state` returns.
enum class Durability : std::uint8_t { deferred, committed };

/// Serializes access to one State from many threads, commits its updates, and reopens its file after a failure.
class Session {
 public:
  enum class Mode : std::uint8_t {
    /// Shares the file with the embedded sessions of any process, and holds a lock only during an update. Commits
    /// immediately, writes a checkpoint when one is due, and propagates failures unchanged.
    embedded,
    /// Holds the writer lock from construction. Concurrent updates share a group commit, `run_maintenance` writes the
    /// checkpoints, and failures become StorageError.
    server,
  };

  struct Options {
    Mode mode = Mode::embedded;
    /// A problem that the task cannot describe, such as a callback.
    ProblemPointer problem{};
    /// Called with the cause of each rollback. Must not throw.
    std::function<void(const std::string& cause)> on_rollback{};
  };

  /// Wraps an in-memory state, which has no commits and therefore no rollback.
  explicit Session(State state);
  Session(const std::filesystem::path& file, Options options);

  /// The schema is immutable, so no lock is needed.
  const Schema& get_schema() const { return schema_; }
  bool has_file() const { return file_.has_value(); }

  /// Applies the changes of other writers, calls `read` under the mutex, and returns its result. `read` must not change
  /// the learner or the records.
  template <class Reader>
  auto read_state(const Reader& read) {
    const std::scoped_lock lock(mutex_);
    State& state = open_state(options_.mode == Mode::server);
    state.refresh();
    return read(state);
  }

  /// Calls `update` under the mutex, and waits for a commit if `update` returns `Durability::committed`.
  ///
  /// An InputError means that `update` changed nothing, so it only propagates. A PartialBatchError, any other
  /// exception and a failed commit roll back to the last commit, which also fails the updates that await a commit.
  void update_state(const std::function<Durability(State&)>& update);

  /// Cancels the tickets older than `ticket_lifetime`, and writes a checkpoint if one is due. An idle session writes
  /// nothing. A server calls this function periodically.
  void run_maintenance(std::optional<std::chrono::seconds> ticket_lifetime);

  /// Writes a final checkpoint and releases the writer lock. A later call reopens the file.
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  /// The outcome of one group commit, shared by the updates that wait for it.
  struct CommitGroup {
    bool is_finished = false;
    std::optional<std::string> error_message;
  };

  State load_state(bool for_writing) const;
  State& open_state(bool for_writing);
  /// In a forked child, drops the parent's connection, so that the file is opened again.
  void discard_inherited_state();
  void await_group_commit(std::unique_lock<std::mutex>& lock);
  void finish_commit_group(std::optional<std::string> error_message);
  void roll_back(const char* cause);

  std::optional<std::filesystem::path> file_;
  Options options_;
  bool is_writer_ = false;
  std::optional<State> state_;  ///< Empty after a rollback or `close`.
  Schema schema_;

  std::mutex mutex_;
  ForkGuard fork_guard_{mutex_};
  std::condition_variable commit_finished_;
  std::shared_ptr<CommitGroup> commit_group_;
  std::uint64_t update_count_ = 0;
  Clock::time_point next_commit_time_;
  Clock::time_point next_reopen_time_;
  std::string last_error_message_;

  /// The item count and the pending count at the last `run_maintenance`.
  std::pair<std::uint64_t, std::size_t> last_counts_;
  Clock::time_point last_activity_time_;
};

}  // namespace askwhen
