#pragma once

#include <cstdint>
#include <vector>

namespace askwhen {

/// An entry of a sparse vector.
struct SparseEntry {
  std::uint32_t key;
  float value;
};

/// The encoded features of an item, which are the input of a kernel.
struct Point {
  std::vector<float> values;                ///< Standardized values, after an asinh transform for heavy-tailed columns.
  std::vector<float> ranks;                 ///< The standardized rank of each coordinate of `values`.
  std::vector<SparseEntry> sparse_entries;  ///< Sparse features for text and rare categories.
};

}  // namespace askwhen
