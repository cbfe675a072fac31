#pragma once

#include "askwhen/problem.h"
#include "math/random.h"

namespace askwhen {

/// Returns the derivative of an item's expected loss with respect to its posterior `variance`. The expected label has
/// the standard deviations √variance · `noise_stddev` around `mean`, and `solution` is optimal for `mean`.
double compute_loss_sensitivity(const Problem& problem, VectorView mean, VectorView solution, VectorView noise_stddev,
                                double variance, Random& random);

/// Returns the expected loss of `solution` against the item's label, including the label noise.
double compute_expected_loss(const Problem& problem, VectorView mean, VectorView solution, VectorView noise_stddev,
                             double variance, Random& random);

/// Returns whether `compute_loss_sensitivity` uses Monte Carlo sampling, which solves `problem` several times, instead
/// of a closed form.
bool is_sensitivity_sampled(const Problem& problem);

}  // namespace askwhen
