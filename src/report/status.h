#pragma once

#include <functional>
#include <string>

#include "askwhen/state.h"
#include "report/report.h"

// The status of a state as text, JSON or a report.
namespace askwhen {

/// Formats the counts, the estimated loss, the expected loss reduction and, for a cascade, the calls and the guarantee.
std::string format_status_text(const State& state);

/// Formats the status as one JSON object without a line break.
std::string format_status_json(const State& state);

/// Formats the counts, the problem, the model, the rule and the options of the goal.
std::string format_configuration_text(const State& state);

/// Builds the status report. The caller sets `Report::command`.
Report make_status_report(const State& state);

/// Adds the query distribution, the feature importances and the decision margins to `report`. This function reads every
/// record and can take seconds. `on_progress` receives the completed fraction.
void add_status_diagnostics(Report& report, const State& state, const std::function<void(double)>& on_progress = {});

}  // namespace askwhen
