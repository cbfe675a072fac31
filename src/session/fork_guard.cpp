#include "session/fork_guard.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <set>
#include <thread>

namespace askwhen {
namespace {

/// The wait must be bounded, because the mutex's owner may be a Python solver that needs the forking thread's GIL.
constexpr std::chrono::seconds fork_wait_timeout(2);
constexpr std::chrono::milliseconds fork_wait_interval(1);

struct ForkGuardRegistry {
  std::mutex mutex;
  std::set<ForkGuard*> guards;
};

// The registry is never destroyed, because a session with static storage duration may outlive it.
ForkGuardRegistry& get_fork_guard_registry() {
  static auto* const registry = new ForkGuardRegistry;
  return *registry;
}

}  // namespace

ForkGuard::ForkGuard(std::mutex& mutex) : mutex_(mutex) {
  [[maybe_unused]] static const int handler_status = ::pthread_atfork(prepare_fork, resume_parent, resume_child);
  ForkGuardRegistry& registry = get_fork_guard_registry();
  const std::scoped_lock lock(registry.mutex);
  registry.guards.insert(this);
}

ForkGuard::~ForkGuard() {
  ForkGuardRegistry& registry = get_fork_guard_registry();
  const std::scoped_lock lock(registry.mutex);
  registry.guards.erase(this);
}

void ForkGuard::prepare_fork() {
  ForkGuardRegistry& registry = get_fork_guard_registry();
  registry.mutex.lock();
  const auto deadline = std::chrono::steady_clock::now() + fork_wait_timeout;
  for (ForkGuard* guard : registry.guards) {
    while (!(guard->is_locked_for_fork_ = guard->mutex_.try_lock()) && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(fork_wait_interval);
  }
}

void ForkGuard::resume_parent() {
  ForkGuardRegistry& registry = get_fork_guard_registry();
  for (ForkGuard* guard : registry.guards) {
    if (guard->is_locked_for_fork_) guard->mutex_.unlock();
  }
  registry.mutex.unlock();
}

void ForkGuard::resume_child() {
  for (ForkGuard* guard : get_fork_guard_registry().guards) {
    // The thread that owns the mutex does not exist in the child.
    if (!guard->is_locked_for_fork_) std::construct_at(&guard->mutex_);
    guard->inheritance_ =
        std::max(guard->inheritance_, guard->is_locked_for_fork_ ? Inheritance::consistent : Inheritance::inconsistent);
  }
  resume_parent();
}

}  // namespace askwhen
