#pragma once

#include <string_view>

#include "askwhen/task.h"
#include "store/journal.h"

namespace askwhen {

/// The note that replaces the labels with a negative cost in a state from State::copy_for_prediction.
inline constexpr std::string_view negative_label_note = "has_negative_label";

/// Creates the problem of a state. If its program is rejected, the error explains how to recover the labels.
ProblemPointer make_stored_problem(const Task& task, const Schema& schema);

/// Returns `problem`, or a CostSignTracker for it that has recorded the labels in `journal`.
ProblemPointer track_stored_labels(ProblemPointer problem, Journal& journal);

}  // namespace askwhen
