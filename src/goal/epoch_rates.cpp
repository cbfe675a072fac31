#include "goal/epoch_rates.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace askwhen {
namespace {

/// One context's term of the constraint, a/p + b/√p − p·lower_bound, which is convex in p in both forms.
struct RegretTerm {
  double context_fraction;
  double a;
  double b;
  double lower_bound;
  bool uses_tight_form;

  double compute_regret(double p) const {
    return (uses_tight_form ? 1 - p : 1) * (a / p + b / std::sqrt(p)) - p * lower_bound;
  }

  /// Returns the p that minimizes the Lagrangian multiplier·context_fraction·p + compute_regret(p). With z = 1/√p, the
  /// stationarity condition is a·z⁴ + (b/2)·z³ + e·z = r.
  double compute_optimal_rate(double multiplier) const {
    const double r = multiplier * context_fraction - lower_bound;
    const double e = uses_tight_form ? b / 2 : 0;
    if (r <= a + b / 2 + e) return 1;
    // The function is increasing and convex and z starts above the root, so Newton's iterates decrease monotonically
    // until they reach the rounding error.
    double z = std::pow(r / a, 0.25);
    while (true) {
      const double next_z = z - (((a * z + b / 2) * z * z + e) * z - r) / ((4 * a * z + 1.5 * b) * z * z + e);
      if (!(next_z < z)) return std::min(1.0, 1 / (z * z));
      z = next_z;
    }
  }
};

}  // namespace

LossBounds compute_competitor_bounds(const EpochStatistics& statistics, RegretParameters regret_parameters,
                                     double growth_factor, double log_term) {
  const auto [diameter, smoothness] = regret_parameters;
  const double p = statistics.query_rate;
  const double azuma_radius = std::sqrt(2 * statistics.item_count * log_term);
  // By Bernstein's inequality, α bounds the deviation of the competitor's loss from `growth_factor` times its loss in
  // the observed epoch.
  const double alpha = std::sqrt(2 * growth_factor * (1 + growth_factor) * statistics.expected_item_count * log_term) +
                       2 * growth_factor * log_term / 3;
  // By Hoeffding's or Freedman's inequality, β bounds the deviation of the weighted loss from the loss on all items.
  const double beta =
      p < 1 ? std::min(azuma_radius / (2 * p), azuma_radius * std::sqrt((1 - p) / p) + 2 * log_term / (3 * p)) : 0;
  const double regret = 2 * diameter * std::sqrt(smoothness * statistics.weighted_loss / p);
  return {.lower_bound = std::max(0.0, growth_factor * (statistics.weighted_loss - regret - beta) - alpha),
          .upper_bound =
              growth_factor * (statistics.weighted_loss + statistics.missing_weight + beta + 2 * azuma_radius) + alpha};
}

double compute_binomial_mean_upper_bound(double count, double log_term) {
  return count + log_term + std::sqrt(log_term * (2 * count + log_term));
}

std::optional<Vector> solve_rate_program(std::span<const ContextForecast> forecasts, RegretParameters regret_parameters,
                                         bool uses_tight_form) {
  // Exceeds the 53 significant bits of a double.
  constexpr int bisection_step_count = 60;
  const auto [diameter, smoothness] = regret_parameters;
  if (forecasts.empty()) return Vector{};
  std::vector<RegretTerm> terms;
  terms.reserve(forecasts.size());
  for (const auto& [fraction, loss_bounds] : forecasts) {
    terms.push_back(
        {fraction, 4 * smoothness * diameter * diameter, 4 * diameter * std::sqrt(smoothness * loss_bounds.upper_bound),
         uses_tight_form ? std::max(loss_bounds.lower_bound, 0.0) : loss_bounds.lower_bound, uses_tight_form});
  }
  const auto is_feasible = [&](double multiplier) {
    double regret = 0;
    for (const RegretTerm& term : terms) regret += term.compute_regret(term.compute_optimal_rate(multiplier));
    return regret <= 0;
  };
  // A larger multiplier lowers the rates and raises the regret, so bisection finds the largest feasible multiplier.
  if (!is_feasible(0)) return std::nullopt;
  double min_multiplier = 0;
  double max_multiplier = 1;
  for (; std::isfinite(max_multiplier) && is_feasible(max_multiplier); max_multiplier *= 2)
    min_multiplier = max_multiplier;
  for (int i = 0; i < bisection_step_count; ++i) {
    const double midpoint = (min_multiplier + max_multiplier) / 2;
    (is_feasible(midpoint) ? min_multiplier : max_multiplier) = midpoint;
  }
  Vector query_rates(terms.size());
  std::ranges::transform(terms, query_rates.begin(),
                         [&](const RegretTerm& term) { return term.compute_optimal_rate(min_multiplier); });
  return query_rates;
}

}  // namespace askwhen
