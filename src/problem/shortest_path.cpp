#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/problem.h"
#include "base/format.h"
#include "math/vectors.h"
#include "problem/graph.h"
#include "problem/solve_timer.h"
#include "problem/vertex_list.h"

namespace askwhen::problems {
namespace {

/// A grid has about two label columns per node, so this limit bounds the size of a label.
constexpr std::size_t max_grid_node_count = 1'000'000;

/// Uses the first applicable method: dynamic programming on an acyclic graph, a scan of the enumerated paths, or
/// `solve_shortest_simple_path`.
class ShortestPath final : public Problem {
 public:
  ShortestPath(Graph pruned_graph, Sense sense, double time_limit)
      : Problem(Form::polytope, sense, pruned_graph.column_count),
        time_limit_(time_limit),
        graph_(std::move(pruned_graph)),
        dag_arcs_(sort_arcs_topologically(graph_)) {
    if (!dag_arcs_) outgoing_arcs_ = make_adjacency_list(graph_);
    if (auto paths = enumerate_simple_paths(graph_)) path_list_.emplace(std::move(*paths));
  }

  const Matrix* get_vertices() const override { return path_list_ ? &path_list_->get_vertices() : nullptr; }
  /// With a negative cycle, the shortest simple path is NP-hard.
  bool is_hard_for_negative_costs() const override { return !dag_arcs_ && !path_list_; }

  void solve_relaxation(VectorView costs, Vector& solution) const override {
    // `solve` also reports invalid costs.
    if (!is_hard_for_negative_costs() || !has_negative_cost(costs) || costs.size() != graph_.column_count ||
        !std::ranges::all_of(costs, [](double cost) { return std::isfinite(cost); })) {
      solve(costs, solution);
      return;
    }
    Vector signed_costs(costs.size());
    add_scaled(signed_costs, get_sign(), costs);
    solution.assign(costs.size(), 0.0);
    const SolveTimer timer("shortest path", time_limit_);
    solve_min_cost_unit_flow(graph_, signed_costs, solution);
  }

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override {
    if (dag_arcs_) {
      solve_dag_shortest_paths(*dag_arcs_, make_row_view(costs), make_row_view(solution));
    } else if (path_list_) {
      std::ranges::copy(path_list_->find_min_cost_vertex(costs), solution.begin());
    } else {
      const SolveTimer timer("shortest path", time_limit_);
      solve_shortest_simple_path(graph_, outgoing_arcs_, costs, solution);
    }
  }

  void minimise_rows(const Matrix& costs, Matrix& solutions) const override {
    if (dag_arcs_) {
      solve_dag_shortest_paths(*dag_arcs_, make_view(costs), make_view(solutions));
    } else if (path_list_) {
      path_list_->find_min_cost_vertex(costs, solutions);
    } else {
      Problem::minimise_rows(costs, solutions);
    }
  }

 private:
  double time_limit_;
  Graph graph_;
  std::optional<std::vector<Arc>> dag_arcs_;  ///< The topologically sorted arcs, if `graph_` is acyclic.
  AdjacencyList outgoing_arcs_;
  std::optional<VertexList> path_list_;
};

}  // namespace

ProblemPointer shortest_path(Grid grid, Sense sense) {
  if (grid.row_count == 0 || grid.column_count > max_grid_node_count / grid.row_count ||
      grid.row_count * grid.column_count < 2) {
    throw InputError(std::format("invalid grid size {} by {}: the number of nodes must be from 2 to {}", grid.row_count,
                                 grid.column_count, max_grid_node_count));
  }
  Graph graph{.node_count = grid.row_count * grid.column_count, .sink = grid.row_count * grid.column_count - 1};
  const auto add_arc = [&](std::size_t tail, std::size_t head) {
    graph.arcs.push_back({tail, head, graph.column_count++});
  };
  for (std::size_t row_begin = 0; row_begin < graph.node_count; row_begin += grid.column_count) {
    const std::size_t row_end = row_begin + grid.column_count;
    for (std::size_t node = row_begin; node + 1 < row_end; ++node) add_arc(node, node + 1);
    for (std::size_t node = row_begin; node < row_end && row_end < graph.node_count; ++node) {
      add_arc(node, node + grid.column_count);
    }
  }
  return std::make_shared<ShortestPath>(std::move(graph), sense, default_time_limit);
}

ProblemPointer shortest_path(const std::vector<Edge>& edges, const std::string& source, const std::string& sink,
                             Sense sense, double time_limit) {
  std::unordered_map<std::string, std::size_t> index_by_name;
  const auto intern_node = [&](const std::string& name) {
    return index_by_name.try_emplace(name, index_by_name.size()).first->second;
  };
  Graph graph;
  for (const Edge& edge : edges) {
    graph.arcs.push_back({intern_node(edge.tail), intern_node(edge.head), graph.column_count++});
  }
  for (const std::string& endpoint : {source, sink}) {
    if (index_by_name.contains(endpoint)) continue;
    throw InputError(
        std::format("no edge has the endpoint '{}'; the source and the sink must be nodes of the graph", endpoint));
  }
  if (source == sink) throw InputError(std::format("'{}' is both the source and the sink; they must differ", source));
  graph.node_count = index_by_name.size();
  graph.source = index_by_name.at(source);
  graph.sink = index_by_name.at(sink);
  prune_graph(graph);
  if (graph.arcs.empty()) {
    throw InputError(std::format(
        "there is no path from '{}' to '{}'; edges are directed from tail to head, so list an undirected edge in both "
        "directions",
        source, sink));
  }
  return std::make_shared<ShortestPath>(std::move(graph), sense, time_limit);
}

}  // namespace askwhen::problems
