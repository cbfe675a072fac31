#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/problem.h"
#include "base/format.h"
#include "math/linear_algebra.h"
#include "problem/cost_scaling.h"
#include "problem/parameter_validation.h"
#include "problem/solve_timer.h"

namespace askwhen::problems {
namespace {

/// The relative jitter on the covariance diagonal, which makes the optimum on every face of the simplex unique even if
/// the covariance is singular.
constexpr double covariance_jitter = 1e-11;
/// The method cannot cycle in exact arithmetic, so this limit only guards against rounding error.
constexpr std::size_t max_iterations_per_asset = 100;
/// A relative violation of the KKT conditions up to this tolerance is treated as rounding error.
constexpr double kkt_tolerance = 1e-13;

/// An active-set method for min cᵀw subject to wᵀΣw <= max_variance, w >= 0 and 1ᵀw = 1. The support starts as the
/// minimum-cost asset. Each iteration optimizes the weights over the support, and adds the asset with the most negative
/// multiplier. The variance decreases until it is feasible and the cost decreases afterwards, so no support repeats.
class ActiveSetSolver {
 public:
  ActiveSetSolver(const Matrix& covariance, double max_variance, VectorView costs, std::span<double> weights)
      : covariance_(covariance), max_variance_(max_variance), costs_(normalize_costs(costs)), weights_(weights) {}

  void optimize_weights() {
    add_to_support(static_cast<std::size_t>(std::ranges::min_element(costs_) - costs_.begin()));
    const double min_cost = costs_[support_[0]];
    for (double& cost : costs_) cost -= min_cost;
    weights_[support_[0]] = 1;
    const std::size_t no_asset = costs_.size();
    std::size_t entering_asset = no_asset;
    for (std::size_t iteration = 0; iteration < max_iterations_per_asset * costs_.size(); ++iteration) {
      SolveTimer::check_deadline_periodically(iteration);
      const SubproblemSolution target = solve_subproblem();
      if (const auto blocking_asset = apply_step(target.weights)) {
        // An asset can leave immediately after entering only if its negative multiplier was rounding error.
        if (*blocking_asset == entering_asset) return;
        entering_asset = no_asset;
        continue;
      }
      entering_asset = select_entering_asset(target).value_or(no_asset);
      if (entering_asset == no_asset) return;
      add_to_support(entering_asset);
    }
    throw std::runtime_error("the active-set method for the portfolio did not converge");
  }

 private:
  /// The optimal `weights` over the support without the sign constraints. The gradient of the Lagrangian,
  /// variance_multiplier · Σw + cost_multiplier · c, is equal for all assets in the support.
  struct SubproblemSolution {
    Vector weights;
    double variance_multiplier = 1;
    double cost_multiplier = 0;
  };

  /// Keeps the minimum-variance asset at `support_[0]`, because differences from it have the least cancellation error.
  void add_to_support(std::size_t asset) {
    support_.push_back(asset);
    if (covariance_(asset, asset) < covariance_(support_[0], support_[0])) std::swap(support_.front(), support_.back());
  }

  /// With weights y on all assets of the support except the first, the variance is Σ₀₀ + 2bᵀy + yᵀHy and the cost is
  /// c₀ + dᵀy. The optimum is y = −H⁻¹(b + t·d), where t makes the variance equal to `max_variance_`.
  SubproblemSolution solve_subproblem() const {
    const std::size_t reference_asset = support_[0];
    const std::size_t dimension = support_.size() - 1;
    Matrix hessian(dimension, dimension);
    Matrix gradients(dimension, 2);  // The columns are b and d.
    for (std::size_t i = 0; i < dimension; ++i) {
      const VectorView row = covariance_.get_row(support_[i + 1]);
      gradients(i, 0) = row[reference_asset] - covariance_(reference_asset, reference_asset);
      gradients(i, 1) = costs_[support_[i + 1]] - costs_[reference_asset];
      for (std::size_t j = 0; j < dimension; ++j) {
        hessian(i, j) = row[support_[j + 1]] - covariance_(reference_asset, support_[j + 1]) - gradients(i, 0);
      }
    }
    Matrix newton_steps;  // The columns are H⁻¹b and H⁻¹d.
    if (dimension > 0) {
      const auto cholesky = InverseCholesky::factorize_matrix(std::move(hessian));
      if (!cholesky) throw InputError("problem.covariance is nearly singular; add a small constant to its diagonal");
      newton_steps = cholesky->solve_system(gradients);
    }
    double variance_slack = max_variance_ - covariance_(reference_asset, reference_asset);
    double squared_cost_norm = 0;  // The loop accumulates dᵀH⁻¹d.
    for (std::size_t i = 0; i < dimension; ++i) {
      variance_slack += gradients(i, 0) * newton_steps(i, 0);
      squared_cost_norm += gradients(i, 1) * newton_steps(i, 1);
    }
    const double t =
        variance_slack > 0 && squared_cost_norm > 0 ? std::sqrt(variance_slack) / std::sqrt(squared_cost_norm) : 0;
    const bool is_constraint_inactive = variance_slack > 0 && squared_cost_norm <= 0;
    SubproblemSolution solution{.weights = {1},
                                .variance_multiplier = is_constraint_inactive ? 0.0 : 1.0,
                                .cost_multiplier = is_constraint_inactive ? 1 : t};
    for (std::size_t i = 0; i < dimension; ++i) {
      solution.weights.push_back(-newton_steps(i, 0) - t * newton_steps(i, 1));
      solution.weights[0] -= solution.weights.back();
    }
    return solution;
  }

  /// Moves `weights_` toward `target_weights` by the longest step that keeps them non-negative. If an asset blocks the
  /// step, removes that asset from the support and returns its index.
  std::optional<std::size_t> apply_step(const Vector& target_weights) {
    double step_length = 1;
    std::optional<std::size_t> blocking_asset;
    for (std::size_t i = 0; i < support_.size(); ++i) {
      const double weight = weights_[support_[i]];
      if (target_weights[i] >= 0 || weight / (weight - target_weights[i]) > step_length) continue;
      step_length = weight / (weight - target_weights[i]);
      blocking_asset = support_[i];
    }
    for (std::size_t i = 0; i < support_.size(); ++i) {
      weights_[support_[i]] = std::max(0.0, std::lerp(weights_[support_[i]], target_weights[i], step_length));
    }
    if (blocking_asset) {
      weights_[*blocking_asset] = 0;
      for (const std::size_t asset : std::exchange(support_, {})) {
        if (asset != *blocking_asset) add_to_support(asset);
      }
    }
    return blocking_asset;
  }

  /// Returns the asset with the most negative multiplier, or `std::nullopt` if the KKT conditions are satisfied.
  std::optional<std::size_t> select_entering_asset(const SubproblemSolution& solution) const {
    Vector gradient(costs_.size());
    add_scaled(gradient, solution.cost_multiplier, costs_);
    for (const std::size_t asset : support_) {
      add_scaled(gradient, solution.variance_multiplier * weights_[asset], covariance_.get_row(asset));
    }
    const double support_gradient = compute_dot_product(gradient, weights_);
    for (const std::size_t asset : support_) gradient[asset] = support_gradient;
    const auto min_iterator = std::ranges::min_element(gradient);
    if (*min_iterator >= support_gradient - kkt_tolerance * std::abs(support_gradient)) return {};
    return static_cast<std::size_t>(min_iterator - gradient.begin());
  }

  const Matrix& covariance_;
  double max_variance_;
  Vector costs_;
  std::span<double> weights_;
  std::vector<std::size_t> support_;  ///< The indices of the assets whose weights may be nonzero.
};

class Portfolio final : public Problem {
 public:
  Portfolio(Matrix covariance, double max_variance, Sense sense, double time_limit)
      : Problem(Form::smooth, sense, covariance.get_row_count()),
        covariance_(std::move(covariance)),
        max_variance_(max_variance),
        time_limit_(time_limit) {}

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override {
    const SolveTimer timer("portfolio", time_limit_);
    ActiveSetSolver(covariance_, max_variance_, costs, solution).optimize_weights();
  }

 private:
  Matrix covariance_;
  double max_variance_;
  double time_limit_;
};

}  // namespace

ProblemPointer portfolio(std::size_t asset_count, const Matrix& covariance, double max_variance, Sense sense,
                         double time_limit) {
  if (asset_count == 0) throw InputError("a portfolio requires at least one label column");
  validate_positive_parameter(max_variance, "problem.max_variance");
  Matrix regularized_covariance = symmetrize_matrix(covariance, asset_count, "problem.covariance");
  double max_jitter = 0;
  for (std::size_t j = 0; j < asset_count; ++j) {
    const double jitter = covariance_jitter * (regularized_covariance(j, j) + max_variance);
    regularized_covariance(j, j) += jitter;
    max_jitter = std::max(max_jitter, jitter);
  }
  if (!InverseCholesky::factorize_matrix(regularized_covariance)) {
    throw InputError(
        "problem.covariance must be positive semidefinite, but it has a negative eigenvalue; "
        "if its values were rounded, increase their precision or add a small constant to its diagonal");
  }
  // Adding `max_jitter` preserves the feasibility of every portfolio that is feasible for the original covariance.
  const double relaxed_max_variance = max_variance + max_jitter;
  const SolveTimer timer("portfolio", time_limit);
  Vector min_variance_weights(asset_count);
  ActiveSetSolver(regularized_covariance, relaxed_max_variance, Vector(asset_count), min_variance_weights)
      .optimize_weights();
  Vector marginal_risks;
  multiply_row_by_matrix(min_variance_weights, covariance, marginal_risks);
  if (const double min_variance = compute_dot_product(min_variance_weights, marginal_risks);
      min_variance > relaxed_max_variance) {
    throw InputError(std::format("problem.max_variance = {}: no portfolio is feasible; the minimum variance is {:.12g}",
                                 format_number(max_variance), min_variance));
  }
  return std::make_shared<Portfolio>(std::move(regularized_covariance), relaxed_max_variance, sense, time_limit);
}

}  // namespace askwhen::problems
