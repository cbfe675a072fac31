#pragma once

#include <array>
#include <vector>

#include "askwhen/archive.h"
#include "features/point.h"
#include "math/covariance_functions.h"
#include "math/random.h"

namespace askwhen {

/// Extremely randomized trees on the rank coordinates of points. Each tree is trained on a subsample of the points, and
/// each leaf predicts the target of one training point.
class Forest {
 public:
  /// Trains the trees, and returns the out-of-bag prediction for each point. `targets` and `split_targets` have one
  /// row per point. Splits are scored on `split_targets`, and predictions are means of rows of `targets`.
  Matrix fit_trees(const std::vector<Point>& points, const Matrix& targets, const Matrix& split_targets,
                   Random& random);
  bool empty() const { return root_indices_.empty(); }
  /// Computes sum += weight · prediction, for the point with coordinates `ranks`.
  void add_prediction(FloatView ranks, double weight, std::span<double> sum) const;
  /// Returns the mean of `point_values`, which has one element per training point, over the leaves that contain
  /// `ranks`.
  double compute_leaf_mean(VectorView point_values, FloatView ranks) const;
  void archive(Archive& archive);

 private:
  /// More trees reduce the variance of a prediction, at a proportional cost in time.
  static constexpr std::size_t tree_count = 64;
  class TreeBuilder;

  std::uint32_t select_child(std::uint32_t node_index, FloatView ranks) const {
    return child_indices_[node_index] +
           static_cast<std::uint32_t>(ranks[coordinate_indices_[node_index]] > thresholds_[node_index]);
  }
  /// Returns, for each tree, the index of the training point in the leaf that contains `ranks`.
  std::array<std::uint32_t, tree_count> find_leaf_points(FloatView ranks) const;
  std::uint32_t find_leaf_point(std::uint32_t node_index, FloatView ranks) const;

  std::vector<std::uint32_t> root_indices_;
  // These four vectors are indexed by node. `child_indices_` stores the left child; the right child is the next node,
  // and is selected if the coordinate exceeds the threshold. A leaf has an infinite threshold and is its own left
  // child.
  std::vector<float> thresholds_;
  std::vector<std::uint32_t> coordinate_indices_;
  std::vector<std::uint32_t> child_indices_;
  std::vector<std::uint32_t> point_indices_;
  Matrix targets_;
};

}  // namespace askwhen
