#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "study/reproduce.h"

namespace askwhen {

/// The statistics of one rule in one epoch, averaged over trials.
struct EpochScore {
  Estimate call_count;
  /// The served squared error minus the competitor's squared error.
  Estimate regret;
  /// The rule's expected call count divided by the call count of the benchmark p*, minus 1.
  Estimate excess_call_ratio;
};

struct AbstentionEpoch {
  std::uint64_t item_count = 0;
  Estimate competitor_loss;
  Estimate benchmark_call_count;
  EpochScore epoch_rule_score;
  EpochScore ledger_rule_score;
};

/// The results of the epoch and ledger rules on one stream distribution.
struct AbstentionStream {
  /// Theorem 2's exponent of the excess call ratio as a function of the epoch length.
  static constexpr double decay_exponent = -0.5;
  /// The decay is fitted to at least this many epochs, because two points always fit a line exactly.
  static constexpr std::size_t min_decay_epoch_count = 3;

  std::string name;
  Vector context_probabilities;
  Vector noise_stddevs;
  std::vector<AbstentionEpoch> epochs;
  /// The number of trials in which the epoch rule's bounds contained the competitor's loss in every context and epoch.
  std::uint64_t covered_trial_count = 0;
  /// The number of trailing epochs in which the epoch rule queried a strict subset of the items in every trial.
  std::size_t subsampled_epoch_count = 0;
  /// The log-log slope of the excess call ratio over those epochs. Empty for fewer than `min_decay_epoch_count`.
  std::optional<Estimate> decay_slope;
  std::vector<Claim> claims;
};

struct AbstentionReproduction {
  static constexpr std::uint64_t default_trial_count = 3;
  static constexpr std::size_t default_epoch_count = 11;
  /// Each epoch doubles the run time, and 20 epochs have about 10⁹ items.
  static constexpr std::size_t max_epoch_count = 20;

  std::uint64_t trial_count = 0;
  double confidence = 0;
  std::vector<AbstentionStream> streams;
};

/// Tests the claims of "Online Contextual Learning with Limited Feedback" over `epoch_count` epochs of doubling length.
/// Throws InputError if `options` or `epoch_count` is invalid.
AbstentionReproduction reproduce_abstention(const ReproduceOptions& options, std::size_t epoch_count);

}  // namespace askwhen
