#pragma once

#include <optional>

#include "model/loss_fit.h"

namespace askwhen {

/// Returns the dense coefficients of a ridge regression on the examples at `row_indices`. The ridge penalty is tuned
/// unless `fixed_penalty` is set.
Matrix fit_least_squares(const TrainingSet& training_set, const std::vector<std::size_t>& row_indices,
                         std::optional<double> fixed_penalty);

/// Selects the penalty by k-fold cross-validation, and returns it divided by the mean example weight.
/// `initial_coefficients` supplies the shape and the initial intercepts. If `problem` is not null, each fold shrinks
/// toward its least-squares fit, and the validation metric is the regret instead of the training loss.
double tune_penalty(const TrainingSet& training_set, const Coefficients& initial_coefficients, const Problem* problem);

/// Estimates the noise standard deviation of one output from the median absolute residual. The result is positive.
double estimate_noise_scale(Vector residuals, Vector targets);

/// Estimates the curvature of the SPO+ loss as the standard deviation of the optimal solutions over that of `costs`.
double estimate_spo_plus_curvature(const Problem& problem, const Matrix& costs);

}  // namespace askwhen
