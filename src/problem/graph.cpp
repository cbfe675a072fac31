#include "problem/graph.h"

#include <algorithm>
#include <utility>

namespace askwhen {
namespace {

// These two limits bound the memory of the path matrix and the time to scan it.
constexpr std::size_t max_path_count = 500;
constexpr std::size_t max_path_matrix_size = 500'000;
/// Bounds the time that the depth-first search spends on branches that do not reach the sink.
constexpr std::size_t max_path_search_steps = 1'000'000;

/// Runs a breadth-first search from `graph.source`.
std::vector<bool> find_reachable_nodes(const Graph& graph) {
  const AdjacencyList outgoing_arcs = make_adjacency_list(graph);
  std::vector<bool> is_reachable(graph.node_count);
  is_reachable[graph.source] = true;
  std::vector<std::size_t> queue{graph.source};
  for (std::size_t i = 0; i < queue.size(); ++i) {
    for (const Arc& arc : outgoing_arcs[queue[i]]) {
      if (!is_reachable[arc.head]) queue.push_back(arc.head);
      is_reachable[arc.head] = true;
    }
  }
  return is_reachable;
}

Graph reverse_graph(Graph graph) {
  std::swap(graph.source, graph.sink);
  for (Arc& arc : graph.arcs) std::swap(arc.tail, arc.head);
  return graph;
}

}  // namespace

AdjacencyList make_adjacency_list(const Graph& graph) {
  AdjacencyList outgoing_arcs(graph.node_count);
  for (const Arc& arc : graph.arcs) outgoing_arcs[arc.tail].push_back(arc);
  return outgoing_arcs;
}

void prune_graph(Graph& graph) {
  std::erase_if(graph.arcs, [&](const Arc& arc) {
    return arc.tail == arc.head || arc.head == graph.source || arc.tail == graph.sink;
  });
  const std::vector<bool> is_reachable_from_source = find_reachable_nodes(graph);
  const std::vector<bool> can_reach_sink = find_reachable_nodes(reverse_graph(graph));
  std::erase_if(graph.arcs,
                [&](const Arc& arc) { return !is_reachable_from_source[arc.tail] || !can_reach_sink[arc.head]; });
}

// The topological sort uses Kahn's algorithm.
std::optional<std::vector<Arc>> sort_arcs_topologically(const Graph& graph) {
  const AdjacencyList outgoing_arcs = make_adjacency_list(graph);
  std::vector<std::size_t> in_degrees(graph.node_count);
  for (const Arc& arc : graph.arcs) ++in_degrees[arc.head];
  std::vector<std::size_t> topological_order{graph.source};
  std::vector<std::size_t> ranks(graph.node_count);
  for (std::size_t i = 0; i < topological_order.size(); ++i) {
    ranks[topological_order[i]] = i;
    for (const Arc& arc : outgoing_arcs[topological_order[i]]) {
      if (--in_degrees[arc.head] == 0) topological_order.push_back(arc.head);
    }
  }
  // The sink is reachable from every node, so any cycle leaves the in-degree of the sink positive.
  if (in_degrees[graph.sink] > 0) return {};
  std::vector<Arc> arcs = graph.arcs;
  for (Arc& arc : arcs) arc = {ranks[arc.tail], ranks[arc.head], arc.column_index};
  std::ranges::sort(arcs, {}, [](const Arc& arc) { return std::pair(arc.head, arc.column_index); });
  return arcs;
}

std::optional<Matrix> enumerate_simple_paths(const Graph& graph) {
  struct StackFrame {
    Arc incoming_arc;
    std::size_t next_arc_index = 0;
  };
  const AdjacencyList outgoing_arcs = make_adjacency_list(graph);
  std::vector<StackFrame> stack{{.incoming_arc = {.head = graph.source}}};
  std::vector<bool> is_on_stack(graph.node_count);
  Matrix paths(0, graph.column_count);
  for (std::size_t step = 0; !stack.empty(); ++step) {
    if (step == max_path_search_steps || paths.get_row_count() > max_path_count ||
        paths.get_elements().size() > max_path_matrix_size) {
      return {};
    }
    const std::size_t node = stack.back().incoming_arc.head;
    if (node == graph.sink) {
      paths.resize(paths.get_row_count() + 1, graph.column_count);
      for (const StackFrame& frame : std::span(stack).subspan(1)) {
        paths(paths.get_row_count() - 1, frame.incoming_arc.column_index) = 1;
      }
    }
    is_on_stack[node] = stack.back().next_arc_index < outgoing_arcs[node].size();
    if (!is_on_stack[node]) {
      stack.pop_back();
    } else if (const Arc& arc = outgoing_arcs[node][stack.back().next_arc_index++]; !is_on_stack[arc.head]) {
      stack.push_back({.incoming_arc = arc});
    }
  }
  return paths;
}

}  // namespace askwhen
