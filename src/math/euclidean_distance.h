#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "askwhen/matrix.h"

namespace askwhen {

/// Returns ‖a − b‖². The shorter vector is padded with zeros.
inline double compute_squared_distance(VectorView a, VectorView b) {
  const std::size_t common_size = std::min(a.size(), b.size());
  double sum = 0;
  for (std::size_t k = 0; k < common_size; ++k) sum += (a[k] - b[k]) * (a[k] - b[k]);
  for (const double element : (a.size() > common_size ? a : b).subspan(common_size)) sum += element * element;
  return sum;
}

/// Returns the exact maximum Euclidean distance between two rows of `points` at `row_indices`, or `min_diameter` if
/// `min_diameter` is greater.
double compute_point_set_diameter(const Matrix& points, std::span<const std::uint32_t> row_indices,
                                  double min_diameter = 0);

}  // namespace askwhen
