#include "askwhen/state.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/staged_file.h"
#include "config/settings_update.h"
#include "config/task_json.h"
#include "problem/cost_sign_tracker.h"
#include "store/reconfiguration.h"
#include "store/rollback_journal.h"
#include "store/state_impl.h"
#include "store/stored_problem.h"

namespace askwhen {

State::State(const std::filesystem::path& path, const Opening& opening) : impl_(std::make_unique<Impl>(path, opening)) {
  Impl& impl = *impl_;
  if (!opening.loads_learner) {
    const ReadTransaction transaction(impl.database);
    CheckpointFacts facts = read_checkpoint_facts(impl.database);
    impl.task = parse_task_without_methods(facts.task_json);
    impl.schema = std::move(facts.schema);
    impl.checkpoint_checksum = read_checkpoint_checksum(impl.database);
    impl.last_event_id = impl.journal.get_last_event_id();
  } else if (opening.source) {
    impl.synchronize([&](std::uint64_t item_number) { return opening.source(*this, item_number); });
  } else {
    impl.synchronize();
  }
  if (impl.sidecar && impl.learner) impl.withdraw_abandoned_tickets();
  commit();
  if (impl.access != Access::shared) return;
  impl.is_writable = false;
  impl.sidecar->unlock_update();
}

State::State(Task task, const Schema& schema, ProblemPointer problem) : impl_(std::make_unique<Impl>()) {
  task.settings = apply_defaults(task.settings);
  problem = CostSignTracker::wrap_problem(std::move(problem));
  impl_->learner.emplace(schema, problem, task.settings);
  impl_->task = std::move(task);
  impl_->schema = schema;
  impl_->problem = std::move(problem);
}

State::State(State&&) noexcept = default;
State& State::operator=(State&&) noexcept = default;
State::~State() = default;

void State::check_output_path(const std::filesystem::path& path) {
  if (std::filesystem::exists(std::filesystem::symlink_status(path))) {
    throw InputError(
        std::format("{} exists, and a state is never replaced; choose another name or remove it", path.string()));
  }
  reject_leftover_journal(path);
  const StagedFile write_test(path);
}

const Learner& State::get_learner() const { return impl_->get_learner(); }
const Task& State::get_task() const { return impl_->task; }
const Schema& State::get_schema() const { return impl_->schema; }

std::uint64_t State::get_state_id() {
  if (impl_->is_writable) impl_->ensure_state_id();
  return std::stoull(get_note(Impl::state_id_note).value_or("0"));
}

void State::keep_in_memory() {
  commit();
  if (impl_->access == Access::copy) impl_->database.keep_in_memory();
}

const Step& State::observe(const Item& item, std::string_view key) {
  Impl& impl = *impl_;
  Learner& stream_learner = impl.get_learner();
  impl.require_writable();
  // The reservation precedes the item, so that its commit never separates a query from the caller's notes.
  if (!impl.is_in_update && impl.needs_reservation(stream_learner.get_item_count() + 1)) {
    impl.reserve_items();
    impl.commit_transaction();
  }
  const Step& step = stream_learner.observe(item);
  impl.reservoir.offer_item(stream_learner.get_item_count(), item);
  if (impl.sidecar) impl.buffer_last_item(item);
  if (step.ticket) impl.log_query(*step.ticket, key);
  if (!impl.is_in_update) impl.publish_items();
  return step;
}

Ticket State::ask(const Item& item, std::string_view key) {
  impl_->require_writable();
  const Ticket ticket = impl_->get_learner().ask(item);
  impl_->log_query(ticket, key);
  return ticket;
}

LabelOutcome State::answer(Ticket ticket, const Label& label) {
  return impl_->answer_query(ticket, get_learner().resolve_label(label));
}

LabelOutcome State::teach(const Item& item, const Label& label, std::string_view key) {
  const Label resolved_label = get_learner().resolve_label(label);
  if (const auto stored_record = impl_->journal.find_by_key(key))
    return impl_->store_label(*stored_record, resolved_label);
  impl_->require_writable();
  impl_->get_learner().teach(item, resolved_label);
  impl_->log_event(Event::Kind::example_added,
                   impl_->begin_write().add_record({{}, std::string(key), item, 0, 1, 0, {}}), resolved_label);
  return LabelOutcome::added;
}

void State::cancel(Ticket ticket) { impl_->close_query(ticket, Event::Kind::query_cancelled); }
void State::withdraw(Ticket ticket) { impl_->close_query(ticket, Event::Kind::query_withdrawn); }

std::vector<Ticket> State::list_pending_tickets() const {
  if (!impl_->learner) return impl_->begin_read().list_pending_tickets();
  return get_learner().get_pending_queries() | std::views::keys | std::ranges::to<std::vector>();
}

std::size_t State::expire_tickets(std::int64_t cutoff_time) {
  std::size_t expired_count = 0;
  for (const Ticket ticket : list_pending_tickets()) {
    if (impl_->get_issued_record(ticket).record.query_time >= cutoff_time) break;
    cancel(ticket);
    ++expired_count;
  }
  return expired_count;
}

void State::run_with_deferred_fit(const std::function<void()>& callback) {
  impl_->get_learner().run_with_deferred_fit(callback);
  save_checkpoint();
}

void State::finalize_fit() {
  impl_->apply_corrections();
  impl_->get_learner().finalize_fit();
  if (impl_->is_writable) impl_->log_event(Event::Kind::fit_finalized);
}

void State::configure(const Task& changes, const ClassRenames& class_renames) {
  Impl& impl = *impl_;
  impl.require_writable();
  Settings settings = apply_settings_update(impl.task, changes, impl.schema, impl.problem);
  if (changes.problem.time_limit && changes.problem.time_limit != impl.task.problem.time_limit) {
    ProblemSettings problem_settings = impl.task.problem;
    problem_settings.time_limit = changes.problem.time_limit;
    impl.problem = track_stored_labels(make_problem(problem_settings, impl.schema.labels), impl.journal);
    impl.task.problem = std::move(problem_settings);
  }
  if (!impl.task.settings.goal.max_loss) {
    Task new_task{.roles = {}, .problem = {}, .settings = settings, .has_explicit_seed = impl.task.has_explicit_seed};
    draw_seed_if_required(new_task);
    settings.seed = new_task.settings.seed;
  }
  commit();
  impl.get_learner() =
      reconfigure_learner(impl.get_learner(), impl.problem, impl.task.settings, settings, class_renames,
                          read_training_history(impl.journal, impl.reservoir, Journal::latest_event));
  impl.task.settings = std::move(settings);
  impl.begin_write().rename_classes(class_renames);
  save_checkpoint();
}

std::optional<Record> State::find_record(Ticket ticket) const {
  return impl_->begin_read().find_by_ticket(ticket).transform([](StoredRecord&& row) { return std::move(row.record); });
}

std::optional<Record> State::find_record(std::string_view key) const {
  return impl_->begin_read().find_by_key(key).transform([](StoredRecord&& row) { return std::move(row.record); });
}

void State::visit_records_with_id(std::string_view id, const std::function<bool(const Record&)>& visit_record) const {
  impl_->journal.visit_records_with_id(id, visit_record);
}

void State::for_each_record(const std::function<void(const Record&)>& visit_record) const {
  impl_->journal.for_each_record(visit_record);
}

void State::for_each_replaced_label(const std::function<void(const Record&, const Label&)>& visit_label) const {
  impl_->journal.for_each_replaced_label(visit_label);
}

std::optional<std::string> State::get_note(std::string_view name) const { return impl_->journal.read_note(name); }
void State::set_note(std::string_view name, std::string_view text) { impl_->begin_write().write_note(name, text); }

// Corrected labels are committed before the model is retrained, because retraining can be slow.
void State::commit() {
  Impl& impl = *impl_;
  if (impl.is_in_transaction && impl.has_corrections) impl.commit_transaction();
  impl.apply_corrections();
  if (impl.needs_checkpoint && impl.sidecar && impl.is_writable) save_checkpoint();
  if (impl.is_in_transaction) impl.commit_transaction();
}

// Without corrections there is one transaction, so that notes are never newer than the checkpoint they describe.
void State::save_checkpoint() {
  // Checkpoints take at most about 3% of the running time.
  constexpr int interval_to_duration_ratio = 30;
  Impl& impl = *impl_;
  if (impl.is_in_transaction && impl.has_corrections) impl.commit_transaction();
  impl.apply_corrections();
  const Impl::Clock::time_point start_time = Impl::Clock::now();
  impl.write_checkpoint_to(impl.database, impl.begin_write());
  impl.checkpoint_checksum = read_checkpoint_checksum(impl.database);
  impl.reservoir.discard_buffered_items();
  impl.buffered_log_records.clear();
  impl.log_reference = {};
  impl.log_offset = impl.file_version.log_size = 0;
  impl.needs_checkpoint = false;
  impl.commit_transaction();
  if (impl.sidecar) impl.sidecar->clear_contents();
  const Impl::Clock::time_point end_time = Impl::Clock::now();
  impl_->next_checkpoint_time =
      end_time + std::max<Impl::Clock::duration>(Impl::min_checkpoint_interval,
                                                 interval_to_duration_ratio * (end_time - start_time));
}

bool State::is_checkpoint_due() const { return Impl::Clock::now() >= impl_->next_checkpoint_time; }

void State::save_checkpoint_if_due() {
  if (is_checkpoint_due()) save_checkpoint();
}

void State::close() {
  if (impl_->access == Access::shared) {
    if (!impl_->sidecar->is_inherited() && impl_->sidecar->try_lock_for_update())
      run_update([&] { save_checkpoint(); });
    impl_->sidecar.reset();
    impl_->access = Access::read;
  } else if (impl_->learner) {
    save_checkpoint();
  } else {
    commit();
  }
  impl_->is_writable = false;
}

void State::save(const std::filesystem::path& path) {
  check_output_path(path);
  // Formatting a pending ticket requires the state's id, which a read-only connection cannot generate.
  if (!get_learner().get_pending_queries().empty()) get_state_id();
  StagedFile staged_file(path, StagedFile::Visibility::owner);
  const std::string staging_path = std::filesystem::absolute(staged_file.get_staging_path()).string();
  if (impl_->is_writable) {
    save_checkpoint();
    Statement(impl_->database, "VACUUM INTO ?").execute(staging_path);
  } else {
    // The copy has no item log, so it gets a checkpoint of the learner, which must reflect exactly the copied events.
    refresh();
    Database copy = [&] {
      const ReadTransaction transaction(impl_->database);
      impl_->synchronize();
      return impl_->database.make_private_copy();
    }();
    Journal copied_journal(copy);
    copy.execute("BEGIN");
    impl_->write_checkpoint_to(copy, copied_journal);
    copy.execute("COMMIT");
    Statement(copy, "VACUUM INTO ?").execute(staging_path);
  }
  staged_file.create_destination();
}

}  // namespace askwhen
