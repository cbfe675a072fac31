#include "problem/solve_timer.h"

#include <limits>
#include <utility>

#include "askwhen/problem.h"
#include "base/format.h"
#include "base/interrupt.h"

namespace askwhen {
namespace {

thread_local SolveTimer* active_solve_timer = nullptr;

}  // namespace

SolveTimer::SolveTimer(std::string_view problem_name, double time_limit)
    : problem_name_(problem_name), time_limit_(time_limit), outer_timer_(std::exchange(active_solve_timer, this)) {}

SolveTimer::~SolveTimer() { active_solve_timer = outer_timer_; }

double SolveTimer::check_deadline() {
  poll_interrupt();
  SolveTimer* timer = active_solve_timer;
  if (timer == nullptr) return std::numeric_limits<double>::infinity();
  const auto now = std::chrono::steady_clock::now();
  if (!timer->start_time_) timer->start_time_ = now;
  const double remaining_seconds =
      timer->time_limit_ - std::chrono::duration<double>(now - *timer->start_time_).count();
  if (remaining_seconds > 0) return remaining_seconds;
  throw TimeLimitError(
      std::format("{}: no optimal solution was found within the time limit of {} s; increase problem.time_limit, or "
                  "simplify the problem",
                  timer->problem_name_, format_number(timer->time_limit_)));
}

}  // namespace askwhen
