#pragma once

#include "askwhen/archive.h"

namespace askwhen {

/// The values that are fixed for an item before the Bernoulli draw that decides whether to query it.
struct SamplingRecord {
  double probability = 1;  ///< The query probability.
  double predicted_loss =
      1;  ///< The predicted loss, in [0, 1]. An inaccurate value widens the bound, which stays valid.
};

/// An anytime-valid upper confidence bound on the total loss of the unqueried items, from a mixture of martingales and
/// Ville's inequality. With probability 1 − `failure_probability`, the bound holds at all times simultaneously, for any
/// losses in [0, 1] that are fixed before their Bernoulli draws. docs/promises.md has the proof.
class ConfidenceSequence {
 public:
  /// `failure_probability` is δ. The default corresponds to 95% confidence.
  explicit ConfidenceSequence(double failure_probability = 0.05);

  /// Returns the largest λ in the grid that is at most `max_lambda`, or the smallest λ if there is none.
  static double round_down_lambda(double max_lambda);

  void on_item_skipped(const SamplingRecord& record);
  /// Counts the item with a loss of 1 until `on_label_received` supplies its loss.
  void on_query_issued(const SamplingRecord& record);
  void on_label_received(const SamplingRecord& record, double loss);
  /// Counts `item_count` skipped items whose sampling records are lost, with the maximum predicted loss.
  void on_items_lost(double item_count);
  /// Counts a query whose predicted loss and local decision are lost, with the smallest possible martingale factor.
  void on_query_lost(double probability) { on_query_issued({.probability = probability, .predicted_loss = 0}); }

  /// Returns the minimum of all bounds so far, each increased by 1 for every item skipped since. The result therefore
  /// increases by at most 1 per item.
  double get_running_bound() const { return running_bound_; }
  /// Returns the bound of the current martingale values alone. This bound increases immediately when an audit finds a
  /// loss, so the controller uses it as its feedback signal.
  double get_current_bound() const { return current_bound_; }
  /// Returns the mean of λ, weighted by each martingale's contribution to the current bound.
  double get_effective_lambda() const { return effective_lambda_; }

  void archive(Archive& archive);

 private:
  void update_bounds();

  /// The C_j in the weighted martingales exp(λ_j·H − C_j), for total loss H. C_j starts at −log(δ·weight_j).
  Vector compensators_;
  double running_bound_ = 0;
  double current_bound_ = 0;
  double effective_lambda_ = 0;
};

}  // namespace askwhen
