#pragma once

#include <string>
#include <string_view>

#include "askwhen/learner.h"
#include "base/json_writer.h"
#include "learner/decision_value.h"

// Text and JSON output of decisions and of a learner's status.
namespace askwhen {

/// Writes the members "id" (unless `id` is empty), "decision", "prediction" and, if the problem has them, "solution"
/// and "variables".
void write_decision_members(JsonWriter& json, const Learner& learner, std::string_view id, const Decision& decision);

/// Writes the members "items", "asked", "labels", "pending", "estimated_loss" and "expected_saving".
void write_status_members(JsonWriter& json, const Status& status);

/// Formats one line with the estimated loss and, if it is known, one line with the expected loss reduction.
std::string format_loss_estimate(const Status& status, const Problem& problem, bool is_cascade);

}  // namespace askwhen
