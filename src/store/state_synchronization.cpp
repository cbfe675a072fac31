// Brings a state's learner up to date with its files: on opening, after a crash, and after another process's update.
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <span>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "config/task_json.h"
#include "store/state_impl.h"
#include "store/stored_problem.h"

namespace askwhen {
namespace {

/// Another process may extend the schema. Any other difference means that the file was replaced, and that the caller's
/// items would be misread.
void check_schema_extension(const Schema& old_schema, const Schema& new_schema, const std::string& state_name) {
  // A column that had only empty cells may have been replaced by the elements of a vector.
  std::vector<Column> retained_features = old_schema.features;
  if (new_schema != old_schema) {
    std::erase_if(retained_features, [&](const Column& column) {
      return std::ranges::contains(new_schema.features, column.name + "[0]", &Column::name);
    });
  }
  if (new_schema.labels != old_schema.labels ||
      !std::ranges::starts_with(new_schema.features, retained_features, {}, &Column::name, &Column::name)) {
    throw InputError(std::format("{} was replaced by a state with other columns; open it again", state_name));
  }
}

}  // namespace

State::Impl::FileVersion State::Impl::read_file_status(const std::filesystem::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return {};
  const std::chrono::nanoseconds time =
      std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
  return {.inode = status.st_ino, .change_counter = time.count()};
}

State::Impl::FileVersion State::Impl::read_file_version() {
  FileVersion version = read_file_status(path);
  // A removed file remains readable through the connection.
  if (version.inode == 0) return file_version;
  if (is_migrated_copy) return version;
  version.change_counter = database.read_change_counter();
  // A new log is announced by a commit, and from then on it only grows.
  if (struct stat status{}; log_reference.log_id != 0 && ::stat(log_path.c_str(), &status) == 0)
    version.log_size = static_cast<std::uint64_t>(status.st_size);
  return version;
}

// The transaction also keeps the item log from being truncated, which happens only after a checkpoint's commit.
State::Impl::StoredChanges State::Impl::read_changes() {
  const ReadTransaction transaction(database);
  StoredChanges changes;
  const std::int64_t stored_checksum = read_checkpoint_checksum(database);
  const auto stored_reference = ItemLogReference::parse_note(journal.read_note(streaming_note));
  const bool is_log_replaced = log_reference.log_id != 0 && log_reference.log_id != stored_reference.log_id;
  if (std::exchange(needs_reload, true) || !learner || stored_checksum != checkpoint_checksum || is_log_replaced ||
      journal.get_last_event_id() < last_event_id) {
    changes.is_checkpoint_stale = journal.read_note(Journal::stale_checkpoint_note) == "1";
    changes.checkpoint = read_checkpoint(database, journal);
    last_event_id = changes.is_checkpoint_stale ? 0 : changes.checkpoint->facts.last_event_id;
    log_offset = 0;
  }
  checkpoint_checksum = stored_checksum;
  log_reference = stored_reference;
  if (!is_migrated_copy) {
    const FileVersion version = read_file_version();
    file_version = {file_version.inode, version.change_counter, version.log_size};
  }
  changes.events = journal.read_events_after(last_event_id);
  if (log_reference.log_id != 0) changes.log = read_item_log(log_path, log_reference.log_id, log_offset);
  return changes;
}

bool State::Impl::load_checkpoint(const StoredChanges& changes) {
  const Checkpoint& checkpoint = changes.checkpoint.value();
  const CheckpointFacts& facts = checkpoint.facts;
  if (learner) check_schema_extension(schema, facts.schema, database.get_name());
  Task stored_task = parse_task_json(facts.task_json);
  problem =
      track_stored_labels(custom_problem ? custom_problem : make_stored_problem(stored_task, facts.schema), journal);
  task = std::move(stored_task);
  schema = facts.schema;
  reservoir.discard_buffered_items();
  buffered_log_records.clear();
  last_ticket_ = {};
  has_state_id_ = has_corrections = needs_checkpoint = false;
  next_checkpoint_time = Clock::now() + min_checkpoint_interval;
  if (changes.is_checkpoint_stale) {
    learner = Learner(schema, problem, task.settings);
    return true;
  }
  LoadedLearner result = load_learner(checkpoint, problem, task.settings,
                                      [&] { return read_training_history(journal, reservoir, facts.last_event_id); });
  learner = std::move(result.learner);
  return result.is_rebuilt;
}

// The caller observes the items after the last event again, so their records are dropped if it has the same items.
bool State::Impl::try_replay_from_source(const StoredChanges& changes, const ItemLookup& find_item) {
  const auto find_and_sample_item = [&](std::uint64_t item_number) {
    const Item* item = find_item(item_number);
    if (item != nullptr) reservoir.offer_item(item_number, *item);
    return item;
  };
  if (!replay_with_items(get_learner(), journal, changes.events, find_and_sample_item)) return false;
  std::uint64_t item_count = get_learner().get_item_count();
  for (const LoggedItem& logged_item : changes.log.items) {
    if (logged_item.item_number <= item_count) continue;
    const Item* item = find_item(++item_count);
    if (item == nullptr || !has_equal_features(*item, logged_item.item)) return false;
  }
  if (!changes.log.is_complete && find_item(item_count + 1) == nullptr) return false;
  last_event_id += std::ssize(changes.events);
  return true;
}

bool State::Impl::replay_changes(StoredChanges& changes) {
  Learner& stream_learner = get_learner();
  std::vector<LoggedItem>& items = changes.log.items;
  const std::span<const Event> events = changes.events;
  const std::int64_t committed_event_id = last_event_id + std::ssize(events);
  const std::size_t logged_item_count = items.size();
  // An uncommitted query was never handed out. At the end of the log it is dropped, unless it is an audit of a loss
  // limit: dropping only the draws that query would bias the confidence sequence.
  const auto can_drop = [&](const LoggedItem& item) {
    return item.outcome.is_queried && item.last_event_id >= committed_event_id &&
           (item.outcome.probability >= 1 || !task.settings.goal.max_loss);
  };
  while (!items.empty() && can_drop(items.back())) items.pop_back();

  const LogReplay replay = replay_item_log(stream_learner, journal, items, events, last_event_id, is_writable);
  log_offset = changes.log.start_offset;
  for (const LoggedItem& item : std::span(items).first(replay.item_count)) {
    reservoir.offer_item(item.item_number, item.item);
    log_offset = item.end_offset;
  }
  const std::uint64_t replayed_item_count = stream_learner.get_item_count();
  const std::uint64_t unlogged_query_count =
      replay_journal_only(stream_learner, journal, events.subspan(replay.event_count));
  last_event_id = committed_event_id;
  has_unapplied_records = replay.item_count < logged_item_count || changes.log.has_partial_record;
  const bool has_correction = contains_correction(events);
  if (has_correction) retrain_model();

  const bool has_lost_items = !changes.log.is_complete || changes.is_checkpoint_stale || unlogged_query_count > 0 ||
                              (is_writable && replay.item_count < items.size());
  if (has_lost_items) {
    LearnerRecovery recovery(stream_learner);
    std::optional<std::uint64_t> max_lost_count =
        log_reference.reserved_item_count.transform([&](std::uint64_t reserved_count) {
          return reserved_count - std::min(reserved_count, replayed_item_count + unlogged_query_count);
        });
    if (changes.is_checkpoint_stale) {
      recovery.skip_to_item_count(changes.checkpoint.value().facts.learner.counters.item_count);
      max_lost_count.reset();
    }
    recovery.continue_after_lost_items(max_lost_count);
  }
  for (const Ticket ticket : replay.uncommitted_tickets) {
    log_query(ticket, {});
    if (task.settings.goal.break_even != true) close_query(ticket, Event::Kind::query_withdrawn);
  }
  return !has_lost_items && !has_correction;
}

// `needs_reload` is set from `read_changes` on, so that a learner that an exception left incomplete is not used.
void State::Impl::synchronize(const ItemLookup& find_item) try {
  const bool is_first_load = !learner;
  StoredChanges changes = read_changes();
  // A rebuilt model issues different queries, so the source cannot be replayed with it.
  const bool is_rebuilt = changes.checkpoint && load_checkpoint(changes);
  bool is_exact = find_item && !is_rebuilt && try_replay_from_source(changes, find_item);
  if (!is_exact) {
    if (find_item && !is_rebuilt) load_checkpoint(changes);
    is_exact = replay_changes(changes);
  }
  needs_reload = !is_exact && !is_writable;
  needs_checkpoint = needs_checkpoint || is_rebuilt;
  if (!is_writable) return;
  // A checkpoint on opening bounds the log even if every process is killed before a checkpoint is due.
  needs_checkpoint =
      needs_checkpoint || !is_exact || has_unapplied_records || (is_first_load && log_reference.log_id != 0);
  has_unapplied_records = false;
} catch (...) {
  file_version.change_counter = invalid_change_counter;
  throw;
}

void State::refresh() {
  Impl& impl = *impl_;
  if (impl.is_writable || !impl.learner || (impl.access != Access::read && impl.access != Access::shared)) return;
  const Impl::FileVersion version = impl.read_file_version();
  if (version == impl.file_version) return;
  if (version.inode == impl.file_version.inode && !impl.is_migrated_copy) {
    impl.synchronize();
    return;
  }
  State reopened_state(impl.path, {.access = impl.access, .problem = impl.custom_problem});
  check_schema_extension(impl.schema, reopened_state.get_schema(), impl.database.get_name());
  *this = std::move(reopened_state);
}

void State::run_update(const std::function<void()>& update) {
  if (impl_->access != Access::shared) {
    impl_->is_in_update = true;
    try {
      update();
    } catch (...) {
      impl_->is_in_update = false;
      throw;
    }
    impl_->is_in_update = false;
    impl_->publish_items();
    return;
  }

  if (impl_->sidecar->is_inherited()) impl_->require_writable();
  impl_->sidecar->lock_for_update();
  const bool is_stale = impl_->read_file_version() != impl_->file_version;
  if (is_stale) {
    // Replay includes model fits, so most of it runs without the lock, in parallel with that of other processes.
    impl_->sidecar->unlock_update();
    refresh();
    impl_->sidecar->lock_for_update();
  }
  Impl& impl = *impl_;
  const auto get_position = [&] { return std::pair(get_learner().get_item_count(), impl.last_event_id); };
  const auto unlock = [&] {
    impl.is_writable = impl.is_in_update = false;
    impl.sidecar->unlock_update();
  };
  impl.is_writable = impl.is_in_update = true;
  std::optional<std::pair<std::uint64_t, std::int64_t>> committed_position;
  try {
    if (impl.needs_reload || impl.has_unapplied_records || (is_stale && impl.read_file_version() != impl.file_version))
      impl.synchronize();
    if (is_stale || is_checkpoint_due()) impl.withdraw_abandoned_tickets();
    commit();
    committed_position = get_position();
    update();
    committed_position.reset();
    commit();
    impl.publish_items();
    save_checkpoint_if_due();
    std::erase_if(impl.own_leased_tickets, [&](Ticket ticket) {
      const bool is_closed = !get_learner().get_pending_queries().contains(ticket);
      if (is_closed) impl.sidecar->release_lease(ticket);
      return is_closed;
    });
  } catch (...) {
    impl.roll_back_transaction();
    if (committed_position != get_position()) {
      impl.needs_reload = true;
      impl.file_version.change_counter = Impl::invalid_change_counter;
    }
    unlock();
    throw;
  }
  unlock();
}

}  // namespace askwhen
