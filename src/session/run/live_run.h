#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "askwhen/state.h"
#include "session/run/item_reader.h"
#include "session/run/query_dispatcher.h"
#include "session/run/resume_cursor.h"
#include "session/run/row_matcher.h"
#include "session/stored_labels.h"
#include "session/ticket_numbering.h"

namespace askwhen {

struct RunOptions {
  DispatchOptions dispatch;
  /// Whether a resumed run also outputs the rows that an earlier run has output.
  bool outputs_all_rows = false;
};

/// The decision that is served for one input row.
struct RowDecision {
  std::uint64_t row_number = 0;
  std::string id;
  Decision decision;
  bool is_queried = false;
  DecisionSource source = DecisionSource::model;  ///< The origin of `decision.solution`.
};

struct RunCallbacks {
  /// Receives the decisions in row order.
  std::function<void(const RowDecision&)> write_decision;
  /// Flushes the decisions written so far, or throws. A resumed run does not repeat flushed rows.
  std::function<void()> flush_output;
  /// Receives messages about resumption, retries and cancellations.
  QueryDispatcher::NoticeCallback on_notice;
};

struct RunSummary {
  std::uint64_t row_count = 0;  ///< Excludes the rows that an earlier run has output.
  std::uint64_t answer_count = 0;
  std::uint64_t failure_count = 0;
  std::uint64_t matched_row_count = 0;  ///< The rows that already had a label or a ticket.
};

/// Streams items through a state, queries a teacher process, and resumes after the last row of an earlier run.
class LiveRun {
 public:
  /// Receives the row count so far and, unless the input is a pipe, the fraction of the input that was read.
  using ProgressCallback = std::function<void(std::uint64_t row_count, std::optional<double> fraction)>;

  /// Finds the resume cursor and writes a checkpoint. `state` and `teacher` must outlive the run.
  LiveRun(State& state, const std::filesystem::path& state_path, TeacherProcess& teacher, const ItemSource& source,
          const RunOptions& options, RunCallbacks callbacks);
  LiveRun(const LiveRun&) = delete;
  LiveRun& operator=(const LiveRun&) = delete;

  /// Returns when every row is decided and every query is closed, or when `is_stop_requested` returns true. Calls
  /// `on_progress` after a row if `is_progress_due` returns true. Throws TeacherError, or InputError for an invalid
  /// row.
  void process_stream(const std::function<bool()>& is_stop_requested, const std::function<bool()>& is_progress_due,
                      const ProgressCallback& on_progress);
  /// Stores the teacher's remaining replies, and outputs the decisions that they complete.
  void drain_replies();
  /// Stores the cursor and closes the state.
  void close_state();
  RunSummary get_summary() const;

 private:
  /// In a cascade a queried row is served its label, so its output waits for the reply.
  struct BufferedRow {
    RowDecision output;
    std::optional<Label> label{};
    /// The ticket whose label is served. If the ticket is cancelled, the model's decision is served.
    std::optional<Ticket> pending_ticket{};
  };

  bool process_row(std::chrono::milliseconds timeout);
  void observe_item();
  void decide_without_observing(const std::optional<Record>& record, bool is_queried);
  void write_completed_rows();
  void store_cursor();
  void store_snapshot_cursor();
  void commit_state();
  void write_checkpoint();

  State& state_;
  const Learner& learner_;
  TicketWatermark watermark_;
  ItemSource source_;
  RunOptions options_;
  RunCallbacks callbacks_;
  bool is_cascade_;
  ResumeCursor cursor_;
  std::uint64_t skipped_row_count_;  ///< The rows that an earlier run has output.
  std::uint64_t written_row_count_;
  ItemReader reader_;
  RowMatcher matcher_;
  QueryDispatcher dispatcher_;
  std::deque<BufferedRow> buffered_rows_;
  Item item_;
  std::uint64_t row_number_ = 0;
  std::uint64_t matched_row_count_ = 0;
  std::exception_ptr row_error_;
};

}  // namespace askwhen
