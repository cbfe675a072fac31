#pragma once

#include <cstdint>
#include <functional>

#include "math/parallel.h"
#include "study/reproduce.h"
#include "study/run.h"
#include "study/shared_progress.h"

namespace askwhen {

/// Calls `process_trial(trial_index, seed)` for each trial in parallel, and reports progress after each call.
inline void for_each_trial(const ReproduceOptions& options,
                           const std::function<void(std::size_t, std::uint64_t)>& process_trial) {
  SharedProgress progress(options.report_progress, options.trial_count);
  parallel_for(options.trial_count, options.thread_count, [&](std::size_t trial_index) {
    process_trial(trial_index, derive_trial_seed(options.seed, trial_index));
    progress.add_progress(1);
  });
}

}  // namespace askwhen
