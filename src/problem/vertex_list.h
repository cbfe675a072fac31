#pragma once

#include "askwhen/matrix.h"
#include "problem/simd_solvers.h"

namespace askwhen {

/// An explicitly enumerated feasible set, which is optimized by a linear scan.
class VertexList {
 public:
  /// `vertices` must have at least one row. `auxiliary_costs` contains the constant costs of its trailing columns.
  explicit VertexList(Matrix vertices, VectorView auxiliary_costs = {});

  const Matrix& get_vertices() const { return vertices_; }
  /// Returns the minimum-cost vertex, where `costs` applies to the leading columns. Ties are broken by the lowest
  /// index.
  VectorView find_min_cost_vertex(VectorView costs) const;
  /// Writes the minimum-cost vertex for each row of `costs` to `solutions`, which must already have the output shape.
  void find_min_cost_vertex(const Matrix& costs, Matrix& solutions) const;

 private:
  Matrix vertices_;
  SparsePoints sparse_vertices_;
};

}  // namespace askwhen
