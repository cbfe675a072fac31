#include "math/lbfgs.h"

#include <algorithm>
#include <cmath>

#include "math/vectors.h"

namespace askwhen {
namespace {

/// A longer history approximates the Hessian better, at a cost per iteration that is linear in its length.
constexpr std::size_t max_history_size = 12;
/// Limit on the change of any coordinate in one step, which matches the scale of the coordinates.
constexpr double max_step_norm = 1;
/// The limit is lower while the history is empty, because the search direction is then the unscaled gradient.
constexpr double max_initial_step_norm = 0.5;
/// Multiplies the step size after a rejected trial. A smaller factor needs fewer evaluations but takes shorter steps.
constexpr double backtracking_factor = 0.3;
/// The conventional constant c₁ of the Armijo sufficient-decrease condition.
constexpr double armijo_coefficient = 1e-4;
/// The line search ends when the predicted decrease is below the tolerance divided by this value.
constexpr double line_search_tolerance_divisor = 100;
/// Correction pairs with less curvature are discarded, so that the inverse Hessian remains positive definite.
constexpr double min_curvature = 1e-10;
/// A single small decrease can result from a short step, so convergence requires this many consecutive ones.
constexpr int max_stalled_steps = 2;

struct CorrectionPair {
  Vector step;
  Vector gradient_change;
  double curvature;  ///< step · gradient_change
};

/// Returns the product of the inverse Hessian approximation and `direction`, by the L-BFGS two-loop recursion.
Vector apply_inverse_hessian(const std::vector<CorrectionPair>& history, Vector direction) {
  Vector coefficients(history.size());
  for (std::size_t i = history.size(); i-- > 0;) {
    coefficients[i] = compute_dot_product(history[i].step, direction) / history[i].curvature;
    add_scaled(direction, -coefficients[i], history[i].gradient_change);
  }
  if (history.empty()) return direction;
  const double scale =
      history.back().curvature / compute_dot_product(history.back().gradient_change, history.back().gradient_change);
  for (double& element : direction) element *= scale;
  for (std::size_t i = 0; i < history.size(); ++i) {
    add_scaled(direction,
               coefficients[i] - compute_dot_product(history[i].gradient_change, direction) / history[i].curvature,
               history[i].step);
  }
  return direction;
}

}  // namespace

double minimize_lbfgs(const Objective& objective, Vector& point, int max_evaluations, double tolerance) {
  Vector gradient(point.size());
  Vector next_gradient(point.size());
  double value = objective(point, gradient);
  std::vector<CorrectionPair> history;
  int evaluation_count = 0;
  int stalled_step_count = 0;
  while (evaluation_count < max_evaluations && stalled_step_count < max_stalled_steps && std::isfinite(value)) {
    const Vector direction = apply_inverse_hessian(history, gradient);
    const double max_norm = history.empty() ? max_initial_step_norm : max_step_norm;
    double direction_norm = max_norm;
    for (const double element : direction) direction_norm = std::max(direction_norm, std::abs(element));
    const double directional_derivative = compute_dot_product(direction, gradient);
    Vector next_point;
    double next_value = 0;
    for (double step_size = max_norm / direction_norm;; step_size *= backtracking_factor) {
      if (evaluation_count++ >= max_evaluations) return value;
      if (step_size * directional_derivative < tolerance / line_search_tolerance_divisor) return value;
      next_point = point;
      add_scaled(next_point, -step_size, direction);
      next_value = objective(next_point, next_gradient);
      if (next_value <= value - armijo_coefficient * step_size * directional_derivative) break;
    }
    CorrectionPair correction{next_point, next_gradient, 0};
    add_scaled(correction.step, -1, point);
    add_scaled(correction.gradient_change, -1, gradient);
    correction.curvature = compute_dot_product(correction.step, correction.gradient_change);
    if (correction.curvature > min_curvature) history.push_back(std::move(correction));
    if (history.size() > max_history_size) history.erase(history.begin());
    stalled_step_count = value - next_value < tolerance ? stalled_step_count + 1 : 0;
    point = next_point;
    gradient = next_gradient;
    value = next_value;
  }
  return value;
}

}  // namespace askwhen
