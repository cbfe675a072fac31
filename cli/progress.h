#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace askwhen::cli {

/// A progress bar on standard error, shown only on a terminal and only after a short delay. At most one may exist at a
/// time.
class ProgressBar {
 public:
  /// Creates a bar that only `set_progress` draws, so a child process can use the terminal while the caller waits.
  ProgressBar() : ProgressBar("") {}
  /// Creates a bar that shows `phase_name`, or the last message, with the elapsed time even if `set_progress` is never
  /// called.
  explicit ProgressBar(std::string phase_name);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Returns whether the next `set_progress` would redraw. The check is fast enough for every item.
  bool is_redraw_due() const { return is_redraw_due_.load(std::memory_order_relaxed); }
  /// Like `is_redraw_due`, but false if standard output is a terminal, where a bar would corrupt the printed rows.
  bool is_due_during_output() const;
  /// `fraction` is in [0, 1], or empty if the total is unknown.
  void set_progress(std::optional<double> fraction, std::string_view message);

 private:
  void run_timer(bool draws_automatically);
  void draw_bar();

  const std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
  std::atomic<bool> is_redraw_due_ = false;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  std::string text_;
  bool is_visible_ = false;
  bool is_stopping_ = false;
  std::thread timer_thread_;
};

/// Calls `function` while a bar shows `phase_name` and the elapsed time.
template <class Function>
auto run_with_progress(const char* phase_name, const Function& function) {
  const ProgressBar progress(phase_name);
  return function();
}

/// Erases any bar, and writes the sanitized `line` to standard error.
void print_notice(std::string_view line);

}  // namespace askwhen::cli
