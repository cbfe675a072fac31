#pragma once

#include <stdexcept>
#include <stop_token>

namespace askwhen {

/// Reports that a long computation was cancelled. The state that it was updating must be rolled back.
class InterruptError : public std::runtime_error {
 public:
  InterruptError() : std::runtime_error("the computation was interrupted") {}
};

/// A function that cancels the calling thread's computation by throwing. Any thread may call it.
using InterruptHandler = void (*)();

/// Sets the handler of the process, which may be null.
void set_interrupt_handler(InterruptHandler handler);

/// Throws InterruptError if a stop is requested for an InterruptScope of this thread, and then calls the handler,
/// unless this thread has called it recently. A long computation calls this function regularly.
void poll_interrupt();

/// While an instance exists, a stop request for `stop_token` interrupts the thread that created the instance.
class InterruptScope {
 public:
  explicit InterruptScope(std::stop_token stop_token);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend void poll_interrupt();

  std::stop_token stop_token_;
  const InterruptScope* outer_scope_;
};

}  // namespace askwhen
