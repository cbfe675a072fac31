#pragma once

#include <cstdint>
#include <vector>

#include "askwhen/archive.h"
#include "model/loss.h"

namespace askwhen {

/// The rows of `Coefficients::sparse` that an item's hashed inputs select.
using SparseIndices = std::vector<std::uint32_t>;

/// A linear map with one column per output.
struct Coefficients {
  Matrix dense;   ///< One row per dense input. Row 0 holds the intercepts.
  Matrix sparse;  ///< One row per hash bucket that occurs in the examples.

  /// Returns the value of each hashed input of an item that has `hashed_input_count` of them.
  static double compute_sparse_input(std::size_t hashed_input_count);
  /// `inputs[0]` must be 1. Inputs and indices that have no coefficient row are ignored.
  void predict_outputs(VectorView inputs, const SparseIndices& sparse_indices, Vector& outputs) const;
  void archive(Archive& archive) { archive("dense", dense)("sparse", sparse); }
};

/// Weighted examples with standardized inputs, and their training loss.
struct TrainingSet {
  const Loss& loss;
  Matrix inputs;                                     ///< Column 0 contains only ones.
  const std::vector<SparseIndices>& sparse_indices;  ///< One sorted list per example.
  Matrix targets;
  VectorView weights;
  /// Whether `loss` is a sum over the outputs. If true, each column of `targets` is divided by its noise scale.
  bool is_separable = false;
  /// The ratio of a typical subgradient to a typical residual, which makes step sizes and penalties dimensionless.
  double curvature = 1;
  /// Multiplies the penalty on the intercepts.
  double intercept_penalty_factor = 0;
};

/// The function of W:  Σ_{i in row_indices} weight_i·loss(Wᵀx_i, target_i) + penalty·curvature·‖W − penalty_center‖²/2
struct TrainingObjective {
  const TrainingSet& training_set;
  std::vector<std::size_t> row_indices;
  Matrix penalty_center;  ///< Applies to the dense coefficients. The sparse coefficients shrink toward zero.
  double penalty = 0;
};

enum class FitMode : std::uint8_t {
  approximate,  ///< Runs a few epochs.
  full,         ///< Runs until the objective stops decreasing.
};

/// Minimizes `objective`, starting from `coefficients`. The objective value of `coefficients` never increases.
void minimize_objective(const TrainingObjective& objective, FitMode fit_mode, Coefficients& coefficients);

}  // namespace askwhen
