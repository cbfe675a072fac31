#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "askwhen/matrix.h"

namespace askwhen {

/// A distribution of items with nine features in {-1, 1}. In context c the label is a linear function of the features,
/// whose weights have norm `weight_norm` on unit inputs, plus `noise_stddevs[c]`·(0.6·x₀x₁ ± 0.8). The noise is bounded
/// and uncorrelated with every linear term, so the true weights are the paper's competitor.
struct ContextDistribution {
  std::string name;
  Vector context_probabilities;
  Vector noise_stddevs;
  double weight_norm = 0;
};

/// The statistics of one rule in one epoch of one trial. Losses are squared errors.
struct EpochRecord {
  double item_count = 0;
  double call_count = 0;
  double expected_call_count = 0;  ///< The sum of the query probabilities.
  double benchmark_call_count = 0;
  double competitor_loss = 0;
  double regret = 0;
  /// Whether the epoch rule's bounds contained the competitor's loss in every context.
  bool is_within_bounds = true;

  double compute_excess_call_ratio() const { return expected_call_count / benchmark_call_count - 1; }
};

struct AbstentionRun {
  std::vector<EpochRecord> epoch_rule_records;
  std::vector<EpochRecord> ledger_rule_records;
};

/// Runs the epoch and ledger rules on the same items. `report_increment` receives progress increments that sum to 1.
AbstentionRun run_abstention(const ContextDistribution& distribution, std::size_t epoch_count, std::uint64_t seed,
                             const std::function<void(double)>& report_increment);

}  // namespace askwhen
