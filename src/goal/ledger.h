#pragma once

#include <vector>

#include "askwhen/rule.h"
#include "goal/worst_case_fit.h"
#include "model/context_ridge.h"

namespace askwhen {

/// Keeps the expected served loss at most that of the best fixed ridge model per context in hindsight.
///
/// With each label weighted by 1/p, the expected ridge minimum M is at most that model's loss, and S = Σ (1/p − 1)·ℓ
/// over the queried items is an unbiased estimate of the served loss. The rule chooses query probabilities so that no
/// labels can make the balance M − S negative. High-noise contexts increase the balance, and low-noise contexts use
/// the balance to lower their query rates.
class LedgerRule : public Rule, public Guarantee {
 public:
  explicit LedgerRule(const ContextRidge& model) : model_(model) {}

  QueryScore assess(const QueryContext& query_context) override;
  void on_query_issued(const PendingQuery& query) override;
  void on_item_skipped(double probability) override;
  void on_query_canceled(const PendingQuery& query) override;
  void on_label_received(const PendingQuery& query, VectorView target, double loss) override;
  void on_model_replaced(const Model& corrected_model) override;
  Metrics get_metrics() const override;
  void initialize_from_history(const StreamHistory& history) override { item_count_ = origin_ = history.item_count; }
  Guarantee* get_guarantee() override { return this; }
  std::vector<GuaranteeStatus> get_statuses() const override;
  void archive(Archive& archive) override;

 private:
  /// The statistics of one context.
  struct Account {
    std::uint64_t item_count = 0;
    std::uint64_t query_count = 0;
    double served_loss = 0;  ///< The context's term of S.
    /// A lower bound on the context's term of the balance after its pending queries are answered.
    double balance_lower_bound = 0;
    /// The moving average of the loss, which estimates the noise variance.
    double noise = 0;
    double noise_sample_count = 0;
    /// The weight of `noise` in the mean over contexts.
    double context_weight = 0;
    /// Whether the budget has lowered a query probability, or a query was canceled.
    bool is_invalidated = false;
    WorstCaseFit worst_case;

    void archive(Archive& archive);
  };

  /// The query probability and the worst-case cost of the current item.
  struct QueryProposal {
    std::size_t context_index = 0;
    double probability = 1;
    double leverage_bound = 0;   ///< The reciprocal of the query's maximum row weight in the worst-case fit.
    double worst_case_cost = 0;  ///< The decrease of `balance_lower_bound_` at that row weight.
    double max_loss = 0;
    Vector inputs;
  };

  double compute_balance() const;
  /// Returns the factor κ on the leverage that sets the context's query rate when the balance is sufficient.
  double compute_query_rate_multiplier(const Account& account) const;
  /// Returns the minimum probability that keeps `balance_lower_bound_` nonnegative. Also sets `leverage_bound` and
  /// `worst_case_cost` in `proposal_`.
  double compute_min_probability(double leverage, bool can_use_balance);
  void update_noise_estimate(Account& account, double loss);
  void remove_pending_query(std::size_t context_index, Ticket ticket);
  void update_balance_lower_bound();

  const ContextRidge& model_;
  std::vector<Account> accounts_;
  /// The contexts with a completed query or a corrected label since their `balance_lower_bound` was computed.
  std::vector<std::uint64_t> stale_context_indices_;
  std::uint64_t canceled_query_count_ = 0;
  std::uint64_t overridden_item_count_ = 0;
  bool has_delayed_labels_ = false;

  // These sums over `accounts_` are updated incrementally, and recomputed periodically.
  double balance_lower_bound_ = 0;
  double context_weight_sum_ = 0;
  double weighted_noise_sum_ = 0;
  std::uint64_t incremental_update_count_ = 0;
  std::uint64_t item_count_ = 0;
  std::uint64_t origin_ = 0;  ///< The item count when the rule was configured.

  QueryProposal proposal_;
  Vector prediction_;
  Vector worst_case_prediction_;
};

}  // namespace askwhen
