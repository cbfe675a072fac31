#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "askwhen/goal.h"
#include "askwhen/settings.h"

namespace askwhen {

/// Distributes a label budget evenly over the stream, and never exceeds the budget.
class BudgetGoal : public Goal {
 public:
  /// The maximum number of queries above fraction·items. The surplus allows consecutive high scores to be queried.
  static constexpr double max_query_surplus = 10;
  /// The default budget fraction, which is also the query rate of a count budget without a horizon.
  static constexpr double default_fraction = 0.1;

  /// If `is_front_loaded`, a count budget has a higher query rate at the start of `horizon`.
  BudgetGoal(Budget budget, std::optional<std::uint64_t> horizon, bool is_front_loaded = false)
      : total_budget_(budget),
        total_horizon_(horizon),
        budget_(budget),
        horizon_(horizon),
        is_front_loaded_(is_front_loaded) {}

  double probability(const QueryScore& query_score, const StreamCounters& total_counters) override;
  /// Applies a fraction to the later items only, and spreads the remainder of a count over the remaining horizon.
  void initialize_from_history(const StreamCounters& counters) override;
  void archive(Archive& archive) override;

 private:
  bool has_remaining_budget(const StreamCounters& counters) const;
  double compute_mean_rate() const;
  /// Returns the number of queries that the schedule assigns to the first `item_count` items.
  double compute_scheduled_queries(double item_count) const;
  /// Returns the scheduled query count minus the actual query count.
  double compute_query_deficit(const StreamCounters& counters) const;
  /// Returns the absolute query deficit above which the scores are ignored.
  double compute_max_deviation() const;
  bool is_cold_start(const QueryScore& query_score, const StreamCounters& counters) const;
  /// Returns the fraction of the next items to query.
  double compute_target_rate(const StreamCounters& counters) const;
  double compute_proportional_probability(double score, double rate);
  double compute_rank_probability(double score, double rate);

  void subtract_origin();

  Budget total_budget_;
  std::optional<std::uint64_t> total_horizon_;
  /// The counters when the goal was configured. `budget_` and `horizon_` are relative to these counters.
  StreamCounters origin_;
  Budget budget_;
  std::optional<std::uint64_t> horizon_;
  bool is_front_loaded_;
  double score_scale_ = 0;
  std::uint64_t score_count_ = 0;
  std::vector<double> recent_scores_;
};

/// Uses the rule's score as the query probability.
class UnconstrainedGoal : public Goal {
 public:
  double probability(const QueryScore& query_score, const StreamCounters& counters) override;
};

}  // namespace askwhen
