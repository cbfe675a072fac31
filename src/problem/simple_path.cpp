#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "problem/binary_program.h"
#include "problem/graph.h"
#include "problem/solve_timer.h"

namespace askwhen {
namespace {

/// The tentative distance from the source and the predecessor arc of each node.
struct ShortestPathTree {
  Vector distances;
  std::vector<const Arc*> predecessor_arcs;

  void reset_distances(const Graph& graph) {
    distances.assign(graph.node_count, std::numeric_limits<double>::infinity());
    predecessor_arcs.assign(graph.node_count, nullptr);
    distances[graph.source] = 0;
  }

  /// Returns whether the distance of `arc.head` decreased.
  bool relax_arc(const Arc& arc, VectorView costs) {
    const double distance = distances[arc.tail] + costs[arc.column_index];
    if (distance >= distances[arc.head]) return false;
    distances[arc.head] = distance;
    predecessor_arcs[arc.head] = &arc;
    return true;
  }

  /// Sets the arcs of the path to the sink to 1 in `solution`. Returns false if rounding error or overflow has left the
  /// predecessor chain incomplete or cyclic.
  bool reconstruct_path(const Graph& graph, std::span<double> solution) const {
    for (std::size_t node = graph.sink; node != graph.source; node = predecessor_arcs[node]->tail) {
      if (predecessor_arcs[node] == nullptr || solution[predecessor_arcs[node]->column_index] != 0) return false;
      solution[predecessor_arcs[node]->column_index] = 1;
    }
    return true;
  }
};

void run_dijkstra(const Graph& graph, const AdjacencyList& outgoing_arcs, VectorView costs, ShortestPathTree& tree) {
  thread_local std::vector<std::pair<double, std::size_t>> heap;
  heap.assign(1, {0.0, graph.source});
  while (!heap.empty() && heap.front().second != graph.sink) {
    std::ranges::pop_heap(heap, std::greater<>());
    const auto [distance, node] = heap.back();
    heap.pop_back();
    if (distance > tree.distances[node]) continue;
    for (const Arc& arc : outgoing_arcs[node]) {
      if (!tree.relax_arc(arc, costs)) continue;
      heap.emplace_back(tree.distances[arc.head], arc.head);
      std::ranges::push_heap(heap, std::greater<>());
    }
  }
}

/// Returns false if `graph` has a negative cycle.
bool run_bellman_ford(const Graph& graph, VectorView costs, ShortestPathTree& tree) {
  for (std::size_t iteration = 0; iteration < graph.node_count; ++iteration) {
    SolveTimer::check_deadline_periodically(iteration);
    bool has_changed = false;
    for (const Arc& arc : graph.arcs) has_changed = tree.relax_arc(arc, costs) || has_changed;
    if (!has_changed) return true;
  }
  return false;
}

/// Adds generalized cutset inequalities: the flow into each node of `subset` must not exceed the flow into `subset`.
void add_subtour_constraints(BinaryProgram& program, const Graph& graph, const std::vector<std::size_t>& subset) {
  std::vector<bool> is_in_subset(graph.node_count);
  for (const std::size_t node : subset) is_in_subset[node] = true;
  for (const std::size_t node : subset) {
    SolveTimer::check_deadline();
    Vector coefficients(graph.column_count);
    for (const Arc& arc : graph.arcs) {
      coefficients[arc.column_index] =
          (is_in_subset[arc.head] && !is_in_subset[arc.tail] ? 1 : 0) - (arc.head == node ? 1 : 0);
    }
    program.add_constraint(0, coefficients, std::numeric_limits<double>::infinity());
  }
}

/// Returns a unit-flow program. Each solution is a path plus any node-disjoint cycles of three or more arcs.
BinaryProgram make_unit_flow_program(const Graph& graph, const AdjacencyList& outgoing_arcs) {
  BinaryProgram program("shortest path", graph.column_count);
  Vector pruned_arc_mask(graph.column_count, 1);
  for (const Arc& arc : graph.arcs) {
    pruned_arc_mask[arc.column_index] = 0;
    if (arc.tail < arc.head && std::ranges::contains(outgoing_arcs[arc.head], arc.tail, &Arc::head)) {
      add_subtour_constraints(program, graph, {arc.tail, arc.head});
    }
  }
  program.add_constraint(0, pruned_arc_mask, 0);
  for (std::size_t node = 0; node < graph.node_count; ++node) {
    if (outgoing_arcs[node].empty()) continue;
    SolveTimer::check_deadline();
    Vector coefficients(graph.column_count);
    for (const Arc& arc : outgoing_arcs[node]) coefficients[arc.column_index] = 1;
    program.add_constraint(node == graph.source ? 1 : 0, coefficients, 1);
    if (node == graph.source) continue;
    for (const Arc& arc : graph.arcs) coefficients[arc.column_index] -= arc.head == node ? 1 : 0;
    program.add_constraint(0, coefficients, 0);
  }
  return program;
}

/// Solves the unit-flow program repeatedly, and adds constraints against its subtours until the optimum is a path.
void solve_by_subtour_elimination(const Graph& graph, const AdjacencyList& outgoing_arcs, VectorView costs,
                                  std::span<double> solution) {
  BinaryProgram program = make_unit_flow_program(graph, outgoing_arcs);
  for (bool has_subtour = true; has_subtour;) {
    program.minimize_cost(costs, solution);
    std::vector<std::optional<std::size_t>> successors(graph.node_count);
    for (const Arc& arc : graph.arcs) {
      if (solution[arc.column_index] != 0) successors[arc.tail] = arc.head;
    }
    // Removes the path or cycle that starts at `node` from `successors`, and returns its nodes.
    const auto extract_component = [&](std::size_t node) {
      std::vector<std::size_t> component;
      while (const auto successor = std::exchange(successors[node], std::nullopt)) {
        component.push_back(std::exchange(node, *successor));
      }
      return component;
    };
    extract_component(graph.source);
    has_subtour = false;
    for (std::size_t node = 0; node < graph.node_count; ++node) {
      if (!successors[node]) continue;
      add_subtour_constraints(program, graph, extract_component(node));
      has_subtour = true;
    }
  }
}

}  // namespace

void solve_shortest_simple_path(const Graph& graph, const AdjacencyList& outgoing_arcs, VectorView costs,
                                std::span<double> solution) {
  thread_local ShortestPathTree tree;
  tree.reset_distances(graph);
  bool has_negative_cycle = false;
  if (std::ranges::all_of(graph.arcs, [&](const Arc& arc) { return costs[arc.column_index] >= 0; })) {
    run_dijkstra(graph, outgoing_arcs, costs, tree);
  } else {
    has_negative_cycle = !run_bellman_ford(graph, costs, tree);
  }
  if (has_negative_cycle || !tree.reconstruct_path(graph, solution)) {
    solve_by_subtour_elimination(graph, outgoing_arcs, costs, solution);
  }
}

}  // namespace askwhen
