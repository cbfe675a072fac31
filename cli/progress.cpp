#include "progress.h"

#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "terminal_text.h"

namespace askwhen::cli {
namespace {

using namespace std::chrono_literals;

/// Commands that finish within this delay show no bar, which avoids flicker.
constexpr auto initial_display_delay = 300ms;
constexpr auto redraw_interval = 100ms;
constexpr std::size_t bar_width = 20;
constexpr const char* clear_line_sequence = "\r\033[K";

bool is_stderr_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace

ProgressBar::ProgressBar(std::string phase_name) : text_(std::move(phase_name)) {
  if (is_stderr_terminal()) timer_thread_ = std::thread(&ProgressBar::run_timer, this, !text_.empty());
}

ProgressBar::~ProgressBar() {
  if (!timer_thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  stop_requested_.notify_one();
  timer_thread_.join();
  if (is_visible_) std::fputs(clear_line_sequence, stderr);
}

bool ProgressBar::is_due_during_output() const {
  static const bool is_stdout_terminal = isatty(STDOUT_FILENO) != 0;
  return is_redraw_due() && !is_stdout_terminal;
}

void ProgressBar::run_timer(bool draws_automatically) {
  // The delay is measured from the first bar of the process, so later phases appear without a delay.
  static const auto first_display_time = start_time_ + initial_display_delay;
  std::unique_lock lock(mutex_);
  while (!stop_requested_.wait_for(lock, redraw_interval, [this] { return is_stopping_; })) {
    if (std::chrono::steady_clock::now() < first_display_time) continue;
    const bool was_already_due = is_redraw_due_.exchange(true);
    if (was_already_due && draws_automatically) draw_bar();
  }
}

void ProgressBar::draw_bar() {
  const auto elapsed_seconds = (std::chrono::steady_clock::now() - start_time_) / 1s;
  // Line wrapping is disabled while drawing, because a wrapped line cannot be overwritten.
  std::fputs(std::format("\r\033[?7l{}, {} s\033[K\033[?7h", text_, elapsed_seconds).c_str(), stderr);
  is_visible_ = true;
}

void ProgressBar::set_progress(std::optional<double> fraction, std::string_view message) {
  const double clamped_fraction = std::clamp(fraction.value_or(0), 0.0, 1.0);
  const std::string filled_part(static_cast<std::size_t>(clamped_fraction * bar_width), '#');
  const std::scoped_lock lock(mutex_);
  text_ = fraction ? std::format("[{:-<{}}] {:3.0f}% {}", filled_part, bar_width, 100 * clamped_fraction, message)
                   : message;
  if (is_redraw_due_.exchange(false)) draw_bar();
}

void print_notice(std::string_view line) {
  std::print(stderr, "{}{}\n", is_stderr_terminal() ? clear_line_sequence : "", sanitize_terminal_text(line));
}

}  // namespace askwhen::cli
