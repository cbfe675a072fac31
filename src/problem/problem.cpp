#include "askwhen/problem.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/interrupt.h"
#include "math/euclidean_distance.h"
#include "math/vectors.h"
#include "problem/scratch_buffer.h"

namespace askwhen {
namespace {

/// Batches are processed in chunks of this many rows, so that intermediate results stay in the CPU cache.
constexpr std::size_t max_chunk_row_count = 32;
/// Amortizes the cost of a poll over the solves of a small problem.
constexpr std::size_t rows_per_interrupt_poll = 32;

void validate_count(std::size_t actual_count, std::size_t expected_count, const char* description) {
  if (actual_count != expected_count) {
    throw InputError(std::format("expected {} {}, but got {}", expected_count, description, actual_count));
  }
}

void validate_costs(VectorView costs, std::optional<std::size_t> expected_count) {
  if (expected_count) validate_count(costs.size(), *expected_count, "costs, one for each label column");
  for (std::size_t j = 0; j < costs.size(); ++j) {
    if (!std::isfinite(costs[j])) throw InputError(std::format("cost {} is {}; costs must be finite", j + 1, costs[j]));
  }
}

void validate_spo_plus_support(const Problem& problem) {
  if (problem.is_regression()) {
    throw InputError("the spo+ loss requires an optimization problem; for regression, use the squared loss");
  }
}

void validate_shapes(const Problem& problem, const Matrix& predicted_costs, const Matrix& costs,
                     const Matrix& optimal_solutions) {
  validate_count(predicted_costs.get_row_count(), costs.get_row_count(), "rows of predicted costs");
  validate_count(optimal_solutions.get_row_count(), costs.get_row_count(), "optimal solutions");
  if (costs.empty()) return;
  validate_count(predicted_costs.get_column_count(), costs.get_column_count(), "predicted costs");
  validate_count(optimal_solutions.get_column_count(),
                 costs.get_column_count() + problem.get_auxiliary_coefficients().size(),
                 "values in each optimal solution");
}

/// Resizes `matrix` without preserving its values, so that its allocation is reused if `column_count` is unchanged.
void reshape_matrix(Matrix& matrix, std::size_t row_count, std::size_t column_count) {
  if (column_count != matrix.get_column_count()) {
    matrix.resize(0, matrix.get_column_count());
    matrix.resize(0, column_count);
  }
  matrix.resize(row_count, column_count);
}

VectorView get_row_range(const Matrix& matrix, std::size_t first_row, std::size_t row_count) {
  return matrix.get_elements().subspan(first_row * matrix.get_column_count(), row_count * matrix.get_column_count());
}

double compute_squared_error(VectorView label, VectorView prediction) {
  validate_count(prediction.size(), label.size(), "predicted values");
  return compute_squared_distance(label, prediction);
}

double compute_zero_one_loss(VectorView label, VectorView solution) {
  for (std::size_t j = 0; j < std::min(label.size(), solution.size()); ++j) {
    if (label[j] > 0 && solution[j] > 0) return 0;
  }
  return 1;
}

/// The result is clamped at zero, because rounding error can make the gap between tied solutions negative.
double compute_optimality_gap(const Problem& problem, VectorView costs, VectorView solution,
                              VectorView optimal_solution) {
  return std::max(0.0, problem.get_sign() * (problem.compute_objective(costs, solution) -
                                             problem.compute_objective(costs, optimal_solution)));
}

/// Returns the change in the objective value that results from adding `delta` to a solution.
double compute_objective_delta(VectorView costs, VectorView auxiliary_coefficients, VectorView delta) {
  return compute_dot_product(costs, delta.first(costs.size())) +
         (auxiliary_coefficients.empty() ? 0
                                         : compute_dot_product(auxiliary_coefficients, delta.subspan(costs.size())));
}

}  // namespace

void Problem::solve(VectorView costs, Vector& solution) const {
  validate_costs(costs, label_column_count_);
  solution.assign(costs.size() + get_auxiliary_variables().size(), 0.0);
  if (sense_ == Sense::min) {
    minimise(costs, solution);
    return;
  }
  ScratchBuffer<Vector> negated_costs;
  negated_costs.get().resize(costs.size());
  std::ranges::transform(costs, negated_costs.get().begin(), std::negate<>());
  minimise(negated_costs.get(), solution);
}

Vector Problem::solve(VectorView costs) const {
  Vector solution;
  solve(costs, solution);
  return solution;
}

void Problem::solve(const Matrix& costs, Matrix& solutions) const {
  reshape_matrix(solutions, costs.get_row_count(), costs.get_column_count() + get_auxiliary_variables().size());
  if (costs.empty()) return;
  // A finite sum of squares implies that every cost is finite. Only the first row is then validated, for its length.
  const bool is_finite = std::isfinite(compute_dot_product(costs.get_elements(), costs.get_elements()));
  for (std::size_t i = 0; i < (is_finite ? 1 : costs.get_row_count()); ++i)
    validate_costs(costs.get_row(i), label_column_count_);
  std::ranges::fill(solutions.get_elements(), 0.0);
  if (sense_ == Sense::min) {
    minimise_rows(costs, solutions);
    return;
  }
  ScratchBuffer<Matrix> negated_costs;
  reshape_matrix(negated_costs.get(), costs.get_row_count(), costs.get_column_count());
  std::ranges::transform(costs.get_elements(), negated_costs.get().get_elements().begin(), std::negate<>());
  minimise_rows(negated_costs.get(), solutions);
}

Matrix Problem::solve(const Matrix& costs) const {
  Matrix solutions;
  solve(costs, solutions);
  return solutions;
}

void Problem::minimise_rows(const Matrix& costs, Matrix& solutions) const {
  for (std::size_t i = 0; i < costs.get_row_count(); ++i) {
    if (i % rows_per_interrupt_poll == rows_per_interrupt_poll - 1) poll_interrupt();
    minimise(costs.get_row(i), solutions.get_row(i));
  }
}

bool Problem::has_negative_cost(VectorView costs) const {
  return std::ranges::any_of(costs, [&](double cost) { return get_sign() * cost < 0; });
}

double Problem::compute_objective(VectorView costs, VectorView solution) const {
  const VectorView auxiliary_coefficients = get_auxiliary_coefficients();
  validate_count(solution.size(), costs.size() + auxiliary_coefficients.size(), "values in the solution");
  const double label_objective = std::inner_product(costs.begin(), costs.end(), solution.begin(), 0.0);
  return std::inner_product(auxiliary_coefficients.begin(), auxiliary_coefficients.end(),
                            solution.subspan(costs.size()).begin(), label_objective);
}

double Problem::compute_loss(VectorView costs, VectorView solution) const {
  if (is_regression()) return compute_squared_error(costs, solution);
  if (is_classification()) return compute_zero_one_loss(costs, solution);
  ScratchBuffer<Vector> optimal_solution;
  solve(costs, optimal_solution.get());
  return compute_optimality_gap(*this, costs, solution, optimal_solution.get());
}

std::string_view get_loss_name(const Problem& problem) {
  if (problem.is_classification()) return "error rate";
  return problem.is_regression() ? "squared error" : "regret";
}

double compute_regret(const Problem& problem, VectorView predicted_costs, VectorView costs) {
  if (!problem.is_classification()) validate_count(predicted_costs.size(), costs.size(), "predicted costs");
  ScratchBuffer<Vector> solution;
  problem.solve(predicted_costs, solution.get());
  return problem.compute_loss(costs, solution.get());
}

// SPO+(ĉ, c) = (2ĉ − c) · (w*(c) − w*(2ĉ − c)), which is the regret of w*(c) at the reflected costs 2ĉ − c. An
// auxiliary coefficient f is known exactly, so its reflection is 2f − f = f.
double compute_spo_plus_loss(const Problem& problem, VectorView predicted_costs, VectorView costs,
                             std::span<double> subgradient) {
  validate_spo_plus_support(problem);
  validate_count(predicted_costs.size(), costs.size(), "predicted costs");
  validate_count(subgradient.size(), costs.size(), "subgradient elements");
  ScratchBuffer<Vector> reflected_costs;
  ScratchBuffer<Vector> optimal_solution;
  ScratchBuffer<Vector> reflected_solution;
  reflected_costs.get().resize(costs.size());
  for (std::size_t j = 0; j < costs.size(); ++j) reflected_costs.get()[j] = 2 * predicted_costs[j] - costs[j];
  problem.solve(costs, optimal_solution.get());
  if (problem.is_hard_for_negative_costs() && !problem.has_negative_cost(costs)) {
    problem.solve_relaxation(reflected_costs.get(), reflected_solution.get());
  } else {
    problem.solve(reflected_costs.get(), reflected_solution.get());
  }
  for (std::size_t j = 0; j < costs.size(); ++j) {
    subgradient[j] = 2 * problem.get_sign() * (optimal_solution.get()[j] - reflected_solution.get()[j]);
  }
  return compute_optimality_gap(problem, reflected_costs.get(), optimal_solution.get(), reflected_solution.get());
}

Vector compute_regret(const Problem& problem, const Matrix& predicted_costs, const Matrix& costs) {
  return compute_regret(problem, predicted_costs, costs, problem.solve(costs));
}

Vector compute_regret(const Problem& problem, const Matrix& predicted_costs, const Matrix& costs,
                      const Matrix& optimal_solutions) {
  Vector losses(costs.get_row_count());
  if (!problem.is_optimization()) {
    validate_count(predicted_costs.get_row_count(), costs.get_row_count(), "rows of predictions");
    for (std::size_t i = 0; i < costs.get_row_count(); ++i)
      losses[i] = compute_regret(problem, predicted_costs.get_row(i), costs.get_row(i));
    return losses;
  }
  validate_shapes(problem, predicted_costs, costs, optimal_solutions);
  const VectorView auxiliary_coefficients = problem.get_auxiliary_coefficients();
  ScratchBuffer<Matrix> chunk_costs;
  ScratchBuffer<Matrix> solution_deltas;
  for (std::size_t first_row = 0; first_row < costs.get_row_count(); first_row += max_chunk_row_count) {
    const std::size_t row_count = std::min(max_chunk_row_count, costs.get_row_count() - first_row);
    reshape_matrix(chunk_costs.get(), row_count, costs.get_column_count());
    std::ranges::copy(get_row_range(predicted_costs, first_row, row_count), chunk_costs.get().get_elements().begin());
    problem.solve(chunk_costs.get(), solution_deltas.get());
    add_scaled(solution_deltas.get().get_elements(), -1, get_row_range(optimal_solutions, first_row, row_count));
    for (std::size_t i = 0; i < row_count; ++i) {
      const double objective_delta = compute_objective_delta(costs.get_row(first_row + i), auxiliary_coefficients,
                                                             solution_deltas.get().get_row(i));
      losses[first_row + i] = std::max(0.0, problem.get_sign() * objective_delta);
    }
  }
  return losses;
}

Vector compute_spo_plus_loss(const Problem& problem, const Matrix& predicted_costs, const Matrix& costs,
                             Matrix& subgradients) {
  return compute_spo_plus_loss(problem, predicted_costs, costs, problem.solve(costs), subgradients);
}

Vector compute_spo_plus_loss(const Problem& problem, const Matrix& predicted_costs, const Matrix& costs,
                             const Matrix& optimal_solutions, Matrix& subgradients) {
  validate_spo_plus_support(problem);
  validate_shapes(problem, predicted_costs, costs, optimal_solutions);
  const VectorView auxiliary_coefficients = problem.get_auxiliary_coefficients();
  reshape_matrix(subgradients, costs.get_row_count(), costs.get_column_count());
  std::ranges::fill(subgradients.get_elements(), 0.0);
  Vector losses(costs.get_row_count());
  if (problem.is_hard_for_negative_costs()) {
    for (std::size_t i = 0; i < losses.size(); ++i)
      losses[i] = compute_spo_plus_loss(problem, predicted_costs.get_row(i), costs.get_row(i), subgradients.get_row(i));
    return losses;
  }
  ScratchBuffer<Matrix> reflected_costs;
  ScratchBuffer<Matrix> solution_deltas;
  for (std::size_t first_row = 0; first_row < costs.get_row_count(); first_row += max_chunk_row_count) {
    const std::size_t row_count = std::min(max_chunk_row_count, costs.get_row_count() - first_row);
    reshape_matrix(reflected_costs.get(), row_count, costs.get_column_count());
    std::ranges::fill(reflected_costs.get().get_elements(), 0.0);
    add_scaled(reflected_costs.get().get_elements(), 2, get_row_range(predicted_costs, first_row, row_count));
    add_scaled(reflected_costs.get().get_elements(), -1, get_row_range(costs, first_row, row_count));
    problem.solve(reflected_costs.get(), solution_deltas.get());
    add_scaled(solution_deltas.get().get_elements(), -1, get_row_range(optimal_solutions, first_row, row_count));
    for (std::size_t i = 0; i < row_count; ++i) {
      const VectorView delta = solution_deltas.get().get_row(i);
      const double objective_delta =
          compute_objective_delta(reflected_costs.get().get_row(i), auxiliary_coefficients, delta);
      losses[first_row + i] = std::max(0.0, -problem.get_sign() * objective_delta);
      add_scaled(subgradients.get_row(first_row + i), -2 * problem.get_sign(), delta.first(costs.get_column_count()));
    }
  }
  return losses;
}

}  // namespace askwhen
