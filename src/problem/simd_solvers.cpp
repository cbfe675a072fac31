#include "problem/simd_solvers.h"

#include <cstdint>
#include <limits>

#include "math/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "problem/simd_solvers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace askwhen::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Gathers `costs(row + lane, column)` into each lane.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_column(Tag tag, const MatrixView<const double>& costs, std::size_t row,
                                    std::size_t column) {
  const hn::RebindToSigned<Tag> index_tag;
  const auto offsets = hn::Mul(hn::Iota(index_tag, 0), hn::Set(index_tag, static_cast<std::int64_t>(costs.row_stride)));
  return hn::GatherIndex(tag, &costs(row, column), offsets);
}

/// Solves shortest paths by dynamic programming, starting at `row`, while the remaining rows fill every lane. Returns
/// the index of the first unprocessed row.
template <class Tag>
HWY_INLINE std::size_t solve_path_batches(Tag tag, std::span<const Arc> arcs, const MatrixView<const double> costs,
                                          const MatrixView<double> solutions, std::size_t row) {
  const hn::RebindToSigned<Tag> index_tag;
  const std::size_t lane_count = hn::Lanes(tag);
  if (row + lane_count > costs.row_count) return row;
  const std::size_t sink = arcs.back().head;
  thread_local Vector distance_buffer;
  thread_local std::vector<std::int64_t> predecessor_buffer;
  distance_buffer.resize((sink + 1) * lane_count);
  predecessor_buffer.resize((sink + 1) * lane_count);
  double* distances = distance_buffer.data();
  std::int64_t* predecessor_arcs = predecessor_buffer.data();
  hn::StoreU(hn::Zero(tag), tag, distances);
  for (; row + lane_count <= costs.row_count; row += lane_count) {
    auto min_distance = hn::Zero(tag);
    auto best_arc_index = hn::Zero(index_tag);
    std::size_t node = 0;
    for (std::size_t i = 0; i < arcs.size(); ++i) {
      const Arc arc = arcs[i];
      const auto distance =
          hn::Add(hn::LoadU(tag, distances + arc.tail * lane_count), load_column(tag, costs, row, arc.column_index));
      // The first incoming arc of a node initializes `min_distance` in every lane.
      const auto update_mask =
          hn::Or(hn::Lt(distance, min_distance), hn::FirstN(tag, arc.head == node ? 0 : lane_count));
      node = arc.head;
      min_distance = hn::IfThenElse(update_mask, distance, min_distance);
      best_arc_index = hn::IfThenElse(hn::RebindMask(index_tag, update_mask),
                                      hn::Set(index_tag, static_cast<std::int64_t>(i)), best_arc_index);
      hn::StoreU(min_distance, tag, distances + node * lane_count);
      hn::StoreU(best_arc_index, index_tag, predecessor_arcs + node * lane_count);
    }
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      for (node = sink; node != 0;) {
        const Arc& arc = arcs[static_cast<std::size_t>(predecessor_arcs[node * lane_count + lane])];
        solutions(row + lane, arc.column_index) = 1;
        node = arc.tail;
      }
    }
  }
  return row;
}

void solve_path_rows(std::span<const Arc> arcs, MatrixView<const double> costs, MatrixView<double> solutions) {
  const std::size_t next_row = solve_path_batches(hn::ScalableTag<double>(), arcs, costs, solutions, 0);
  solve_path_batches(hn::CappedTag<double, 1>(), arcs, costs, solutions, next_row);
}

/// Finds the minimum-cost point of each row, starting at `row`, while the remaining rows fill every lane. Returns the
/// index of the first unprocessed row.
template <class Tag>
HWY_INLINE std::size_t scan_point_batches(Tag tag, const SparsePoints& points, const MatrixView<const double> costs,
                                          std::span<std::size_t> point_indices, std::size_t row) {
  const hn::RebindToUnsigned<Tag> index_tag;
  const std::size_t lane_count = hn::Lanes(tag);
  if (row + lane_count > costs.row_count) return row;
  thread_local Vector transpose_buffer;
  transpose_buffer.resize(costs.column_count * lane_count);
  double* transposed_costs = transpose_buffer.data();
  for (; row + lane_count <= costs.row_count; row += lane_count) {
    for (std::size_t j = 0; j < costs.column_count; ++j) {
      hn::StoreU(load_column(tag, costs, row, j), tag, transposed_costs + j * lane_count);
    }
    auto min_cost = hn::Set(tag, std::numeric_limits<double>::infinity());
    auto best_index = hn::Zero(index_tag);
    for (std::size_t point_index = 0, term_index = 0; point_index < points.end_offsets.size(); ++point_index) {
      auto cost = hn::Set(tag, points.constant_costs[point_index]);
      for (; term_index < points.end_offsets[point_index]; ++term_index) {
        const SparsePoints::Term& term = points.terms[term_index];
        cost = hn::MulAdd(hn::Set(tag, term.value), hn::LoadU(tag, transposed_costs + term.column_index * lane_count),
                          cost);
      }
      const auto update_mask = hn::Lt(cost, min_cost);
      min_cost = hn::IfThenElse(update_mask, cost, min_cost);
      best_index = hn::IfThenElse(hn::RebindMask(index_tag, update_mask), hn::Set(index_tag, point_index), best_index);
    }
    hn::StoreU(best_index, index_tag, point_indices.data() + row);
  }
  return row;
}

void scan_point_rows(const SparsePoints& points, MatrixView<const double> costs, std::span<std::size_t> point_indices) {
  const std::size_t next_row = scan_point_batches(hn::ScalableTag<double>(), points, costs, point_indices, 0);
  scan_point_batches(hn::CappedTag<double, 1>(), points, costs, point_indices, next_row);
}

}  // namespace askwhen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace askwhen {

void solve_dag_shortest_paths(std::span<const Arc> arcs, MatrixView<const double> costs, MatrixView<double> solutions) {
  HWY_EXPORT_T(dispatch_table, solve_path_rows);
  HWY_DYNAMIC_DISPATCH_T(dispatch_table)(arcs, costs, solutions);
}

void find_min_cost_points(const SparsePoints& points, MatrixView<const double> costs,
                          std::span<std::size_t> point_indices) {
  HWY_EXPORT_T(dispatch_table, scan_point_rows);
  HWY_DYNAMIC_DISPATCH_T(dispatch_table)(points, costs, point_indices);
}

}  // namespace askwhen
#endif
