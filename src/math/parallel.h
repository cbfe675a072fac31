#pragma once

#include <cstddef>
#include <functional>

namespace askwhen {

/// Calls `run_task(i)` for each i in [0, `task_count`) on up to `max_threads` threads (0 selects one per core). If any
/// calls throw, the exception with the lowest i is rethrown, so an InputError does not depend on the thread count.
/// Any other exception interrupts the other threads, as does an interrupt of the calling thread.
void parallel_for(std::size_t task_count, unsigned max_threads, const std::function<void(std::size_t)>& run_task);

}  // namespace askwhen
