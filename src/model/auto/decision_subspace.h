#pragma once

#include "askwhen/archive.h"
#include "askwhen/problem.h"
#include "math/random.h"

namespace askwhen {

/// The subspace in which solutions vary, and therefore in which a cost error can change a decision. For example, a
/// constant added to every edge cost of a grid is orthogonal to this subspace.
class DecisionSubspace {
 public:
  /// Estimates the covariance of the solutions of `problem`, for cost vectors sampled around the rows of `labels`.
  void fit_covariance(const Problem& problem, const Matrix& labels, Random& random);
  /// Returns the subspace coordinates of each row of `cost_rows`. The scale is such that independent errors of unit
  /// variance in all label columns have an expected squared norm of 1.
  Matrix project_rows(const Matrix& cost_rows) const;
  void archive(Archive& archive) { archive("covariance_factor", covariance_factor_); }

 private:
  /// F, where FFᵀ is proportional to the covariance of the solutions. Empty if all directions have equal weight.
  Matrix covariance_factor_;
};

}  // namespace askwhen
