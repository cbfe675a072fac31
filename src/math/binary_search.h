#pragma once

#include "askwhen/matrix.h"

namespace askwhen {

/// Returns the index of the first element of `values` that does not satisfy `predicate`. `values` must be partitioned
/// by `predicate`. This is a branchless std::partition_point, which avoids branch mispredictions on random queries.
template <class Predicate>
std::size_t find_partition_index(VectorView values, Predicate predicate) {
  std::size_t first_index = 0;
  for (std::size_t range_size = values.size() + 1; range_size > 1; range_size -= range_size / 2) {
    first_index += static_cast<std::size_t>(predicate(values[first_index + range_size / 2 - 1])) * (range_size / 2);
  }
  return first_index;
}

}  // namespace askwhen
