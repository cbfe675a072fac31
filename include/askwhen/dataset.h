#pragma once

#include <cstdint>
#include <vector>

#include "askwhen/item.h"

namespace askwhen {

/// An in-memory set of items, where `labels[i]` is the label of `items[i]`.
struct Dataset {
  std::vector<Item> items;
  std::vector<Label> labels;

  /// Returns the number of items.
  std::size_t size() const { return items.size(); }
  /// Applies a random permutation, determined by `seed`, to both `items` and `labels`.
  void shuffle_rows(std::uint64_t seed);
};

/// Returns the permutation of [0, `row_count`) that `Dataset::shuffle_rows` applies for `seed`.
std::vector<std::size_t> make_row_permutation(std::size_t row_count, std::uint64_t seed);

}  // namespace askwhen
