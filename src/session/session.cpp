#include "session/session.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "session/atomic_batch.h"

namespace askwhen {
namespace {

/// A commit blocks all threads, so under load the next commit is delayed by this multiple of its duration.
constexpr int commit_delay_factor = 3;
/// Bounds the latency that the delay adds to a request.
constexpr std::chrono::milliseconds max_commit_delay(50);
/// If no update arrives within this timeout, a longer delay would not enlarge the commit group.
constexpr std::chrono::microseconds group_commit_idle_timeout(300);
/// Checkpoints stop this long after the last change. The value exceeds the minimum checkpoint interval of 5 s.
constexpr std::chrono::seconds checkpoint_idle_timeout(7);

}  // namespace

Session::Session(State state) : state_(std::move(state)), schema_(state_->get_learner().get_schema()) {
  state_->keep_in_memory();
}

Session::Session(const std::filesystem::path& file, Options options)
    : file_(file),
      options_(std::move(options)),
      is_writer_(options_.mode == Mode::server),
      state_(load_state(is_writer_)),
      schema_(state_->get_learner().get_schema()) {}

State Session::load_state(bool for_writing) const {
  const State::Access write_access = options_.mode == Mode::server ? State::Access::write : State::Access::shared;
  const State::Access access = for_writing ? write_access : State::Access::read;
  return State(file_.value(), {.access = access, .problem = options_.problem});
}

void Session::discard_inherited_state() {
  const ForkGuard::Inheritance inheritance = fork_guard_.consume_inheritance();
  if (inheritance == ForkGuard::Inheritance::none) return;
  // The destructor of an inconsistent state must not run.
  if (inheritance == ForkGuard::Inheritance::inconsistent) std::construct_at(&state_);
  if (file_) state_.reset();
  is_writer_ = false;
}

State& Session::open_state(bool for_writing) {
  discard_inherited_state();
  if (!state_ && !file_) throw InputError("the process was forked during a call of this learner, which has no file");
  if (state_ && (!file_ || is_writer_ || !for_writing)) return *state_;
  const Clock::time_point start_time = Clock::now();
  if (start_time < next_reopen_time_) throw StorageError(last_error_message_);
  try {
    state_ = load_state(for_writing);
  } catch (const std::exception& error) {
    if (options_.mode == Mode::embedded) throw;
    last_error_message_ = error.what();
    // While the disk remains full, this backoff limits reopening to half of the wall time.
    next_reopen_time_ = Clock::now() + (Clock::now() - start_time);
    throw StorageError(last_error_message_);
  }
  is_writer_ = for_writing;
  return *state_;
}

void Session::update_state(const std::function<Durability(State&)>& update) {
  std::unique_lock lock(mutex_);
  State& state = open_state(true);
  if (!file_) {
    update(state);
    return;
  }
  ++update_count_;
  try {
    Durability durability{};
    state.run_update([&] { durability = update(state); });
    if (durability == Durability::deferred || options_.mode == Mode::embedded) return;
  } catch (const PartialBatchError&) {
    roll_back("another request was rolled back");
    throw;
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    roll_back(error.what());
    if (options_.mode == Mode::embedded) throw;
    throw StorageError(last_error_message_);
  }
  await_group_commit(lock);
}

// The first thread to wait is the leader, which commits for every thread that joins its group.
void Session::await_group_commit(std::unique_lock<std::mutex>& lock) {
  const bool is_leader = !commit_group_;
  if (is_leader) commit_group_ = std::make_shared<CommitGroup>();
  const std::shared_ptr<CommitGroup> group = commit_group_;
  const auto is_finished = [&] { return group->is_finished; };
  if (!is_leader) commit_finished_.wait(lock, is_finished);
  for (std::uint64_t last_update_count = 0;
       !is_finished() && last_update_count != update_count_ && Clock::now() < next_commit_time_;) {
    last_update_count = update_count_;
    commit_finished_.wait_for(lock, group_commit_idle_timeout, is_finished);
  }
  if (!is_finished() && state_) {
    try {
      const Clock::time_point start_time = Clock::now();
      state_->commit();
      const Clock::time_point end_time = Clock::now();
      next_commit_time_ =
          end_time + std::min<Clock::duration>(commit_delay_factor * (end_time - start_time), max_commit_delay);
      finish_commit_group(std::nullopt);
    } catch (const std::exception& error) {
      roll_back(error.what());
    }
  }
  if (const auto& error_message = group->error_message) throw StorageError(*error_message);
}

void Session::finish_commit_group(std::optional<std::string> error_message) {
  if (!commit_group_) return;
  *commit_group_ = {true, std::move(error_message)};
  commit_group_.reset();
  commit_finished_.notify_all();
}

void Session::roll_back(const char* cause) {
  last_error_message_ = cause;
  state_.reset();
  is_writer_ = false;
  finish_commit_group(last_error_message_);
  if (options_.on_rollback) options_.on_rollback(last_error_message_);
}

void Session::run_maintenance(std::optional<std::chrono::seconds> ticket_lifetime) {
  update_state([&](State& state) {
    if (ticket_lifetime) state.expire_tickets(std::time(nullptr) - ticket_lifetime->count());
    const std::pair counts(state.get_learner().get_item_count(), state.get_learner().get_pending_queries().size());
    const Clock::time_point now = Clock::now();
    if (std::exchange(last_counts_, counts) != counts) last_activity_time_ = now;
    if (now - last_activity_time_ < checkpoint_idle_timeout) state.save_checkpoint_if_due();
    return Durability::committed;
  });
}

void Session::close() {
  const std::scoped_lock lock(mutex_);
  discard_inherited_state();
  if (!is_writer_ && options_.mode == Mode::embedded) return;
  // The state is moved out of `state_` first, so the writer lock is released even if the checkpoint fails.
  State state = state_ ? std::move(*state_) : load_state(true);
  state_.reset();
  is_writer_ = false;
  state.close();
  finish_commit_group(std::nullopt);
}

}  // namespace askwhen
