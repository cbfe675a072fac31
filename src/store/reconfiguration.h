#pragma once

#include "askwhen/state.h"
#include "learner/learner_recovery.h"

namespace askwhen {

/// Returns a learner that continues the stream of `learner` under `new_settings` and with its classes renamed.
/// Components that the change does not affect are copied, and the others are rebuilt from `history`, whose labels have
/// the old class names. `learner` is not modified. Throws InputError for an unknown class, or if the new model rejects
/// a stored item.
Learner reconfigure_learner(Learner& learner, const ProblemPointer& problem, const Settings& old_settings,
                            const Settings& new_settings, const ClassRenames& class_renames, TrainingHistory history);

/// Returns a learner that continues the stream of `learner` under `schema`, with a model that is rebuilt from
/// `history`. `convert_item` converts the items of `history` and of the pending queries to `schema`.
Learner rebuild_learner_with_schema(Learner& learner, const ProblemPointer& problem, const Settings& settings,
                                    const Schema& schema, const std::function<Item(const Item&)>& convert_item,
                                    TrainingHistory history);

}  // namespace askwhen
