// The successive shortest path algorithm for a flow of one unit through arcs with a capacity of 1.
#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <queue>
#include <utility>
#include <vector>

#include "problem/cost_scaling.h"
#include "problem/graph.h"
#include "problem/solve_timer.h"

namespace askwhen {
namespace {

class UnitFlowSolver {
 public:
  /// Saturates the arcs with a negative cost, so that no arc of the residual graph has a negative cost.
  UnitFlowSolver(const Graph& graph, VectorView costs, std::span<double> flows)
      : costs_(normalize_costs(costs)),
        flows_(flows),
        incident_arcs_(graph.node_count),
        excesses_(graph.node_count),
        potentials_(graph.node_count) {
    ++excesses_[graph.source];
    --excesses_[graph.sink];
    for (const Arc& arc : graph.arcs) {
      incident_arcs_[arc.tail].push_back(&arc);
      incident_arcs_[arc.head].push_back(&arc);
      if (costs_[arc.column_index] >= 0) continue;
      flows_[arc.column_index] = 1;
      --excesses_[arc.tail];
      ++excesses_[arc.head];
    }
  }

  void remove_excesses() {
    std::size_t iteration = 0;
    for (std::size_t node = 0; node < excesses_.size(); ++node) {
      for (; excesses_[node] > 0; --excesses_[node]) {
        SolveTimer::check_deadline_periodically(iteration++);
        augment_flow(node);
      }
    }
  }

 private:
  static std::size_t get_opposite_node(const Arc& arc, std::size_t node) {
    return arc.tail == node ? arc.head : arc.tail;
  }

  /// Runs Dijkstra's algorithm on the reduced costs, and returns the nearest node with a deficit. Such a node is
  /// reachable, because the graph has a feasible flow.
  std::size_t find_nearest_deficit(std::size_t start_node) {
    using HeapEntry = std::pair<double, std::size_t>;
    std::priority_queue<HeapEntry, std::vector<HeapEntry>, std::greater<>> heap;
    distances_.assign(excesses_.size(), std::numeric_limits<double>::infinity());
    predecessor_arcs_.resize(excesses_.size());
    distances_[start_node] = 0;
    heap.emplace(0, start_node);
    while (excesses_[heap.top().second] >= 0) {
      const auto [distance, node] = heap.top();
      heap.pop();
      if (distance > distances_[node]) continue;
      for (const Arc* arc : incident_arcs_[node]) {
        const bool is_forward = arc->tail == node;
        if (is_forward != (flows_[arc->column_index] == 0)) continue;
        const std::size_t neighbor = get_opposite_node(*arc, node);
        const double cost = is_forward ? costs_[arc->column_index] : -costs_[arc->column_index];
        // A reduced cost is negative only through rounding error.
        const double neighbor_distance = distance + std::max(0.0, cost + potentials_[node] - potentials_[neighbor]);
        if (neighbor_distance >= distances_[neighbor]) continue;
        distances_[neighbor] = neighbor_distance;
        predecessor_arcs_[neighbor] = arc;
        heap.emplace(neighbor_distance, neighbor);
      }
    }
    return heap.top().second;
  }

  void augment_flow(std::size_t start_node) {
    const std::size_t end_node = find_nearest_deficit(start_node);
    for (std::size_t node = 0; node < potentials_.size(); ++node) {
      potentials_[node] += std::min(distances_[node], distances_[end_node]);
    }
    ++excesses_[end_node];
    for (std::size_t node = end_node; node != start_node; node = get_opposite_node(*predecessor_arcs_[node], node)) {
      double& flow = flows_[predecessor_arcs_[node]->column_index];
      flow = 1 - flow;
    }
  }

  Vector costs_;
  std::span<double> flows_;
  std::vector<std::vector<const Arc*>> incident_arcs_;
  std::vector<std::ptrdiff_t> excesses_;
  Vector potentials_;
  Vector distances_;
  std::vector<const Arc*> predecessor_arcs_;
};

}  // namespace

void solve_min_cost_unit_flow(const Graph& graph, VectorView costs, std::span<double> solution) {
  UnitFlowSolver(graph, costs, solution).remove_excesses();
}

}  // namespace askwhen
