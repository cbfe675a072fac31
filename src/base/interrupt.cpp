#include "base/interrupt.h"

#include <atomic>
#include <chrono>
#include <utility>

namespace askwhen {
namespace {

/// Python's handler acquires the GIL, which can take 5 ms, so this interval limits the overhead to 5%.
constexpr std::chrono::milliseconds interrupt_handler_interval(100);

std::atomic<InterruptHandler> interrupt_handler = nullptr;
thread_local const InterruptScope* innermost_interrupt_scope = nullptr;

}  // namespace

void set_interrupt_handler(InterruptHandler handler) { interrupt_handler = handler; }

void poll_interrupt() {
  for (const InterruptScope* scope = innermost_interrupt_scope; scope != nullptr; scope = scope->outer_scope_) {
    if (scope->stop_token_.stop_requested()) throw InterruptError();
  }
  thread_local std::chrono::steady_clock::time_point next_call_time;
  const InterruptHandler handler = interrupt_handler;
  const auto now = std::chrono::steady_clock::now();
  if (handler == nullptr || now < next_call_time) return;
  next_call_time = now + interrupt_handler_interval;
  handler();
}

InterruptScope::InterruptScope(std::stop_token stop_token)
    : stop_token_(std::move(stop_token)), outer_scope_(std::exchange(innermost_interrupt_scope, this)) {}

InterruptScope::~InterruptScope() { innermost_interrupt_scope = outer_scope_; }

}  // namespace askwhen
