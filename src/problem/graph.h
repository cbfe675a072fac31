#pragma once

#include <optional>
#include <span>
#include <vector>

#include "problem/simd_solvers.h"

namespace askwhen {

/// A directed graph with the end nodes of a shortest path problem.
struct Graph {
  std::size_t node_count = 0;
  std::size_t source = 0;
  std::size_t sink = 0;
  std::size_t column_count = 0;  ///< The number of label columns, which `prune_graph` does not change.
  std::vector<Arc> arcs{};
};

/// The outgoing arcs of each node.
using AdjacencyList = std::vector<std::vector<Arc>>;

AdjacencyList make_adjacency_list(const Graph& graph);

/// Removes self-loops, arcs into the source, arcs out of the sink, and arcs that lie on no source-to-sink walk.
/// `graph.arcs` becomes empty if the sink is unreachable.
void prune_graph(Graph& graph);

/// Renumbers the nodes of a pruned graph in topological order, and returns the arcs in the order that
/// `solve_dag_shortest_paths` requires. Returns `std::nullopt` if `graph` has a cycle.
std::optional<std::vector<Arc>> sort_arcs_topologically(const Graph& graph);

/// Returns the incidence vector of every simple source-to-sink path, one per row. Returns `std::nullopt` if the
/// enumeration exceeds its size or step limit.
std::optional<Matrix> enumerate_simple_paths(const Graph& graph);

/// Sets the arcs of the shortest simple path of a pruned graph to 1 in `solution`. `costs` may have any sign, and
/// `outgoing_arcs` must equal `make_adjacency_list(graph)`.
void solve_shortest_simple_path(const Graph& graph, const AdjacencyList& outgoing_arcs, VectorView costs,
                                std::span<double> solution);

/// Sets the arcs of a minimum-cost flow of one unit to 1 in the zero-initialized `solution`. Each arc of the pruned
/// graph has a capacity of 1, so the flow is a path plus any negative cycles.
void solve_min_cost_unit_flow(const Graph& graph, VectorView costs, std::span<double> solution);

}  // namespace askwhen
