#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "askwhen/dataset.h"
#include "askwhen/learner.h"
#include "askwhen/problem.h"
#include "askwhen/settings.h"

namespace askwhen {

/// A training set, which is streamed in order, and a test set, on which the decisions are evaluated.
struct Trial {
  Dataset training_set;
  Dataset test_set;
};

/// Creates the trial for `seed`. It must be thread-safe, and must return sets of the same sizes for every seed.
using TrialFactory = std::function<Trial(std::uint64_t seed)>;

/// The schema, problem and data on which methods are compared.
struct Study {
  Schema schema;
  ProblemPointer problem;
  TrialFactory make_trial;
};

/// Returns a factory of random splits of `data`. The test set has `holdout_fraction` of the rows, at most 3,000.
/// Throws InputError if `holdout_fraction` is outside (0, 1), or if either set would have too few rows.
TrialFactory make_shuffled_splits(Dataset data, double holdout_fraction);

/// A named model and rule. `compare` overrides the budget, horizon and seed in `settings`.
struct ComparedMethod {
  std::string name;
  Settings settings;
};

/// The options of `compare`.
struct CompareOptions {
  std::vector<ComparedMethod> methods;
  /// The model of the random-labelling baseline, which is part of every comparison.
  ModelSettings baseline_model;
  /// The label budget of each method. A fraction is converted to a count of the training rows.
  Budget budget = StreamShare{0.1};
  /// The label counts at which the test loss is evaluated: strictly increasing, and ending at the budget. If empty, a
  /// geometric sequence is used.
  std::vector<std::uint64_t> checkpoints;
  /// The baseline continues to this multiple of the budget, or to the last training row.
  std::uint64_t baseline_budget_factor = 8;
  std::uint64_t trial_count = 10;
  std::uint64_t seed = 0;
  /// The confidence level of the intervals over trials.
  double confidence = 0.95;
  unsigned thread_count = 0;  ///< 0 selects one thread per core. The result does not depend on the thread count.
  /// Optional callback that receives the completed fraction of the work. Calls are serialized.
  std::function<void(double)> report_progress;
};

/// A sample mean over trials, and the half-width of its Student's t confidence interval.
struct Estimate {
  double mean = 0;
  double margin = 0;

  /// Returns the lower bound of the confidence interval.
  double get_lower_bound() const { return mean - margin; }
  /// Returns the upper bound of the confidence interval.
  double get_upper_bound() const { return mean + margin; }
};

/// The mean test loss at one label count.
struct Score {
  double label_count = 0;  ///< The mean label count, which is fractional if it differs between trials.
  Estimate loss;
  Vector trial_losses;  ///< The mean test loss of each trial.
};

/// The label efficiency of a method relative to the random-labelling baseline.
struct LabelSaving {
  /// The result of the paired comparison with the baseline.
  enum class Outcome : std::uint8_t {
    significant_saving,   ///< The baseline needs `baseline_label_count` labels to reach the method's loss.
    censored_saving,      ///< The baseline's loss was still higher when its run ended at `baseline_label_count`.
    not_significant,      ///< The difference is not statistically significant.
    significantly_worse,  ///< The baseline's loss is significantly lower at the same label count.
  };
  Outcome outcome = Outcome::not_significant;
  /// The baseline's loss minus the method's loss at the same label count, paired by trial.
  Estimate loss_difference;
  /// Empty unless the method is significantly better than the baseline.
  std::optional<double> baseline_label_count;
};

/// The test loss of one method as a function of the label count.
struct LearningCurve {
  std::string name;
  /// The score at each checkpoint that every trial reached, followed by `final_score` if its label count is higher.
  std::vector<Score> scores;
  /// The checkpoints that at least one trial did not reach before its stream ended.
  std::vector<std::uint64_t> unreached_checkpoints;
  /// The score when the budget was exhausted or the stream ended.
  Score final_score;
  /// Empty for the baseline.
  std::optional<LabelSaving> label_saving;
  /// The learner's final estimate of its loss, which does not use the test set, averaged over the trials that have one.
  std::optional<LossEstimate> recent_loss;
  /// The number of trials that contribute to `recent_loss`.
  std::uint64_t loss_estimate_count = 0;
  /// The learner's final forecast of the loss reduction from more labels, averaged over the trials that have one.
  std::optional<double> expected_loss_reduction;
};

/// The near-degeneracy function Ψ(b): the fraction of items whose expected costs are within distance b of a tie between
/// two decisions.
struct NearDegeneracy {
  Vector distances;             ///< Values of b, in increasing order.
  Vector cumulative_fractions;  ///< Ψ(b) for each element of `distances`.
  /// False if the problem's vertices are not enumerated, in which case `distances` are upper bounds.
  bool is_exact = false;
};

/// The result of `compare`.
struct Comparison {
  std::string loss_name;  ///< "regret", "error rate" or "squared error".
  std::uint64_t training_row_count = 0;
  std::uint64_t test_row_count = 0;
  std::uint64_t budget = 0;
  std::uint64_t trial_count = 0;
  double confidence = 0;
  /// The test loss of the untrained model.
  Estimate initial_loss;
  /// One curve for each element of `CompareOptions::methods`, in the same order.
  std::vector<LearningCurve> method_curves;
  /// The curve of random labelling, whose scores continue beyond the budget.
  LearningCurve baseline_curve;
  /// Computed on the first trial. Empty for a problem whose decisions cannot tie.
  std::optional<NearDegeneracy> near_degeneracy;
};

/// Computes the learning curve of each method and of the baseline. Within a trial, all of them receive the same stream
/// and are evaluated on the same test set. Throws InputError if `options` is invalid.
Comparison compare(const Study& study, const CompareOptions& options);

}  // namespace askwhen
