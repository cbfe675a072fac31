// The bounds and the rate programs of "Online Contextual Learning with Limited Feedback". Losses are in [0, 1].
#pragma once

#include <optional>
#include <span>

#include "askwhen/matrix.h"

namespace askwhen {

/// The constants in the regret bound of online gradient descent.
struct RegretParameters {
  double diameter;    ///< The diameter D of the weight set.
  double smoothness;  ///< The smoothness H of the loss.
};

/// Bounds on the competitor's total loss in one context over an epoch.
struct LossBounds {
  double lower_bound = 0;
  double upper_bound = 0;
};

/// The statistics of one context over one epoch.
struct EpochStatistics {
  double item_count = 0;
  double expected_item_count = 0;  ///< π·τ, or an upper bound on that product.
  double query_rate = 1;           ///< The minimum query probability p of any item.
  double weighted_loss = 0;        ///< Σ loss/p of the local model over the answered queries.
  double missing_weight = 0;       ///< Σ 1/p over the requested labels that have not arrived.
};

/// Computes the bounds of Lemma 1, with the corrections in docs/methods.md, for an epoch `growth_factor` times as long
/// as the epoch of `statistics`. `log_term` is Λ = log(8K·m(m + 1)/δ).
LossBounds compute_competitor_bounds(const EpochStatistics& statistics, RegretParameters regret_parameters,
                                     double growth_factor, double log_term);

/// Returns a Chernoff upper bound on the mean of the binomial variable `count`, with failure probability at most
/// exp(−`log_term`).
double compute_binomial_mean_upper_bound(double count, double log_term);

/// A context's fraction π of the stream, and the bounds on the competitor's loss in the next epoch.
struct ContextForecast {
  double fraction = 0;
  LossBounds loss_bounds;
};

/// Solves program (4): minimizes Σ π·p over the rates p subject to Σ (4HD²/p + 4D√(H·upper/p) − p·lower) ≤ 0.
/// Returns nullopt if the program is infeasible. The tight form multiplies the two positive terms by 1 − p, and is
/// always feasible. If both bounds equal the competitor's true loss, the result is the benchmark p* of program (3).
std::optional<Vector> solve_rate_program(std::span<const ContextForecast> forecasts, RegretParameters regret_parameters,
                                         bool uses_tight_form);

}  // namespace askwhen
