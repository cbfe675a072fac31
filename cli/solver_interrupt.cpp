#include "solver_interrupt.h"

#include <atomic>
#include <chrono>

#include "base/interrupt.h"

namespace askwhen::cli {
namespace {

/// An interrupt discards the changes since the last commit, so a short solve is allowed to finish.
constexpr std::chrono::milliseconds solver_grace_period(500);

std::atomic<bool (*)()> solver_stop_predicate = nullptr;

void throw_after_grace_period() {
  if (!solver_stop_predicate.load()()) return;
  static const auto deadline = std::chrono::steady_clock::now() + solver_grace_period;
  if (std::chrono::steady_clock::now() > deadline) throw InterruptError();
}

}  // namespace

SolverInterrupt::SolverInterrupt(bool (*is_stop_requested)()) {
  solver_stop_predicate = is_stop_requested;
  set_interrupt_handler(throw_after_grace_period);
}

SolverInterrupt::~SolverInterrupt() { set_interrupt_handler(nullptr); }

}  // namespace askwhen::cli
