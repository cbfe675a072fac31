#pragma once

#include "askwhen/rule.h"
#include "askwhen/settings.h"
#include "features/context_map.h"
#include "goal/epoch_rates.h"
#include "model/ogd.h"

namespace askwhen {

/// Algorithm 1 of "Online Contextual Learning with Limited Feedback", and the two-phase scheme of its Remark 3.
/// The epoch length doubles, and each context's query rate is computed from the previous epoch's loss bounds.
class EpochRule : public Rule, public Guarantee {
 public:
  /// Equals the encoder's warm-up length, so the input scales are fixed when the first epoch ends.
  static constexpr std::uint64_t default_first_epoch_length = 1024;
  /// The default failure probability δ, which corresponds to 95% confidence.
  static constexpr double default_failure_probability = 0.05;

  EpochRule(OgdModel& model, const RuleSettings& settings, std::optional<std::uint64_t> horizon);

  void validate_item(const Item& item) const override { contexts_.check_capacity(item.context); }
  QueryScore assess(const QueryContext& query_context) override;
  void on_query_issued(const PendingQuery& query) override;
  void on_item_skipped(double probability) override;
  void on_query_canceled(const PendingQuery& query) override;
  void on_label_received(const PendingQuery& query, VectorView target, double loss) override;
  Metrics get_metrics() const override;
  void initialize_from_history(const StreamHistory& history) override {
    item_count_ = epoch_offset_ = origin_ = history.item_count;
  }
  Guarantee* get_guarantee() override { return this; }
  std::vector<GuaranteeStatus> get_statuses() const override;
  void archive(Archive& archive) override;

  /// Returns bounds on the competitor's total squared error in `context_name` over the current epoch, or nullopt if the
  /// previous epoch had no item in that context.
  std::optional<LossBounds> get_competitor_bounds(const std::string& context_name) const;

 private:
  /// Sums over all epochs. Errors are squared errors in the unit of the labels, and p is the query probability.
  struct StreamTotals {
    std::uint64_t item_count = 0;
    std::uint64_t query_count = 0;
    double unanswered_weight = 0;  ///< The number of locally served items that unanswered queries represent.
    double weight_sum = 0;         ///< Σ 1/p over the answered queries.
    double weighted_error = 0;     ///< Σ error/p.
    double served_error = 0;       ///< Σ error·(1/p − 1), which estimates the error on the unqueried items.

    GuaranteeStatus make_status(std::string group_name, bool is_valid) const;
    StreamTotals& operator+=(const StreamTotals& other);
  };

  struct ContextState {
    double query_rate = 1;
    /// The number of canceled queries that have not yet been replaced by queries of other items.
    double query_deficit = 0;
    std::optional<double> loss_lower_bound;
    double loss_upper_bound = 0;
    // The statistics of the current epoch; see EpochStatistics.
    double epoch_item_count = 0;
    double epoch_weighted_error = 0;
    double epoch_missing_weight = 0;
    StreamTotals totals;

    void archive(Archive& archive);
  };

  void start_epoch();

  OgdModel& model_;
  ContextMap<double> context_fractions_;
  double failure_probability_;
  bool uses_tight_form_;
  bool is_two_phase_;
  std::uint64_t epoch_length_;
  std::uint64_t epoch_number_ = 1;
  std::uint64_t item_count_ = 0;
  std::uint64_t origin_ = 0;        ///< The item count when the rule was configured.
  std::uint64_t epoch_offset_ = 0;  ///< The item count when the current epoch started.
  bool is_overridden_ = false;      ///< Whether the budget has lowered any query probability.
  ContextMap<ContextState> contexts_;
  // These members describe the current item, for `on_query_issued` and `on_item_skipped`.
  ContextState* current_context_ = nullptr;
  double requested_probability_ = 1;
};

}  // namespace askwhen
