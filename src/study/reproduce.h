#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "askwhen/compare.h"

namespace askwhen {

struct ReproduceOptions {
  std::uint64_t trial_count = 25;
  std::uint64_t seed = 0;
  double confidence = 0.9;
  unsigned thread_count = 0;  ///< 0 selects one thread per core. The result does not depend on the thread count.
  /// Optional callback that receives the completed fraction of the work. Calls are serialized.
  std::function<void(double)> report_progress;
};

enum class ClaimOutcome : std::uint8_t { confirmed, contradicted, inconclusive };

/// A statement from a paper, and the outcome of its paired test.
struct Claim {
  std::string statement;
  /// The tested statistic minus the reference statistic, paired by trial.
  Estimate difference;
  ClaimOutcome outcome = ClaimOutcome::inconclusive;
};

/// The data of Figures 1 to 3 of "Active Learning by Prediction Uncertainty" for one model.
struct PaperFigures {
  /// A rule is equivalent to IWAL-PU if their regrets differ by at most this fraction of IWAL-PU's regret.
  static constexpr double equivalence_tolerance = 0.2;

  ModelSettings model;
  /// Figures 1 and 3: the rules iwal, always, margin, iwal-direction and iwal-density.
  Comparison rule_comparison;
  /// Figure 2: the iwal rule with the spo+ and squared losses, at 35, 36 and 37 labels.
  std::vector<LearningCurve> loss_curves;
  std::vector<Claim> claims;
};

/// The result of IWAL-PU with unscaled query probabilities at a fixed slack, run until the budget or the stream ends.
struct FixedSlackResult {
  double slack = 1;
  Score score;
  Estimate patient_count;   ///< The number of patients observed.
  Estimate floor_fraction;  ///< The fraction of the observed patients whose query probability was set by the floor.
  /// The claim that the regret is lower than that of labelling the same number of patients sequentially.
  Claim sequential_baseline_claim;
};

/// A power-law fit of a statistic against the item count, compared with a paper's upper bound on the exponent.
struct PowerLawFit {
  std::vector<Estimate> values;
  double exponent = 0;
  /// The least-squares slope on log-log axes. Empty if any mean in `values` is exactly zero.
  std::optional<double> slope;
  /// The first item count at which the mean is exactly zero.
  std::optional<double> first_zero_item_count;
  /// Confirmed if `slope` is at most `exponent`, or if the last mean is zero.
  ClaimOutcome outcome = ClaimOutcome::inconclusive;
};

/// The measured convergence rates of Algorithm 1 on a finite hypothesis class, in one scenario of the paper.
struct ConvergenceRates {
  std::string name;
  double slack = 1;
  Vector item_counts;
  PowerLawFit risk_fit;
  PowerLawFit label_count_fit;
};

/// The test regret after training on the labels of one simulated teacher.
struct FollowUpResult {
  std::string name;
  std::uint64_t measured_dose_count = 0;  ///< The number of doses measured per label.
  Score score;
};

struct TreatmentReproduction {
  PaperFigures integer_model_figures;
  std::vector<FixedSlackResult> fixed_slack_results;
  PaperFigures ridge_model_figures;
  std::vector<ConvergenceRates> convergence_rates;
  std::vector<FollowUpResult> follow_up_results;
};

/// Runs the experiments and measures the convergence rates of "Active Learning by Prediction Uncertainty".
/// Throws InputError if `options` is invalid.
TreatmentReproduction reproduce_treatment(const ReproduceOptions& options);

}  // namespace askwhen
