#pragma once

#include "askwhen/learner.h"

namespace askwhen {

/// The predictions and solutions for a batch of items, with one row per item. This is faster than a vector of Decision
/// objects, because it stores no per-item model cache. If a class is added between calls to `add`, the earlier
/// rows contain 0 in its column.
class DecisionTable {
 public:
  /// Creates a table that allocates at least `row_capacity` rows on first use. Rows that are not yet appended are 0.
  explicit DecisionTable(std::size_t row_capacity = 0) : row_capacity_(row_capacity) {}

  /// Appends the decisions of `learner` for `items`, computed on up to `thread_count` threads. A `thread_count` of 0
  /// uses one thread per core. Throws InputError for an invalid item.
  void add(const Learner& learner, std::span<const Item> items, unsigned thread_count = 0);
  /// Appends the decisions for `row_count` items whose features are stored in row-major order in `feature_values`.
  /// Every feature of the learner's schema must be numeric.
  void add(const Learner& learner, VectorView feature_values, std::size_t row_count, unsigned thread_count = 0);

  /// Returns the matrix of predicted means. The caller may move from it.
  Matrix& predictions() { return predictions_; }
  /// Returns the matrix of solutions. The caller may move from it.
  Matrix& solutions() { return solutions_; }

 private:
  /// `get_item(i, buffer)` returns item `i`, and may construct that item in `buffer`.
  template <class ItemGetter>
  void append_decisions(const Learner& learner, std::size_t item_count, unsigned thread_count, ItemGetter get_item);

  std::size_t row_capacity_;
  std::size_t row_count_ = 0;
  Matrix predictions_;
  Matrix solutions_;
};

}  // namespace askwhen
