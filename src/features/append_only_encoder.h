#pragma once

#include <cstdint>
#include <vector>

#include "askwhen/archive.h"
#include "askwhen/item.h"
#include "features/key_index.h"

namespace askwhen {

/// Encodes items for a linear model whose guarantee requires one feature map for the entire stream. After an item is
/// registered, its encoding changes only by zero padding, and does not depend on labels or random draws.
///
/// The inputs are an intercept of 1; each numeric feature minus its first observed value, or 0 if it is missing; and,
/// in order of first appearance, an indicator for each category and each missing numeric feature. Words, and indicators
/// beyond `max_indicator_count`, use signed feature hashing into `bucket_count` further inputs.
class AppendOnlyEncoder {
 public:
  /// Both limits bound the input dimension, at the cost of more hash collisions.
  static constexpr std::uint64_t max_indicator_count = 256;
  static constexpr std::uint32_t bucket_count = 256;

  /// Extends the feature map with the new keys of `item`, and encodes `item` into `inputs`.
  void register_item(const Schema& schema, const Item& item, Vector& inputs);
  void encode_item(const Schema& schema, const Item& item, Vector& inputs) const;

  void archive(Archive& archive);

 private:
  /// Encodes the numeric features, and zeroes the indicators and buckets. Returns true if the item has no other
  /// features to encode.
  bool encode_numbers(const Item& item, Vector& inputs) const;

  Vector origin_;  ///< The first observed value of each numeric feature.
  /// The key of a bucket is its index. The key of an indicator is a hash with bit 31 set, so the two cannot collide.
  KeyIndex keys_;
  std::uint64_t indicator_count_ = 0;
};

}  // namespace askwhen
