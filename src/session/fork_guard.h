#pragma once

#include <cstdint>
#include <mutex>
#include <utility>

namespace askwhen {

/// Makes `fork` wait until a mutex is free, so that the child inherits consistent data and an unlocked mutex.
class ForkGuard {
 public:
  /// The condition of the data that the mutex protects.
  enum class Inheritance : std::uint8_t {
    none,          ///< The process has not been forked.
    consistent,    ///< The data is a consistent copy of the parent's.
    inconsistent,  ///< The wait timed out, so the data was copied while a thread of the parent was using it.
  };

  explicit ForkGuard(std::mutex& mutex);
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

  /// Returns the effect of any fork since the previous call. Call it with the mutex locked.
  Inheritance consume_inheritance() { return std::exchange(inheritance_, Inheritance::none); }

 private:
  static void prepare_fork();
  static void resume_parent();
  static void resume_child();

  std::mutex& mutex_;
  bool is_locked_for_fork_ = false;
  Inheritance inheritance_ = Inheritance::none;
};

}  // namespace askwhen
