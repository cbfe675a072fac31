#include "session/run/live_run.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "learner/decision_value.h"
#include "session/error_location.h"

namespace askwhen {
namespace {

/// Bounds the memory of the rows that are queued after an unanswered query. Reading pauses at this limit.
constexpr std::size_t max_buffered_rows = 100'000;
/// The poll timeout when only one of the input and the teacher can make progress. It bounds the latency of a stop
/// request.
constexpr std::chrono::milliseconds blocking_poll_timeout(50);
/// The reply timeout while a pipe may deliver the next item.
constexpr std::chrono::milliseconds interleaved_poll_timeout(2);
constexpr std::chrono::milliseconds zero_timeout(0);

}  // namespace

LiveRun::LiveRun(State& state, const std::filesystem::path& state_path, TeacherProcess& teacher,
                 const ItemSource& source, const RunOptions& options, RunCallbacks callbacks)
    : state_(state),
      learner_(state.get_learner()),
      watermark_(state_path),
      source_(source),
      options_(options),
      callbacks_(std::move(callbacks)),
      is_cascade_(state.get_task().settings.goal.cascade == true),
      cursor_(find_resume_cursor(state, source)),
      skipped_row_count_(options.outputs_all_rows ? 0 : cursor_.flushed_row_count),
      written_row_count_(skipped_row_count_),
      reader_(source, state),
      matcher_(state),
      dispatcher_(state, teacher, options.dispatch, [this] { commit_state(); }, callbacks_.on_notice) {
  if (cursor_.row_count > 0) {
    callbacks_.on_notice(std::format("Resuming {} after row {}.", source.path, cursor_.flushed_row_count));
  }
  // Tickets from `pick` have item number 0. They are labeled through annotation files, not by the teacher process.
  for (const auto& [ticket, query] : learner_.get_pending_queries()) {
    if (query.item_number != 0) dispatcher_.add_ticket(ticket);
  }
  write_checkpoint();
  watermark_.skip_issued_numbers(state);
}

void LiveRun::process_stream(const std::function<bool()>& is_stop_requested,
                             const std::function<bool()>& is_progress_due, const ProgressCallback& on_progress) {
  const bool is_pipe = source_.is_pipe();
  while (!is_stop_requested() && (!reader_.has_ended() || !dispatcher_.empty())) {
    const bool has_capacity =
        dispatcher_.size() < options_.dispatch.max_concurrent_queries && buffered_rows_.size() < max_buffered_rows;
    const bool has_new_row = has_capacity && process_row(dispatcher_.empty() ? blocking_poll_timeout : zero_timeout);
    if (!dispatcher_.empty()) {
      const auto idle_timeout = has_capacity ? interleaved_poll_timeout : blocking_poll_timeout;
      dispatcher_.poll_replies(has_new_row ? zero_timeout : idle_timeout);
    }
    write_completed_rows();
    if (is_pipe || !has_new_row) callbacks_.flush_output();
    if (state_.is_checkpoint_due() && learner_.get_item_count() != cursor_.snapshot_item_count) write_checkpoint();
    if (has_new_row && is_progress_due()) on_progress(row_number_, reader_.get_progress());
  }
  if (row_error_) std::rethrow_exception(row_error_);
}

void LiveRun::drain_replies() {
  dispatcher_.drain_replies();
  write_completed_rows();
}

void LiveRun::close_state() {
  store_snapshot_cursor();
  state_.close();
}

RunSummary LiveRun::get_summary() const {
  return {.row_count = row_number_ - std::min(row_number_, skipped_row_count_),
          .answer_count = dispatcher_.get_answer_count(),
          .failure_count = dispatcher_.get_failure_count(),
          .matched_row_count = matched_row_count_};
}

// An invalid row ends the stream. Its error is rethrown after the earlier queries are answered.
bool LiveRun::process_row(std::chrono::milliseconds timeout) {
  try {
    if (!reader_.read_item(item_, timeout)) return false;
    run_with_error_location([&] { return std::format("{}, row {}", source_.path, row_number_ + 1); },
                            [&] { learner_.validate_input(item_); });
  } catch (const InputError&) {
    row_error_ = std::current_exception();
    reader_.stop_reading();
    return false;
  }
  matcher_.add_row(item_);
  if (++row_number_ <= skipped_row_count_) return true;
  const std::optional<Record> record = matcher_.find_active_record(item_);
  if (row_number_ <= cursor_.row_count) {
    decide_without_observing(record, record && record->item_number != 0 && !matcher_.is_before_first_query());
    return true;
  }
  cursor_.add_row(item_);
  if (record) {
    ++matched_row_count_;
    decide_without_observing(record, false);
  } else {
    observe_item();
  }
  return true;
}

void LiveRun::observe_item() {
  const Step& step = state_.observe(item_, matcher_.get_record_key());
  buffered_rows_.push_back({.output = {row_number_, item_.id, step, step.ticket.has_value()},
                            .pending_ticket = is_cascade_ ? step.ticket : std::nullopt});
  if (!step.ticket) return;
  matcher_.add_ticket(*step.ticket);
  dispatcher_.add_ticket(*step.ticket);
  write_completed_rows();
  commit_state();
  watermark_.store_last_number(state_);
}

// Observing a row for a second time would bias the loss estimate downward.
void LiveRun::decide_without_observing(const std::optional<Record>& record, bool is_queried) {
  BufferedRow row{.output = {row_number_, item_.id, learner_.decide(item_), is_queried}};
  if (record && !item_.id.empty() && serves_stored_labels(learner_)) row.label = record->label;
  if (is_cascade_ && record) {
    row.label = record->label;
    if (record->is_pending()) row.pending_ticket = record->ticket;
    if (row.pending_ticket) dispatcher_.add_ticket(*row.pending_ticket);
  }
  buffered_rows_.push_back(std::move(row));
}

void LiveRun::write_completed_rows() {
  for (; !buffered_rows_.empty(); buffered_rows_.pop_front()) {
    auto& [output, label, pending_ticket] = buffered_rows_.front();
    if (pending_ticket) {
      if (learner_.get_pending_queries().contains(*pending_ticket)) return;
      label = state_.find_record(*pending_ticket).value_or(Record{}).label;
    }
    if (label) {
      output.decision.solution = solve_for_label(learner_, *label);
      const bool is_requested = pending_ticket || (is_cascade_ && output.is_queried);
      output.source = is_requested ? DecisionSource::teacher : DecisionSource::stored;
    }
    callbacks_.write_decision(output);
    written_row_count_ = output.row_number;
  }
}

void LiveRun::store_cursor() {
  callbacks_.flush_output();
  cursor_.flushed_row_count = std::max(cursor_.flushed_row_count, written_row_count_);
  write_resume_cursor(state_, cursor_);
}

void LiveRun::store_snapshot_cursor() {
  cursor_.snapshot_row_count = cursor_.row_count;
  cursor_.snapshot_item_count = learner_.get_item_count();
  store_cursor();
}

// Every commit includes the cursor, so recovery ends at the cursor's row.
void LiveRun::commit_state() {
  store_cursor();
  state_.commit();
}

void LiveRun::write_checkpoint() {
  store_snapshot_cursor();
  state_.save_checkpoint();
}

}  // namespace askwhen
