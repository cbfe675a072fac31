#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string_view>

#include "askwhen/state.h"
#include "session/run/teacher_process.h"

namespace askwhen {

/// Timeout, retry and concurrency settings for the queries to a teacher process.
struct DispatchOptions {
  double timeout_seconds = 300;  ///< Zero disables the timeout.
  unsigned max_retries = 2;
  unsigned max_concurrent_queries = 1;
  /// Whether a query that exhausts its retries is cancelled. Otherwise the run stops.
  bool cancels_failed_queries = false;
};

/// Sends pending queries to a teacher process, retries failures with exponential backoff, and commits each reply.
class QueryDispatcher {
 public:
  using NoticeCallback = std::function<void(std::string_view message)>;

  QueryDispatcher(State& state, TeacherProcess& teacher, const DispatchOptions& options,
                  std::function<void()> commit_state, NoticeCallback on_notice)
      : state_(state),
        teacher_(teacher),
        options_(options),
        commit_state_(std::move(commit_state)),
        on_notice_(std::move(on_notice)) {}

  /// `ticket` must be pending, and must be committed before the next `poll_replies`.
  void add_ticket(Ticket ticket) { requests_.try_emplace(ticket); }
  std::size_t size() const { return requests_.size(); }
  bool empty() const { return requests_.empty(); }

  /// Sends the requests that are due, and waits up to `timeout` for one reply. Throws TeacherError.
  void poll_replies(std::chrono::milliseconds timeout);
  /// Closes the teacher's standard input, and stores the labels that arrive before the shutdown timeout.
  void drain_replies();

  std::uint64_t get_answer_count() const { return answer_count_; }
  std::uint64_t get_failure_count() const { return failure_count_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Request {
    bool is_sent = false;
    unsigned retry_count = 0;
    /// The time to send the request or, once `is_sent` is true, the time at which the request times out.
    Clock::time_point deadline;
  };

  void send_due_requests();
  void handle_reply(std::string_view line);
  void handle_failure(Ticket ticket, std::string_view reason);

  State& state_;
  TeacherProcess& teacher_;
  DispatchOptions options_;
  std::function<void()> commit_state_;
  NoticeCallback on_notice_;
  std::map<Ticket, Request> requests_;
  std::uint64_t answer_count_ = 0;
  std::uint64_t failure_count_ = 0;
  unsigned consecutive_failure_count_ = 0;
  bool is_draining_ = false;
};

}  // namespace askwhen
