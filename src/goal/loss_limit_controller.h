#pragma once

#include <cstdint>

#include "askwhen/rule.h"
#include "goal/confidence_sequence.h"
#include "goal/loss_calibrator.h"

namespace askwhen {

/// Chooses query probabilities that keep the mean served loss of one group of items at most `max_mean_loss`, with
/// probability 1 − `failure_probability`. Losses are in [0, 1].
class LossLimitController {
 public:
  LossLimitController() = default;
  LossLimitController(double max_mean_loss, double failure_probability)
      : max_mean_loss_(max_mean_loss),
        failure_probability_(failure_probability),
        confidence_sequence_(failure_probability) {}

  /// Counts the group's next item, and returns its query probability.
  double assess_item(const ExpectedLoss& expected_loss);
  void on_item_skipped(const SamplingRecord& record);
  void on_query_issued(const SamplingRecord& record);
  void on_label_received(const SamplingRecord& record, double loss);
  void on_query_canceled(const SamplingRecord& record);
  /// Removes the query's item from the served items. The confidence sequence keeps the query at a loss of 1, because an
  /// audit also represents the unqueried items, and the teacher may fail exactly where the model is wrong.
  void on_query_withdrawn() {
    --pending_count_;
    --item_count_;
  }
  void on_items_lost(double item_count) { confidence_sequence_.on_items_lost(item_count); }
  void on_query_lost(double probability) { confidence_sequence_.on_query_lost(probability); }
  /// Counts the entire loss budget of the previous items as consumed, and starts a new confidence sequence. Skipped
  /// items raise the bound, so it is invalid after an unknown number of them is lost.
  void restart_bound();

  /// Returns the status with total losses instead of means. Pending and failed queries count as a served loss of 1.
  GuaranteeStatus get_total_status() const;
  /// Returns the number of queries that failed while the remaining loss budget could not cover their loss.
  std::uint64_t get_uncovered_failure_count() const { return uncovered_failure_count_; }

  void archive(Archive& archive);

 private:
  /// Returns the maximum total loss of the items since the last restart.
  double get_loss_budget() const { return max_mean_loss_ * static_cast<double>(item_count_) - loss_before_restart_; }
  double get_unanswered_count() const { return static_cast<double>(pending_count_ + failed_query_count_); }
  bool can_skip_item() const {
    return confidence_sequence_.get_running_bound() + get_unanswered_count() + 1 <= get_loss_budget();
  }

  double max_mean_loss_ = 0;
  double failure_probability_ = 0;
  /// The total loss attributed to the items before the last restart.
  double loss_before_restart_ = 0;
  ConfidenceSequence confidence_sequence_;
  /// The threshold θ. An item whose expected loss exceeds θ is always queried.
  double query_threshold_ = 0;
  /// The doubly robust estimate of the total served loss.
  double served_loss_estimate_ = 0;
  std::uint64_t item_count_ = 0;
  std::uint64_t query_count_ = 0;
  std::uint64_t pending_count_ = 0;
  std::uint64_t failed_query_count_ = 0;
  std::uint64_t uncovered_failure_count_ = 0;
  bool is_guarantee_valid_ = true;
};

}  // namespace askwhen
