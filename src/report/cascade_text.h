#pragma once

#include <optional>
#include <string>

#include "base/json_writer.h"
#include "learner/cascade.h"

namespace askwhen {

/// A bound that exceeds the loss limit by at most this fraction, which is rounding error, is within the limit.
inline constexpr double loss_limit_tolerance = 1e-9;

/// Explains that failed queries exceed the loss limit. Requires `summary.total.is_exceeded_by_failures`.
std::string format_exceeded_limit(const CascadeSummary& summary);

/// Formats the served loss, the guarantee, and tables of the largest groups.
std::string format_cascade_text(const CascadeSummary& summary);

/// Writes the members "calls", "served_loss", "bound", "promise_holds", "served_loss_is_exact", "served_loss_name",
/// "bound_name", "contexts" and "classes". The last two map each group's name to "items" and the first four members.
/// While failed queries exceed a loss limit, "exceeded_by_failed_calls" is their count.
void write_cascade_members(JsonWriter& json, const CascadeSummary& summary);

/// Extrapolates the total number of teacher calls from the recent call rate, for a progress line.
class CallForecast {
 public:
  /// Returns text such as "about 4200 calls by the end". `completed_fraction` is empty if the stream length is unknown.
  std::string format_forecast(const Status& status, std::optional<double> completed_fraction, const GoalSettings& goal);

 private:
  /// The recent rate is measured from `window_start_`, whose item count is a quarter to a half of the current count.
  StreamCounters window_start_;
  StreamCounters next_window_start_;
};

}  // namespace askwhen
