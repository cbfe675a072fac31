#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "math/vectors.h"

// These solvers process one row of costs per SIMD lane. The result for a row is independent of the other rows.
namespace askwhen {

/// A directed edge between two node indices.
struct Arc {
  std::size_t tail = 0;
  std::size_t head = 0;
  std::size_t column_index = 0;  ///< The index of the label column that contains the cost of the arc.
};

/// For each row of `costs`, sets the arcs of the shortest path from node 0 to the last node to 1 in `solutions`.
/// `arcs` must be sorted by head, satisfy tail < head, and enter every node except 0. Ties between the incoming arcs of
/// a node are broken by the lowest index in `arcs`.
void solve_dag_shortest_paths(std::span<const Arc> arcs, MatrixView<const double> costs, MatrixView<double> solutions);

/// A list of points in compressed sparse row format.
struct SparsePoints {
  struct Term {
    std::size_t column_index = 0;
    double value = 0;
  };
  std::vector<Term> terms;
  std::vector<std::size_t> end_offsets;  ///< For each point, the index in `terms` one past its last term.
  Vector constant_costs;                 ///< For each point, a constant that is added to its cost.
};

/// For each row of `costs`, writes the index of the minimum-cost point to `point_indices`. Ties are broken by the
/// lowest index.
void find_min_cost_points(const SparsePoints& points, MatrixView<const double> costs,
                          std::span<std::size_t> point_indices);

}  // namespace askwhen
