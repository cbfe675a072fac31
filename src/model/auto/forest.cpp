#include "model/auto/forest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace askwhen {
namespace {

/// This many trees are traversed in an interleaved order, so that their memory loads overlap.
constexpr std::size_t interleaved_tree_count = 8;
/// Each tree omits one of this many folds, which provides the out-of-bag predictions. With more folds, each tree has
/// more training points, but each out-of-bag prediction averages fewer trees.
constexpr std::size_t forest_fold_count = 4;
/// Bounds the cost of a split when there are many coordinates.
constexpr std::size_t max_split_candidates = 24;
/// Each tree scores splits on this many random projections of the split targets, so that the cost of a split does not
/// depend on the output count.
constexpr std::size_t sketch_size = 8;
using Sketch = std::array<float, sketch_size>;

/// Returns the number of coordinates to evaluate at a node: 2/5 of `coordinate_count`, rounded up and capped. More
/// candidates improve each split, but increase the correlation between trees.
std::size_t compute_split_candidate_count(std::size_t coordinate_count) {
  return std::min((2 * coordinate_count + 4) / 5, max_split_candidates);
}

void add_scaled_sketch(Sketch& sum, float scale, const Sketch& sketch) {
  for (std::size_t k = 0; k < sketch_size; ++k) sum[k] += scale * sketch[k];
}

float compute_squared_sketch_norm(const Sketch& sketch) {
  return std::inner_product(sketch.begin(), sketch.end(), sketch.begin(), 0.0F);
}

std::vector<Sketch> make_sketches(const Matrix& split_targets, Random& random) {
  Matrix projection(split_targets.get_column_count(), sketch_size);
  for (std::size_t k = 0; k < projection.get_row_count(); ++k) {
    for (std::size_t j = 0; j < sketch_size; ++j) {
      projection(k, j) =
          projection.get_row_count() <= sketch_size ? static_cast<double>(j == k) : random.draw_uniform(-1, 1);
    }
  }
  Matrix projected_targets(split_targets.get_row_count(), sketch_size);
  add_product(make_view(projected_targets), 1, make_view(split_targets), make_view(projection));
  double max_magnitude = std::numeric_limits<double>::min();
  for (const double element : projected_targets.get_elements())
    max_magnitude = std::max(max_magnitude, std::abs(element));
  std::vector<Sketch> sketches(projected_targets.get_row_count());
  for (std::size_t i = 0; i < projected_targets.get_row_count(); ++i) {
    for (std::size_t j = 0; j < sketch_size; ++j) {
      sketches[i][j] = static_cast<float>(projected_targets(i, j) / max_magnitude);
    }
  }
  return sketches;
}

}  // namespace

class Forest::TreeBuilder {
 public:
  TreeBuilder(Forest& forest, const std::vector<Point>& points, Random& random)
      : forest_(forest),
        random_(random),
        ranks_(points.front().ranks.size(), points.size()),
        coordinate_order_(ranks_.get_row_count()) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      for (std::size_t j = 0; j < ranks_.get_row_count(); ++j) ranks_(j, i) = points[i].ranks[j];
    }
    std::iota(coordinate_order_.begin(), coordinate_order_.end(), 0U);
  }

  /// Appends a tree trained on `point_indices` to the forest, and returns the index of its root. Reorders
  /// `point_indices`.
  std::uint32_t build_tree(std::span<std::uint32_t> point_indices, const Matrix& split_targets) {
    sketches_ = make_sketches(split_targets, random_);
    const std::uint32_t root_index = add_leaf(point_indices);
    std::vector<std::pair<std::uint32_t, std::span<std::uint32_t>>> node_stack{{root_index, point_indices}};
    while (!node_stack.empty()) {
      const auto [node_index, node_points] = node_stack.back();
      node_stack.pop_back();
      const Split split = find_best_split(node_points);
      if (split.score < 0) continue;
      const auto right_points = std::ranges::partition(node_points, [&](std::uint32_t point_index) {
        return ranks_(split.coordinate_index, point_index) <= split.threshold;
      });
      const std::array partitions{node_points.first(node_points.size() - right_points.size()),
                                  node_points.last(right_points.size())};
      forest_.thresholds_[node_index] = split.threshold;
      forest_.coordinate_indices_[node_index] = split.coordinate_index;
      forest_.child_indices_[node_index] = static_cast<std::uint32_t>(forest_.child_indices_.size());
      for (const auto child_points : partitions) node_stack.emplace_back(add_leaf(child_points), child_points);
    }
    return root_index;
  }

 private:
  struct Split {
    float score = -1;  ///< Negative if the node cannot be split.
    std::uint32_t coordinate_index = 0;
    float threshold = 0;
  };

  std::uint32_t add_leaf(std::span<const std::uint32_t> point_indices) {
    const auto node_index = static_cast<std::uint32_t>(forest_.child_indices_.size());
    forest_.thresholds_.push_back(std::numeric_limits<float>::infinity());
    forest_.coordinate_indices_.push_back(0);
    forest_.child_indices_.push_back(node_index);
    forest_.point_indices_.push_back(point_indices[random_.draw_index(point_indices.size())]);
    return node_index;
  }

  Split find_best_split(std::span<const std::uint32_t> point_indices) {
    const auto has_different_sketch = [&](std::uint32_t i) { return sketches_[i] != sketches_[point_indices[0]]; };
    if (std::ranges::none_of(point_indices, has_different_sketch)) return {};
    Sketch node_sum{};
    for (const std::uint32_t i : point_indices) add_scaled_sketch(node_sum, 1, sketches_[i]);
    const auto point_count = static_cast<float>(point_indices.size());
    Split best_split;
    std::size_t remaining_candidate_count = compute_split_candidate_count(coordinate_order_.size());
    for (std::size_t k = 0; k < coordinate_order_.size() && remaining_candidate_count > 0; ++k) {
      std::swap(coordinate_order_[k], coordinate_order_[k + random_.draw_index(coordinate_order_.size() - k)]);
      const FloatView ranks = ranks_.get_row(coordinate_order_[k]);
      float min_rank = ranks[point_indices[0]];
      float max_rank = min_rank;
      for (const std::uint32_t i : point_indices) {
        min_rank = std::min(min_rank, ranks[i]);
        max_rank = std::max(max_rank, ranks[i]);
      }
      const auto threshold = static_cast<float>(random_.draw_uniform(min_rank, max_rank));
      if (threshold >= max_rank) continue;
      --remaining_candidate_count;
      Sketch left_sum{};
      float left_count = 0;
      for (const std::uint32_t i : point_indices) {
        const auto left_indicator = static_cast<float>(ranks[i] <= threshold);
        add_scaled_sketch(left_sum, left_indicator, sketches_[i]);
        left_count += left_indicator;
      }
      // `score` is the reduction in squared error, divided by `point_count`.
      add_scaled_sketch(left_sum, -left_count / point_count, node_sum);
      const float score = compute_squared_sketch_norm(left_sum) / (left_count * (point_count - left_count));
      if (score > best_split.score) best_split = {score, coordinate_order_[k], threshold};
    }
    return best_split;
  }

  Forest& forest_;
  Random& random_;
  BasicMatrix<float> ranks_;  ///< One row per coordinate, and one column per point.
  std::vector<std::uint32_t> coordinate_order_;
  std::vector<Sketch> sketches_;
};

std::uint32_t Forest::find_leaf_point(std::uint32_t node_index, FloatView ranks) const {
  while (child_indices_[node_index] != node_index) node_index = select_child(node_index, ranks);
  return point_indices_[node_index];
}

Matrix Forest::fit_trees(const std::vector<Point>& points, const Matrix& targets, const Matrix& split_targets,
                         Random& random) {
  *this = {};
  targets_ = targets;
  TreeBuilder builder(*this, points, random);
  std::vector<std::uint32_t> permutation(points.size());
  std::iota(permutation.begin(), permutation.end(), 0U);
  const auto in_bag_count = (forest_fold_count - 1) * points.size() / forest_fold_count;
  Matrix out_of_bag_predictions(targets.get_row_count(), targets.get_column_count());
  Vector out_of_bag_counts(points.size());
  for (std::size_t tree_index = 0; tree_index < tree_count; ++tree_index) {
    // Consecutive trees omit consecutive folds of one permutation, so all points are in-bag about equally often.
    if (tree_index % forest_fold_count == 0) random.shuffle_range(permutation);
    const auto in_bag_end = permutation.begin() + static_cast<std::ptrdiff_t>(in_bag_count);
    std::ranges::rotate(permutation, in_bag_end);
    std::vector<std::uint32_t> in_bag_indices(permutation.begin(), in_bag_end);
    root_indices_.push_back(builder.build_tree(in_bag_indices, split_targets));
    for (const std::uint32_t i : std::span(permutation).subspan(in_bag_count)) {
      add_scaled(out_of_bag_predictions.get_row(i), 1,
                 targets.get_row(find_leaf_point(root_indices_.back(), points[i].ranks)));
      out_of_bag_counts[i] += 1;
    }
  }
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (double& prediction : out_of_bag_predictions.get_row(i)) prediction /= std::max(out_of_bag_counts[i], 1.0);
  }
  return out_of_bag_predictions;
}

std::array<std::uint32_t, Forest::tree_count> Forest::find_leaf_points(FloatView ranks) const {
  std::array<std::uint32_t, tree_count> indices{};
  std::ranges::copy(root_indices_, indices.begin());
  for (std::size_t tree_index = 0; tree_index < tree_count; tree_index += interleaved_tree_count) {
    for (std::uint32_t changed_bits = 1; changed_bits != 0;) {
      changed_bits = 0;
      for (std::uint32_t& node_index : std::span(indices).subspan(tree_index).first<interleaved_tree_count>()) {
        const std::uint32_t child_index = select_child(node_index, ranks);
        changed_bits |= child_index ^ node_index;
        node_index = child_index;
      }
    }
  }
  for (std::uint32_t& index : indices) index = point_indices_[index];
  return indices;
}

void Forest::add_prediction(FloatView ranks, double weight, std::span<double> sum) const {
  const std::array leaf_points = find_leaf_points(ranks);
  for (std::size_t k = 0; k < targets_.get_column_count(); ++k) {
    double target_sum = 0;
    for (const std::uint32_t point_index : leaf_points) target_sum += targets_(point_index, k);
    sum[k] += weight / tree_count * target_sum;
  }
}

double Forest::compute_leaf_mean(VectorView point_values, FloatView ranks) const {
  double sum = 0;
  for (const std::uint32_t point_index : find_leaf_points(ranks)) sum += point_values[point_index];
  return sum / tree_count;
}

void Forest::archive(Archive& archive) {
  archive("root_indices", root_indices_)("thresholds", thresholds_)("coordinate_indices", coordinate_indices_);
  archive("child_indices", child_indices_)("point_indices", point_indices_)("targets", targets_);
}

}  // namespace askwhen
