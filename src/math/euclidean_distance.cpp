#include "math/euclidean_distance.h"

#include <cmath>
#include <functional>
#include <utility>

#include "math/vectors.h"

namespace askwhen {

// By the triangle inequality, the distance between two points is at most the sum of their distances from the centroid.
// This bound prunes most pairs.
double compute_point_set_diameter(const Matrix& points, std::span<const std::uint32_t> row_indices,
                                  double min_diameter) {
  const auto compute_distance = [](VectorView a, VectorView b) { return std::sqrt(compute_squared_distance(a, b)); };
  Vector centroid(points.get_column_count());
  for (const std::uint32_t row_index : row_indices) {
    add_scaled(centroid, 1 / static_cast<double>(row_indices.size()), points.get_row(row_index));
  }
  std::vector<std::pair<double, std::uint32_t>> radii;
  radii.reserve(row_indices.size());
  for (const std::uint32_t row_index : row_indices) {
    radii.emplace_back(compute_distance(points.get_row(row_index), centroid), row_index);
  }
  std::ranges::sort(radii, std::greater{});
  double diameter = min_diameter;
  for (std::size_t i = 0; i < radii.size(); ++i) {
    for (std::size_t j = i + 1; j < radii.size() && radii[i].first + radii[j].first > diameter; ++j) {
      diameter = std::max(diameter, compute_distance(points.get_row(radii[i].second), points.get_row(radii[j].second)));
    }
  }
  return diameter;
}

}  // namespace askwhen
