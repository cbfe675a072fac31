#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <utility>

namespace askwhen {

/// Aggregates the progress of equally weighted concurrent jobs, and serializes the calls to a progress callback.
class SharedProgress {
 public:
  /// `report_progress` receives the completed fraction of all jobs, and may be empty.
  SharedProgress(std::function<void(double)> report_progress, std::size_t job_count)
      : report_progress_(std::move(report_progress)), job_count_(static_cast<double>(job_count)) {}

  /// Adds `increment`, a fraction of one job, to the completed work.
  void add_progress(double increment) {
    if (!report_progress_) return;
    const std::scoped_lock lock(mutex_);
    completed_job_count_ += increment;
    report_progress_(std::min(completed_job_count_ / job_count_, 1.0));
  }

  /// Returns a callback that one job calls with its cumulative completed fraction.
  std::function<void(double)> make_job_callback() {
    return [this, previous_fraction = 0.0](double fraction) mutable {
      add_progress(fraction - std::exchange(previous_fraction, fraction));
    };
  }

 private:
  std::function<void(double)> report_progress_;
  double job_count_;
  double completed_job_count_ = 0;
  std::mutex mutex_;
};

}  // namespace askwhen
