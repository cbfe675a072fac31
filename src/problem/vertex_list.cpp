#include "problem/vertex_list.h"

#include <algorithm>
#include <utility>

namespace askwhen {

VertexList::VertexList(Matrix vertices, VectorView auxiliary_costs) : vertices_(std::move(vertices)) {
  for (std::size_t i = 0; i < vertices_.get_row_count(); ++i) {
    const VectorView vertex = vertices_.get_row(i);
    for (std::size_t j = 0; j + auxiliary_costs.size() < vertex.size(); ++j) {
      if (vertex[j] != 0) sparse_vertices_.terms.push_back({j, vertex[j]});
    }
    sparse_vertices_.end_offsets.push_back(sparse_vertices_.terms.size());
    sparse_vertices_.constant_costs.push_back(
        compute_dot_product(vertex.last(auxiliary_costs.size()), auxiliary_costs));
  }
}

VectorView VertexList::find_min_cost_vertex(VectorView costs) const {
  std::size_t best_index = 0;
  find_min_cost_points(sparse_vertices_, make_row_view(costs), {&best_index, 1});
  return vertices_.get_row(best_index);
}

void VertexList::find_min_cost_vertex(const Matrix& costs, Matrix& solutions) const {
  thread_local std::vector<std::size_t> best_indices;
  best_indices.resize(costs.get_row_count());
  find_min_cost_points(sparse_vertices_, make_view(costs), best_indices);
  for (std::size_t i = 0; i < costs.get_row_count(); ++i) {
    std::ranges::copy(vertices_.get_row(best_indices[i]), solutions.get_row(i).begin());
  }
}

}  // namespace askwhen
