#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "askwhen/problem.h"

namespace askwhen {

/// A training loss that is convex in the prediction. All methods are thread-safe.
class Loss {
 public:
  virtual ~Loss() = default;

  /// Returns the loss, and writes a subgradient with respect to `prediction`. The three arguments have equal lengths.
  virtual double compute_loss(VectorView prediction, VectorView target, std::span<double> subgradient) const = 0;
  double compute_loss(VectorView prediction, VectorView target) const;
  /// Returns the loss of each row of `predictions`, and writes a subgradient to the same row of `subgradients`.
  virtual Vector compute_losses(const Matrix& predictions, const Matrix& targets, Matrix& subgradients) const;

  /// Returns an upper bound on the Euclidean norm of the subgradient, for labels of length `output_count` and
  /// ‖prediction − target‖ ≤ `max_residual_norm`. The spo+ loss calls the solver, so callers should cache the result.
  virtual double compute_lipschitz_constant(double max_residual_norm, std::size_t output_count) const = 0;
};

using LossPointer = std::shared_ptr<const Loss>;

/// Creates the loss called `name`. With r = prediction − target, the losses are:
///
///     squared   ‖r‖²
///     absolute  Σ |r_k|
///     huber     Σ r_k²/2 for |r_k| ≤ `huber_threshold`, continued linearly beyond that threshold
///     spo+      the SPO+ surrogate for the regret of `problem`
///     logistic  −Σ target_k · log softmax(prediction)_k, for classification
///
/// Throws InputError if `name` is unknown or is incompatible with `problem`.
LossPointer make_loss(std::string_view name, const ProblemPointer& problem, double huber_threshold = 1);

}  // namespace askwhen
