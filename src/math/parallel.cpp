#include "math/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <semaphore>
#include <stop_token>
#include <thread>
#include <vector>

#include "askwhen/error.h"
#include "base/interrupt.h"

namespace askwhen {
namespace {

/// Bounds the latency of an interrupt while the calling thread waits for the other threads.
constexpr std::chrono::milliseconds worker_poll_interval(100);

}  // namespace

void parallel_for(std::size_t task_count, unsigned max_threads, const std::function<void(std::size_t)>& run_task) {
  if (max_threads == 0) max_threads = std::thread::hardware_concurrency();
  std::atomic<std::size_t> next_index = 0;
  std::mutex exception_mutex;
  std::size_t first_exception_index = task_count;
  std::exception_ptr first_exception;
  std::stop_source stop_source;
  const auto record_exception = [&](std::size_t task_index) {
    next_index = task_count;
    const std::scoped_lock lock(exception_mutex);
    if (task_index < first_exception_index && !stop_source.stop_requested()) {
      first_exception_index = task_index;
      first_exception = std::current_exception();
    }
  };
  const auto run_worker = [&] {
    for (std::size_t i = next_index++; i < task_count; i = next_index++) {
      try {
        run_task(i);
      } catch (const InputError&) {
        record_exception(i);
      } catch (...) {
        record_exception(i);
        stop_source.request_stop();
      }
    }
  };
  {
    std::counting_semaphore<> finished_workers(0);
    std::vector<std::jthread> worker_threads;
    const std::size_t thread_count = std::min<std::size_t>(max_threads, task_count);
    for (std::size_t i = 1; i < thread_count; ++i) {
      worker_threads.emplace_back([&] {
        const InterruptScope interrupt_scope(stop_source.get_token());
        run_worker();
        finished_workers.release();
      });
    }
    run_worker();
    try {
      for (std::size_t i = 1; i < thread_count; ++i) {
        while (!finished_workers.try_acquire_for(worker_poll_interval)) poll_interrupt();
      }
    } catch (...) {
      stop_source.request_stop();
      throw;
    }
  }
  if (first_exception) std::rethrow_exception(first_exception);
}

}  // namespace askwhen
