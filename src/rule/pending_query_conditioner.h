#pragma once

#include "askwhen/rule.h"
#include "rule/posterior_conditioner.h"

namespace askwhen {

/// Conditions a model's posterior on the most recent pending queries, as if their labels had arrived.
class PendingQueryConditioner {
 public:
  /// Older pending queries are ignored, because the cost per item grows with the square of this limit.
  static constexpr std::size_t max_query_count = 32;

  /// `model` must have a posterior.
  explicit PendingQueryConditioner(const Model& model) : model_(model) {}

  void add_query(const PendingQuery& query);
  void remove_query(Ticket ticket);
  /// Must be called after the model learns a label or the reference items change.
  void invalidate_factorization() { remaining_use_count_ = 0; }

  /// Conditions `covariances`, an item's covariances with the reference items of `reference_cache`, on the pending
  /// queries. Returns the item's conditional variance.
  double condition_posterior(const Prediction& prediction, const PointPosterior& point_posterior,
                             CrossCovarianceCache& reference_cache, std::vector<float>& covariances);

  void archive(Archive& archive);

 private:
  /// A model can refit without a new label and sends no notification, so a factorization expires after this many uses.
  static constexpr std::size_t max_use_count = 2 * max_query_count;

  void rebuild_factorization(CrossCovarianceCache& reference_cache);

  const Model& model_;
  std::vector<Ticket> tickets_;
  std::vector<Item> items_;
  PosteriorConditioner conditioner_;
  std::uint64_t remaining_use_count_ = 0;

  std::unique_ptr<CrossCovarianceCache> pending_item_cache_;
  PosteriorConditioner::ItemPosterior item_posterior_;
  std::vector<float> pending_item_covariances_;
};

}  // namespace askwhen
