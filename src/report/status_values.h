#pragma once

#include <optional>
#include <string>

#include "askwhen/state.h"
#include "learner/cascade.h"

// Values that both the status text and the status report derive from a state.
namespace askwhen {

/// Estimates the reduction in mean loss from `label_count` more labels, on the stream or otherwise on the last pool.
std::optional<double> forecast_loss_reduction(const State& state, const Status& status, double label_count);

/// Returns nothing unless `state` is a cascade that has observed at least one item.
std::optional<CascadeSummary> get_cascade_summary(const State& state);

/// Formats a sentence that names the problem, model and rule of `task`.
std::string describe_task_components(const Task& task);

}  // namespace askwhen
