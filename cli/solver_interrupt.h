#pragma once

namespace askwhen::cli {

/// While an instance exists, a solve throws InterruptError once a stop has been requested for longer than a grace
/// period. At most one instance may exist at a time.
class SolverInterrupt {
 public:
  /// Any thread may call `is_stop_requested`.
  explicit SolverInterrupt(bool (*is_stop_requested)());
  SolverInterrupt(const SolverInterrupt&) = delete;
  SolverInterrupt& operator=(const SolverInterrupt&) = delete;
  ~SolverInterrupt();
};

}  // namespace askwhen::cli
