#include "model/loss_tuning.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "math/moments.h"
#include "math/vectors.h"
#include "model/ridge.h"

namespace askwhen {
namespace {

/// More folds reduce the bias of the validation loss, but each fold costs one fit per penalty.
constexpr std::size_t fold_count = 3;
/// The candidate penalties are powers of this base. A smaller base gives a finer grid, but requires more fits.
constexpr int penalty_grid_base = 4;
/// The grid ranges from 256, which dominates a small training set, to 1.5e-5, which is almost no regularization.
constexpr int max_penalty_exponent = 4;
constexpr int min_penalty_exponent = -8;
/// The search stops early after this many consecutive penalties that do not decrease the validation loss.
constexpr int max_non_improving_count = 2;
/// The validation loss can be flat across strong penalties, so only exponents below this one can stop the search.
constexpr int early_stopping_exponent = 2;
/// Regret often ties across penalties. This margin resolves a tie to the stronger penalty despite rounding errors.
constexpr double min_relative_improvement = 1e-9;
/// The median of |z| for a standard normal z.
constexpr double normal_median_absolute_deviation = 0.6745;
/// Keeps the noise scale positive if most residuals are zero. The value is relative to the targets' median deviation.
constexpr double min_relative_noise_scale = 1e-3;
/// Keeps the SPO+ curvature away from zero if all examples have the same optimal solution.
constexpr double min_relative_solution_variance = 1e-2;
/// Keeps the SPO+ curvature finite if all examples have the same costs.
constexpr double min_relative_cost_variance = 1e-12;

struct Fold {
  TrainingObjective objective;
  Coefficients coefficients;
  std::vector<std::size_t> validation_indices;
};

Fold make_fold(const TrainingSet& training_set, std::size_t fold_index, const Coefficients& initial_coefficients,
               bool use_least_squares_center) {
  const Matrix dense_zeros(initial_coefficients.dense.get_row_count(), initial_coefficients.dense.get_column_count());
  const Matrix sparse_zeros(initial_coefficients.sparse.get_row_count(),
                            initial_coefficients.sparse.get_column_count());
  Fold fold{{training_set, {}, dense_zeros}, {dense_zeros, sparse_zeros}, {}};
  for (std::size_t i = 0; i < training_set.inputs.get_row_count(); ++i) {
    (i % fold_count == fold_index ? fold.validation_indices : fold.objective.row_indices).push_back(i);
  }
  if (use_least_squares_center) {
    fold.coefficients.dense = fold.objective.penalty_center =
        fit_least_squares(training_set, fold.objective.row_indices, {});
  } else {
    std::ranges::copy(initial_coefficients.dense.get_row(0), fold.coefficients.dense.get_row(0).begin());
  }
  return fold;
}

double compute_validation_loss(const Fold& fold, const Problem* problem) {
  const TrainingSet& training_set = fold.objective.training_set;
  Vector prediction;
  double total_loss = 0;
  for (const std::size_t i : fold.validation_indices) {
    fold.coefficients.predict_outputs(training_set.inputs.get_row(i), training_set.sparse_indices[i], prediction);
    const VectorView target = training_set.targets.get_row(i);
    total_loss += training_set.weights[i] * (problem != nullptr ? compute_regret(*problem, prediction, target)
                                                                : training_set.loss.compute_loss(prediction, target));
  }
  return total_loss;
}

/// Returns the upper median, and reorders `values`.
double select_median(Vector& values) {
  const auto median_iterator = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, median_iterator);
  return *median_iterator;
}

/// Returns the summed variance of the first `column_count` columns, but at least `min_relative_variance` times the sum
/// of their squared means. Returns 1 if those columns contain only zeros.
double compute_total_variance(const Matrix& matrix, std::size_t column_count, double min_relative_variance) {
  double variance_sum = 0;
  double squared_mean_sum = 0;
  for (std::size_t k = 0; k < column_count; ++k) {
    Moments moments;
    for (std::size_t i = 0; i < matrix.get_row_count(); ++i) moments.add_sample(matrix(i, k));
    variance_sum += moments.get_variance();
    squared_mean_sum += moments.mean * moments.mean;
  }
  const double total_variance = std::max(variance_sum, min_relative_variance * squared_mean_sum);
  return total_variance > 0 ? total_variance : 1;
}

}  // namespace

Matrix fit_least_squares(const TrainingSet& training_set, const std::vector<std::size_t>& row_indices,
                         std::optional<double> fixed_penalty) {
  RidgeRegression ridge(fixed_penalty);
  for (const std::size_t i : row_indices) {
    ridge.add_example(training_set.inputs.get_row(i).subspan(1), training_set.targets.get_row(i),
                      training_set.weights[i]);
  }
  const std::size_t input_count = training_set.inputs.get_column_count() - 1;
  ridge.refit_weights(Vector(input_count, 1));

  // Row 0 is the prediction at the origin. Row j is the prediction at the j-th unit vector, minus row 0.
  Matrix coefficients;
  Vector prediction;
  for (std::size_t j = 0; j <= input_count; ++j) {
    Vector inputs(input_count);
    if (j > 0) inputs[j - 1] = 1;
    ridge.center_input(inputs);
    ridge.predict_outputs(inputs, prediction);
    if (j > 0) add_scaled(prediction, -1, coefficients.get_row(0));
    coefficients.append_row(prediction);
  }
  return coefficients;
}

// The search follows the regularization path from strong to weak penalties, and warm-starts each fit from the last.
double tune_penalty(const TrainingSet& training_set, const Coefficients& initial_coefficients, const Problem* problem) {
  std::vector<Fold> folds;
  folds.reserve(fold_count);
  for (std::size_t i = 0; i < fold_count; ++i) {
    folds.push_back(make_fold(training_set, i, initial_coefficients, problem != nullptr));
  }
  const double mean_weight =
      std::reduce(training_set.weights.begin(), training_set.weights.end()) / training_set.weights.size();
  double best_penalty = 1;
  double best_loss = std::numeric_limits<double>::infinity();
  int non_improving_count = 0;
  for (int exponent = max_penalty_exponent;
       exponent >= min_penalty_exponent && non_improving_count < max_non_improving_count; --exponent) {
    const double penalty = std::pow(penalty_grid_base, exponent);
    double validation_loss = 0;
    for (Fold& fold : folds) {
      fold.objective.penalty = penalty * mean_weight;
      minimize_objective(fold.objective, FitMode::approximate, fold.coefficients);
      validation_loss += compute_validation_loss(fold, problem);
    }
    if (validation_loss < best_loss * (1 - min_relative_improvement)) {
      best_loss = validation_loss;
      best_penalty = penalty;
      non_improving_count = 0;
    } else if (exponent < early_stopping_exponent) {
      ++non_improving_count;
    }
  }
  return best_penalty;
}

double estimate_noise_scale(Vector residuals, Vector targets) {
  for (double& residual : residuals) residual = std::abs(residual);
  const double target_median = select_median(targets);
  Vector deviations = std::move(targets);
  for (double& deviation : deviations) deviation = std::abs(deviation - target_median);
  std::erase(deviations, 0.0);
  if (deviations.empty()) return target_median == 0 ? 1 : std::abs(target_median);
  return std::max(select_median(residuals) / normal_median_absolute_deviation,
                  min_relative_noise_scale * select_median(deviations));
}

double estimate_spo_plus_curvature(const Problem& problem, const Matrix& costs) {
  const std::size_t column_count = costs.get_column_count();
  return std::sqrt(compute_total_variance(problem.solve(costs), column_count, min_relative_solution_variance) /
                   compute_total_variance(costs, column_count, min_relative_cost_variance));
}

}  // namespace askwhen
