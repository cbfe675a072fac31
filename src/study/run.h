#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>

#include "askwhen/compare.h"
#include "askwhen/learner.h"
#include "math/random.h"

namespace askwhen {

/// Derives a trial's seed. With `study_seed + trial_index`, the study seeds 0 and 1 would differ in only one trial.
inline std::uint64_t derive_trial_seed(std::uint64_t study_seed, std::size_t trial_index) {
  return Random(study_seed, trial_index).draw_bits();
}

/// Returns the random-labelling baseline, with the model `options.baseline_model`.
inline ComparedMethod make_baseline_method(const CompareOptions& options) {
  ComparedMethod baseline{.name = "random", .settings = {}};
  baseline.settings.model = options.baseline_model;
  baseline.settings.rule.name = baseline.name;
  return baseline;
}

/// Returns `settings` with a budget of `label_count` labels and the training set's size as the horizon.
inline Settings apply_trial_budget(Settings settings, std::uint64_t label_count, const Trial& trial) {
  settings.goal.budget = LabelCount{label_count};
  settings.goal.horizon = trial.training_set.size();
  return settings;
}

/// The result of one learner on one trial.
struct RunResult {
  /// The test loss at each checkpoint that was reached.
  Vector checkpoint_losses;
  // The remaining members are the values at the end of the run.
  std::uint64_t label_count = 0;
  double final_loss = 0;
  std::uint64_t item_count = 0;
  Metrics metrics;
  Status status;
};

/// Returns the mean loss of the learner's decisions on `data`.
double compute_mean_loss(const Learner& learner, const Dataset& data);

/// Streams the training set with a budget of `checkpoints.back()` labels, and evaluates the test loss at each of the
/// increasing `checkpoints`. `report_progress` periodically receives the completed fraction, and finally 1.
RunResult run_trial(const Study& study, const Trial& trial, Settings settings,
                    std::span<const std::uint64_t> checkpoints, const std::stop_token& stop_token = {},
                    const std::function<void(double)>& report_progress = {});

/// Returns the test loss of an untrained learner.
double compute_initial_loss(const Study& study, const Trial& trial, const Settings& settings);

}  // namespace askwhen
