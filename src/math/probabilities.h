#pragma once

#include "askwhen/matrix.h"

namespace askwhen {

/// Replaces `scores` with their softmax probabilities, and returns log Σ exp(score).
double apply_softmax(std::span<double> scores);

/// Replaces `scores` with their Euclidean projection onto the probability simplex. Unlike clipping and renormalizing,
/// the projection never increases the Brier loss.
void project_to_simplex(Vector& scores);

}  // namespace askwhen
