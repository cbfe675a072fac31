#include "config/edge_order.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <string_view>
#include <unordered_map>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"

namespace askwhen {
namespace {

using EdgeList = std::vector<problems::Edge>;

EdgeList order_named_edges(const EdgeList& edges, const std::vector<std::string>& label_columns) {
  std::unordered_map<std::string_view, const problems::Edge*> unmatched_edges;
  for (const problems::Edge& edge : edges) {
    if (edge.name.empty()) throw InputError("problem.edges: either every edge or no edge must have a name");
    if (!unmatched_edges.emplace(edge.name, &edge).second) {
      throw InputError(std::format("problem.edges: two edges have the name {}; 'name' must be each edge's label column",
                                   quote_text(edge.name)));
    }
  }
  EdgeList ordered_edges;
  for (const std::string& label_column : label_columns) {
    const auto node = unmatched_edges.extract(label_column);
    if (!node) {
      throw InputError(std::format("problem.edges: no edge has the name {}; 'name' must be each edge's label column",
                                   quote_text(label_column)));
    }
    ordered_edges.push_back(*node.mapped());
  }
  for (const problems::Edge& edge : edges) {
    if (unmatched_edges.contains(edge.name))
      throw InputError(std::format("problem.edges: the edge {} has no label column", quote_text(edge.name)));
  }
  return ordered_edges;
}

/// Returns the lowercase words of `text` except "to", each preceded by a space. ASCII punctuation separates words.
std::string normalize_edge_words(std::string_view text) {
  std::string characters = to_ascii_lowercase(text);
  std::ranges::replace_if(characters, [](char c) { return !is_letter(c) && !is_digit(c) && is_ascii({&c, 1}); }, ' ');
  std::string words;
  for (const auto word : std::views::split(characters, ' ')) {
    if (!word.empty() && std::string_view(word) != "to") words.append(" ").append_range(word);
  }
  return words;
}

std::optional<EdgeList> order_edges_by_nodes(const EdgeList& edges, const std::vector<std::string>& label_columns) {
  if (edges.size() != label_columns.size()) return {};
  // Columns that name the head first, in the order of the edges, must not be matched to the opposite edges.
  const auto names_head_first = [](const problems::Edge& edge, const std::string& label_column) {
    return normalize_edge_words(label_column).ends_with(normalize_edge_words(edge.head + ' ' + edge.tail));
  };
  if (std::ranges::equal(edges, label_columns, names_head_first)) return {};
  std::unordered_map<std::string, const problems::Edge*> unmatched_edges;
  for (const problems::Edge& edge : edges)
    unmatched_edges.emplace(normalize_edge_words(edge.tail + ' ' + edge.head), &edge);
  EdgeList ordered_edges;
  for (const std::string& label_column : label_columns) {
    std::string suffix = normalize_edge_words(label_column);
    while (!suffix.empty() && !unmatched_edges.contains(suffix)) suffix.erase(0, suffix.find(' ', 1));
    const auto node = unmatched_edges.extract(suffix);
    if (!node) return {};
    ordered_edges.push_back(*node.mapped());
  }
  return ordered_edges;
}

}  // namespace

EdgeList order_edges(const EdgeList& edges, const std::vector<std::string>& label_columns) {
  const auto has_name = [](const problems::Edge& edge) { return !edge.name.empty(); };
  if (std::ranges::any_of(edges, has_name)) return order_named_edges(edges, label_columns);
  return order_edges_by_nodes(edges, label_columns).value_or(edges);
}

}  // namespace askwhen
