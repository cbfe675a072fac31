// A proximal-point method whose subproblems are solved by block-coordinate Frank-Wolfe on the dual.
//
// Each example stores an affine minorant of its loss, slope·z + offset, which is a convex combination of past tangents.
// With the minorants in place of the losses, and a proximal term of weight μ, the minimizer solves a linear system.
// A Frank-Wolfe step combines an example's minorant with its current tangent by exact line search, so there is no
// learning rate. The proximal term uses the norm of the inputs' Gram matrix, which preconditions correlated inputs.
#include "model/loss_fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "math/linear_algebra.h"
#include "math/random.h"

namespace askwhen {
namespace {

struct SolverSchedule {
  int epoch_count;  ///< The epoch count per proximal step.
  int max_step_count;
  double relative_tolerance;
  double initial_proximal_weight;
};
/// Limits a refit between labels to 12 epochs. Such a refit is warm-started, so it trades accuracy for latency.
constexpr SolverSchedule approximate_schedule{
    .epoch_count = 4, .max_step_count = 3, .relative_tolerance = 1e-3, .initial_proximal_weight = 1};
/// The limits of a final fit are higher, which increases both accuracy and run time.
constexpr SolverSchedule full_schedule{
    .epoch_count = 20, .max_step_count = 100, .relative_tolerance = 1e-4, .initial_proximal_weight = 0.25};
/// The solver stops above this μ, where a proximal step barely changes the coefficients.
constexpr double max_proximal_weight = 300;
/// Keeps μ positive, so that the Hessian is invertible even if the penalty is zero.
constexpr double min_proximal_weight = 1e-9;
/// Multiplies or divides μ. A larger factor adapts μ in fewer steps, but more coarsely.
constexpr double proximal_weight_factor = 4;
/// An accurately solved step ends the fit if it decreases the objective by less than this fraction of the tolerance.
constexpr double convergence_fraction = 1e-3;
/// Keeps the Hessian positive definite for collinear inputs. The jitter is part of the proximal term, so it does not
/// change the minimizer.
constexpr double relative_hessian_jitter = 1e-8;
/// The Euclidean norm of an item's hashed inputs, which equals the typical norm of nine standardized dense inputs.
constexpr double hashed_input_norm = 3;

void add_scaled_coefficients(Coefficients& sum, double scale, const Coefficients& term) {
  add_scaled(sum.dense.get_elements(), scale, term.dense.get_elements());
  add_scaled(sum.sparse.get_elements(), scale, term.sparse.get_elements());
}

Coefficients make_zeros_like(const Coefficients& coefficients) {
  return {Matrix(coefficients.dense.get_row_count(), coefficients.dense.get_column_count()),
          Matrix(coefficients.sparse.get_row_count(), coefficients.sparse.get_column_count())};
}

class ProximalFrankWolfeSolver {
 public:
  ProximalFrankWolfeSolver(const TrainingObjective& objective, std::size_t sparse_row_count)
      : objective_(objective),
        training_set_(objective.training_set),
        row_order_(objective.row_indices),
        block_width_(training_set_.is_separable ? 1 : training_set_.targets.get_column_count()),
        penalty_(objective.penalty * training_set_.curvature),
        weighted_inputs_(training_set_.inputs.get_row_count(), training_set_.inputs.get_column_count()),
        sparse_gram_diagonal_(sparse_row_count),
        minorant_slopes_(training_set_.targets.get_row_count(), training_set_.targets.get_column_count()),
        minorant_offsets_(training_set_.targets.get_row_count(),
                          training_set_.targets.get_column_count() / block_width_),
        slope_update_(training_set_.targets.get_column_count()) {
    for (const std::size_t i : row_order_) {
      const double weight = training_set_.weights[i];
      add_scaled(weighted_inputs_.get_row(i), weight, training_set_.inputs.get_row(i));
      const double input = Coefficients::compute_sparse_input(training_set_.sparse_indices[i].size());
      for (const std::uint32_t index : training_set_.sparse_indices[i])
        sparse_gram_diagonal_[index] += weight * input * input;
    }
    gram_ =
        multiply_matrices(make_view(std::as_const(weighted_inputs_)).get_transpose(), make_view(training_set_.inputs));
  }

  double get_total_weight() const { return gram_(0, 0); }
  /// Returns the weighted sum of loss minus minorant over the latest epoch.
  double get_duality_gap() const { return duality_gap_; }

  double evaluate_objective(const Coefficients& coefficients) {
    double squared_norm = compute_dot_product(coefficients.sparse.get_elements(), coefficients.sparse.get_elements());
    for (std::size_t j = 0; j < coefficients.dense.get_row_count(); ++j) {
      for (std::size_t k = 0; k < coefficients.dense.get_column_count(); ++k) {
        squared_norm += get_penalty_factor(j) * std::pow(coefficients.dense(j, k) - objective_.penalty_center(j, k), 2);
      }
    }
    double objective_value = penalty_ * squared_norm / 2;
    for (const std::size_t i : objective_.row_indices) {
      coefficients.predict_outputs(training_set_.inputs.get_row(i), training_set_.sparse_indices[i], prediction_);
      objective_value += training_set_.weights[i] *
                         training_set_.loss.compute_loss(prediction_, training_set_.targets.get_row(i), slope_update_);
    }
    return objective_value;
  }

  /// Runs `epoch_count` epochs from `iterate` with μ fixed, and returns the mean iterate of the second half of them.
  Coefficients run_proximal_step(Coefficients iterate, double proximal_weight, int epoch_count) {
    if (!set_proximal_weight(proximal_weight * training_set_.curvature)) return iterate;
    Coefficients mean_iterate = make_zeros_like(iterate);
    const int averaged_epoch_count = epoch_count / 2;
    for (int epoch = 0; epoch < epoch_count; ++epoch) {
      minimize_minorant_model(iterate);
      random_.shuffle_range(row_order_);
      duality_gap_ = 0;
      for (const std::size_t i : row_order_) update_minorants(i, iterate);
      if (epoch >= epoch_count - averaged_epoch_count) {
        add_scaled_coefficients(mean_iterate, 1.0 / averaged_epoch_count, iterate);
      }
    }
    return mean_iterate;
  }

 private:
  double get_penalty_factor(std::size_t input_index) const {
    return input_index == 0 ? training_set_.intercept_penalty_factor : 1;
  }

  /// Inverts the Hessian for `proximal_weight`. Returns false if the Hessian is not positive definite.
  bool set_proximal_weight(double proximal_weight) {
    if (proximal_weight == proximal_weight_) return true;
    Matrix hessian = gram_;
    for (double& element : hessian.get_elements()) element *= proximal_weight;
    for (std::size_t j = 0; j < gram_.get_row_count(); ++j) {
      hessian(j, j) += penalty_ * get_penalty_factor(j) +
                       relative_hessian_jitter * proximal_weight * (get_total_weight() + gram_(j, j));
    }
    const auto inverse_cholesky = InverseCholesky::factorize_matrix(std::move(hessian));
    if (!inverse_cholesky) return false;
    proximal_weight_ = proximal_weight;
    inverse_hessian_ = inverse_cholesky->compute_inverse();
    update_directions_ = multiply_matrices(make_view(weighted_inputs_), make_view(inverse_hessian_));
    sparse_inverse_hessian_.clear();
    for (const double gram_element : sparse_gram_diagonal_) {
      sparse_inverse_hessian_.push_back(gram_element > 0 ? 1 / (penalty_ + proximal_weight * gram_element) : 0);
    }
    return true;
  }

  /// Replaces `iterate` by the minimizer of the minorants, the penalty and a proximal term centered at `iterate`.
  void minimize_minorant_model(Coefficients& iterate) const {
    Matrix penalty_gradient = iterate.dense;
    add_scaled(penalty_gradient.get_elements(), -1, objective_.penalty_center.get_elements());
    for (double& element : penalty_gradient.get_row(0)) element *= get_penalty_factor(0);
    add_product(make_view(iterate.dense), -penalty_, make_view(inverse_hessian_), make_view(penalty_gradient));
    add_product(make_view(iterate.dense), -1, make_view(update_directions_).get_transpose(),
                make_view(minorant_slopes_));
    for (std::size_t index = 0; index < sparse_inverse_hessian_.size(); ++index) {
      for (double& coefficient : iterate.sparse.get_row(index))
        coefficient *= 1 - penalty_ * sparse_inverse_hessian_[index];
    }
    for (const std::size_t i : row_order_) update_sparse_coefficients(i, minorant_slopes_.get_row(i), iterate);
  }

  void update_sparse_coefficients(std::size_t row_index, VectorView slope, Coefficients& iterate) const {
    const SparseIndices& indices = training_set_.sparse_indices[row_index];
    const double scale = -training_set_.weights[row_index] * Coefficients::compute_sparse_input(indices.size());
    for (const std::uint32_t index : indices) {
      add_scaled(iterate.sparse.get_row(index), scale * sparse_inverse_hessian_[index], slope);
    }
  }

  /// Returns weight·xᵀH⁻¹x, the change in an example's prediction per unit change in the slope of its minorant.
  double compute_example_leverage(std::size_t row_index) const {
    const SparseIndices& indices = training_set_.sparse_indices[row_index];
    double sparse_term = 0;
    double repeat_count = 0;
    // `indices` is sorted, so duplicates are adjacent, and m duplicates contribute 1 + 3 + … + (2m − 1) = m².
    for (std::size_t j = 0; j < indices.size(); ++j) {
      repeat_count = j > 0 && indices[j] == indices[j - 1] ? repeat_count + 1 : 0;
      sparse_term += (2 * repeat_count + 1) * sparse_inverse_hessian_[indices[j]];
    }
    const double input = Coefficients::compute_sparse_input(indices.size());
    return compute_dot_product(training_set_.inputs.get_row(row_index), update_directions_.get_row(row_index)) +
           training_set_.weights[row_index] * input * input * sparse_term;
  }

  /// Takes one Frank-Wolfe step with exact line search on each block of an example, and updates `iterate` to match.
  void update_minorants(std::size_t row_index, Coefficients& iterate) {
    iterate.predict_outputs(training_set_.inputs.get_row(row_index), training_set_.sparse_indices[row_index],
                            prediction_);
    const double leverage = compute_example_leverage(row_index);
    for (std::size_t block_index = 0; block_index < minorant_offsets_.get_column_count(); ++block_index) {
      const std::size_t first_column = block_index * block_width_;
      const VectorView prediction = VectorView(prediction_).subspan(first_column, block_width_);
      const VectorView target = training_set_.targets.get_row(row_index).subspan(first_column, block_width_);
      const auto slope = minorant_slopes_.get_row(row_index).subspan(first_column, block_width_);
      const auto slope_update = std::span(slope_update_).subspan(first_column, block_width_);
      double& offset = minorant_offsets_(row_index, block_index);
      const double loss = training_set_.loss.compute_loss(prediction, target, slope_update);
      const double tangent_offset = loss - compute_dot_product(slope_update, prediction);
      const double block_gap = std::max(0.0, loss - compute_dot_product(slope, prediction) - offset);
      add_scaled(slope_update, -1, slope);
      const double dual_curvature = leverage * compute_dot_product(slope_update, slope_update);
      const double step_size = block_gap < dual_curvature ? block_gap / dual_curvature : 1;
      for (double& element : slope_update) element *= step_size;
      add_scaled(slope, 1, slope_update);
      offset += step_size * (tangent_offset - offset);
      duality_gap_ += training_set_.weights[row_index] * block_gap;
    }
    add_product(make_view(iterate.dense), -1,
                make_row_view(VectorView(update_directions_.get_row(row_index))).get_transpose(),
                make_row_view(VectorView(slope_update_)));
    update_sparse_coefficients(row_index, slope_update_, iterate);
  }

  const TrainingObjective& objective_;
  const TrainingSet& training_set_;
  std::vector<std::size_t> row_order_;
  std::size_t block_width_;  ///< The number of outputs per minorant.
  double penalty_;
  double proximal_weight_ = 0;
  double duality_gap_ = 0;
  Random random_{0};
  Matrix weighted_inputs_;  ///< Row i is weight_i·x_i, or zero if i is not in `objective_.row_indices`.
  Matrix gram_;
  Vector sparse_gram_diagonal_;
  Matrix inverse_hessian_;  ///< H⁻¹ = (penalty + μ·gram)⁻¹
  Vector sparse_inverse_hessian_;
  Matrix update_directions_;  ///< `weighted_inputs_`·H⁻¹
  Matrix minorant_slopes_;    ///< Every loss is nonnegative, so zero is a valid initial minorant.
  Matrix minorant_offsets_;
  Vector prediction_;
  Vector slope_update_;
};

}  // namespace

double Coefficients::compute_sparse_input(std::size_t hashed_input_count) {
  return hashed_input_count == 0 ? 0 : hashed_input_norm / std::sqrt(hashed_input_count);
}

void Coefficients::predict_outputs(VectorView inputs, const SparseIndices& sparse_indices, Vector& outputs) const {
  multiply_row_by_matrix(inputs.first(dense.get_row_count()), dense, outputs);
  const double input = compute_sparse_input(sparse_indices.size());
  for (const std::uint32_t index : sparse_indices) {
    if (index < sparse.get_row_count()) add_scaled(outputs, input, sparse.get_row(index));
  }
}

void minimize_objective(const TrainingObjective& objective, FitMode fit_mode, Coefficients& coefficients) {
  const SolverSchedule schedule = fit_mode == FitMode::approximate ? approximate_schedule : full_schedule;
  ProximalFrankWolfeSolver solver(objective, coefficients.sparse.get_row_count());
  // Outliers can make a separable loss arbitrarily large, so `noise_loss`, the loss at unit noise, caps the tolerance.
  const double noise_loss = solver.get_total_weight() * static_cast<double>(coefficients.dense.get_column_count());
  double best_value = solver.evaluate_objective(coefficients);
  double proximal_weight = schedule.initial_proximal_weight;
  for (int step_index = 0;
       step_index < schedule.max_step_count && proximal_weight <= max_proximal_weight && best_value > 0; ++step_index) {
    Coefficients candidate = solver.run_proximal_step(coefficients, proximal_weight, schedule.epoch_count);
    const double candidate_value = solver.evaluate_objective(candidate);
    const double decrease = best_value - candidate_value;
    if (decrease > 0) {
      best_value = candidate_value;
      coefficients = std::move(candidate);
    }
    // As in a trust-region method, μ decreases while the minorants are accurate, and increases when progress stalls.
    const double tolerance = schedule.relative_tolerance *
                             (objective.training_set.is_separable ? std::min(best_value, noise_loss) : best_value);
    if (decrease > solver.get_duality_gap()) {
      if (decrease < tolerance * convergence_fraction) return;
      proximal_weight = std::max(proximal_weight / proximal_weight_factor, min_proximal_weight);
    } else if (!(decrease > tolerance)) {
      proximal_weight *= proximal_weight_factor;
    }
  }
}

}  // namespace askwhen
