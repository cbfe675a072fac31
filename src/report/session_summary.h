#pragma once

#include <string>
#include <string_view>

#include "session/annotation_file.h"
#include "session/cancellation.h"
#include "session/replay.h"
#include "session/run/live_run.h"

// The summaries that `replay`, `teach`, `cancel` and `run` print. Each result ends with a line break.
namespace askwhen {

/// `settings` must have its defaults applied.
std::string format_replay_text(const ScoredReplay& replay, const Settings& settings);
std::string format_replay_json(const ScoredReplay& replay, const Settings& settings);

std::string format_import_text(const LabelImportSummary& summary, const Status& status);
std::string format_import_json(const LabelImportSummary& summary, const Status& status);

std::string format_cancellation_text(const CancellationSummary& summary);
std::string format_cancellation_json(const CancellationSummary& summary, const Status& status);

std::string format_run_text(const RunSummary& summary, const State& state, std::string_view state_name);

}  // namespace askwhen
