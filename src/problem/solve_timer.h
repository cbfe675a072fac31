#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

namespace askwhen {

/// Limits the duration of one solve on the thread that creates the instance. The clock starts at the first
/// `check_deadline` call, so a solve that makes no such call does not read the clock.
class SolveTimer {
 public:
  /// `problem_name` must outlive the timer. `time_limit` is in seconds.
  SolveTimer(std::string_view problem_name, double time_limit);
  SolveTimer(const SolveTimer&) = delete;
  SolveTimer& operator=(const SolveTimer&) = delete;
  ~SolveTimer();

  /// Calls `poll_interrupt`, and throws TimeLimitError if the timer of this thread has expired. Returns the remaining
  /// seconds, which are infinite if the thread has no timer.
  static double check_deadline();

  /// Calls `check_deadline` on a fraction of the iterations of a loop whose iterations can be short.
  static void check_deadline_periodically(std::size_t iteration) {
    if (iteration % iterations_per_check == iterations_per_check - 1) check_deadline();
  }

 private:
  /// A small problem finishes in fewer iterations, so it does not pay for reading the clock.
  static constexpr std::size_t iterations_per_check = 32;

  std::string_view problem_name_;
  double time_limit_;
  std::optional<std::chrono::steady_clock::time_point> start_time_;
  SolveTimer* outer_timer_;
};

}  // namespace askwhen
