#pragma once

#include <vector>

#include "features/linear_encoder.h"

namespace askwhen {

/// Encodes items as vectors with an L2 norm of at most 1. The scaling is fixed after `warmup_item_count` items.
///
/// The inputs are an intercept, the standardized numeric features, hash buckets for words, and the append-only
/// indicators of LinearEncoder. Each vector is divided by the maximum norm among the warm-up items, or by its own norm
/// if that is greater.
class UnitNormEncoder {
 public:
  /// A power of two, because the scaling is refitted when the item count is a power of two.
  static constexpr std::size_t warmup_item_count = 1024;

  explicit UnitNormEncoder(const Schema& schema);

  void update_feature_statistics(const Item& item);
  void add_indicators(const Item& item) { encoder_.add_indicators(item); }
  std::size_t size() const { return 1 + encoder_.size() + bucket_count_; }
  void encode_item(const Item& item, Vector& inputs) const;
  void discard_warmup_items() { warmup_items_.clear(); }
  void archive(Archive& archive);

 private:
  void standardize_item(const Item& item, Vector& inputs) const;
  void refit_scaling();

  LinearEncoder encoder_;
  std::size_t bucket_count_;
  std::uint64_t item_count_ = 0;
  std::vector<Item> warmup_items_;
  Vector centers_;
  Vector inverse_scales_;  ///< The inverse standard deviation of each numeric feature, or 0 while it is constant.
  double max_norm_ = 1;
};

}  // namespace askwhen
