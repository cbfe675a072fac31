#pragma once

#include "askwhen/problem.h"
#include "askwhen/rule.h"
#include "askwhen/settings.h"
#include "features/item_reservoir.h"
#include "rule/pending_query_conditioner.h"
#include "rule/reference_set.h"

namespace askwhen {

/// Queries the labels with the highest knowledge gradient: the expected reduction in the loss of later decisions.
///
/// A label at x reduces the posterior variance at a reference item r by k(r, x)² / (k(x, x) + 1). The label's value is
/// the mean of that reduction over a sample of the stream, with each item weighted by its loss sensitivity. Pending
/// queries are treated as labeled. In a cascade, the score also includes the loss avoided on x itself.
class ValueRule : public Rule {
 public:
  /// `model` must have a posterior.
  ValueRule(const Model& model, ProblemPointer problem, std::uint64_t seed, const GoalSettings& goal = {});

  QueryScore assess(const QueryContext& context) override;
  void on_query_issued(const PendingQuery& query) override { pending_conditioner_.add_query(query); }
  void on_label_received(const PendingQuery& query, VectorView target, double loss) override;
  void on_query_canceled(const PendingQuery& query) override { pending_conditioner_.remove_query(query.ticket); }
  void on_example_added(const Item& item) override;
  bool uses_importance_weights() const override { return false; }
  std::optional<double> estimate_loss_reduction(double additional_label_count) const override;
  void initialize_from_history(const StreamHistory& history) override;
  void archive(Archive& archive) override;
  ArchiveLayout get_layout() const override { return {StorageTier::cache, 1}; }

 private:
  bool is_refresh_due() const;
  /// Selects new reference items, and recomputes `sorted_sample_utilities_`.
  void refresh_references();

  // These three methods require `point_posterior_` to be the posterior at the item of `prediction`.
  double compute_item_sensitivity(const Prediction& prediction, VectorView solution);
  /// Returns the expected loss that a label avoids on the item itself, which is 0 outside a cascade.
  double compute_immediate_reduction(const Prediction& prediction, VectorView solution);
  /// Returns the expected loss reduction on each later item, conditional on the pending queries.
  double compute_future_reduction(const Prediction& prediction, double item_sensitivity);

  /// Combines the two loss reductions into the quantity by which a budget ranks items.
  double compute_utility(double future_reduction, double immediate_reduction) const;
  /// Returns the fraction of the sample whose utility is less than `utility`.
  double compute_quantile_rank(double utility) const;

  const Model& model_;
  const Posterior& posterior_;
  ProblemPointer problem_;
  bool is_cascade_;
  std::optional<std::uint64_t> horizon_;
  Random random_;
  ItemReservoir reservoir_;
  PendingQueryConditioner pending_conditioner_{model_};

  ReferenceSet reference_set_;
  Vector sorted_sample_utilities_;
  std::uint64_t label_count_ = 0;
  std::uint64_t label_count_at_refresh_ = 0;
  std::uint64_t item_count_at_refresh_ = 0;

  std::unique_ptr<CrossCovarianceCache> reference_cache_;
  PointPosterior point_posterior_;
  Vector noise_stddev_;
  std::vector<float> covariances_;
};

}  // namespace askwhen
