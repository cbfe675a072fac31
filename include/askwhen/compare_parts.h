#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "askwhen/archive.h"
#include "askwhen/compare.h"

// The individual steps of `compare`, for callers that distribute the trials over threads or machines.
namespace askwhen {

/// Returns options that compare `rule_names` with random labelling, all with the model in `settings`. If `rule_names`
/// is empty, the rule in `settings` is used.
CompareOptions make_compare_options(const Settings& settings, const std::vector<std::string>& rule_names);

/// Throws the InputError that `compare` would throw if `options` is invalid.
void validate_compare_options(const Study& study, const CompareOptions& options);

/// Runs the trial with the zero-based `trial_index` on the calling thread, and returns its serialized result.
/// Throws std::runtime_error if a stop is requested through `stop_token`.
Snapshot run_comparison_trial(const Study& study, const CompareOptions& options, std::size_t trial_index,
                              const std::stop_token& stop_token = {});

/// Aggregates the results of all trials, in index order, into the same value that `compare` returns.
Comparison aggregate_trials(const Study& study, const CompareOptions& options,
                            std::span<const Snapshot> trial_snapshots);

}  // namespace askwhen
