#pragma once

#include "askwhen/settings.h"

// The options that are shared by several rule descriptors.
namespace askwhen {

inline RuleOption define_slack_option() {
  return RuleOption::define_option(&RuleSettings::slack, "slack",
                                   "Scales an iwal rule's query probability, in place of a budget", non_negative_range);
}

inline RuleOption define_floor_option() {
  return RuleOption::define_option(&RuleSettings::floor, "floor",
                                   "The minimum query probability of an iwal or margin rule", probability_range);
}

inline RuleOption define_delta_option() {
  return RuleOption::define_option(&RuleSettings::delta, "delta",
                                   "The probability that the confidence bounds of iwal or epoch fail (0.05)",
                                   open_probability_range);
}

inline bool has_slack(const RuleSettings& settings) { return settings.slack.has_value(); }

}  // namespace askwhen
