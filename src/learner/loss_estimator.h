#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "askwhen/archive.h"
#include "askwhen/learner.h"

namespace askwhen {

/// Estimates the mean loss of the recent local decisions from the latest queries, by inverse probability weighting.
class LossEstimator {
 public:
  static constexpr std::uint32_t layout_version = 1;

  /// Records the next item and its query probability. The learner calls this method once for each item, in order.
  void record_item(double probability, bool is_queried) {
    ++item_count_;
    if (probability <= 0) ++zero_probability_count_;
    if (is_queried) record_query(probability);
  }
  /// Counts `item_count` unqueried items whose probabilities are unknown.
  void skip_items(std::uint64_t item_count) { item_count_ += item_count; }

  /// Records the loss of the local decision on the item whose 1-based position in the stream is `item_number`.
  void record_loss(std::uint64_t item_number, double loss);

  /// Removes the query for `item_number`, so that the labels of other queries are not reweighted to represent it.
  void remove_query(std::uint64_t item_number);

  /// Returns the estimate with a 95% confidence interval, or nullopt if the labels are not representative of the
  /// unlabeled items. `is_binary` indicates that every loss is 0 or 1.
  std::optional<LossEstimate> compute_estimate(bool is_binary) const;

  /// Returns a point estimate of the recent mean loss that needs no minimum number of audits, and tends to be too low.
  /// The result is 0 if no recent query has a label.
  double compute_conservative_mean() const;

  void archive(Archive& archive);

 private:
  void record_query(double probability);
  /// Returns the index of the first query in the window of recent items.
  std::size_t find_window_start() const;

  std::uint64_t item_count_ = 0;
  /// The number of items whose query probability was 0.
  std::uint64_t zero_probability_count_ = 0;
  double last_positive_loss_ = 0;
  // These vectors have one element per recent query. Element 0 is a sentinel, whose loss is never used.
  std::vector<std::uint64_t> item_numbers_{0};
  std::vector<std::uint64_t> cumulative_zero_counts_{0};  ///< The value of `zero_probability_count_` at each query.
  std::vector<double> probabilities_{1};
  std::vector<double> losses_{0};  ///< A loss is negative until its label arrives.
};

}  // namespace askwhen
