#pragma once

#include <functional>

#include "askwhen/task.h"
#include "store/checkpoint.h"
#include "store/stored_reservoir.h"

// Converts between a learner and a checkpoint.
namespace askwhen {

/// Assigns each of the learner's components to the account tier or the cache tier, according to their layouts.
Checkpoint make_checkpoint(Learner& learner, const Task& task, std::int64_t last_event_id);

/// Returns the reservoir and the labels stored up to the event `max_event_id`. The result refers to `journal`.
TrainingHistory read_training_history(Journal& journal, const StoredReservoir& reservoir, std::int64_t max_event_id);

struct LoadedLearner {
  Learner learner;
  /// Whether the cache was unusable, so that the learner's predictions may differ from the saved learner's.
  bool is_rebuilt = false;
};

/// Loads the facts and the accounts. Loads the cache if it has the current layout, and otherwise rebuilds it from
/// `read_history`. Throws InputError if an account is missing or has a newer layout.
LoadedLearner load_learner(const Checkpoint& checkpoint, const ProblemPointer& problem, const Settings& settings,
                           const std::function<TrainingHistory()>& read_history);

}  // namespace askwhen
