#include "model/integer.h"

#include <algorithm>
#include <cmath>

#include "math/linear_algebra.h"
#include "math/random.h"
#include "model/model_options.h"

namespace askwhen {
namespace {

/// A refit after a label is warm-started, so it takes few steps and trades accuracy for latency.
constexpr std::size_t max_incremental_step_count = 60;
/// The step limit of a final fit is higher, which increases both accuracy and run time.
constexpr std::size_t max_final_step_count = 300;
/// Bounds the cost of the local search, in which each move evaluates the loss on all examples.
constexpr std::size_t max_local_move_count = 600;
/// A refit is due when the new labels are at least 1/64 of all labels, so the total work is linear in the label count.
constexpr std::uint64_t refit_interval_divisor = 64;
/// The stall limit is the step limit divided by this value, so one descent can halve the target gap this many times.
constexpr std::size_t max_gap_halving_count = 12;
/// The initial target gap, relative to the initial loss. A larger gap takes longer steps, which overshoot more often.
constexpr double initial_relative_gap = 0.125;
/// Lengthens the steps after sufficient descent. The factor is below 2, so one halving more than cancels one increase.
constexpr double gap_growth_factor = 1.5;
/// The descent has converged when the target gap is below this fraction of the best loss.
constexpr double min_relative_gap = 1e-6;

Matrix round_elements(Matrix matrix) {
  for (double& element : matrix.get_elements()) element = std::round(element);
  return matrix;
}

/// Returns the reciprocal of each input's weighted sum of squares. This Jacobi preconditioner makes the descent
/// independent of the features' units. Because it is diagonal, the projection onto the box remains a clamp.
Vector compute_preconditioner(const Matrix& inputs, VectorView weights) {
  Vector preconditioner(inputs.get_column_count());
  for (std::size_t j = 0; j < preconditioner.size(); ++j) {
    double sum_of_squares = 0;
    for (std::size_t i = 0; i < inputs.get_row_count(); ++i) sum_of_squares += weights[i] * inputs(i, j) * inputs(i, j);
    preconditioner[j] = std::isnormal(sum_of_squares) ? 1 / sum_of_squares : 0;
  }
  return preconditioner;
}

/// Moves `iterate` so that the linearized loss decreases by `target_decrease`, and clamps it to [−bound, bound].
/// Returns false if there is no feasible descent direction.
bool take_polyak_step(Matrix& iterate, const Matrix& gradient, VectorView preconditioner, double target_decrease,
                      double bound) {
  Matrix direction(iterate.get_row_count(), iterate.get_column_count());
  for (std::size_t j = 0; j < iterate.get_row_count(); ++j) {
    for (std::size_t k = 0; k < iterate.get_column_count(); ++k) {
      const bool is_bound_active = std::abs(iterate(j, k)) == bound && iterate(j, k) * gradient(j, k) <= 0;
      if (!is_bound_active) direction(j, k) = preconditioner[j] * gradient(j, k);
    }
  }
  const double step_size = target_decrease / compute_dot_product(direction.get_elements(), gradient.get_elements());
  if (!std::isnormal(step_size)) return false;
  add_scaled(iterate.get_elements(), -step_size, direction.get_elements());
  for (double& coefficient : iterate.get_elements()) coefficient = std::clamp(coefficient, -bound, bound);
  return true;
}

}  // namespace

IntegerModel::IntegerModel(const Schema& schema, const Problem& problem, LossPointer loss, Options options)
    : PredictorClass("integer", schema, problem, std::move(loss)),
      bound_(static_cast<double>(options.bound)),
      seed_(options.seed),
      relaxed_predictor_(schema.features.size() + 1, schema.labels.size()),
      inputs_(0, relaxed_predictor_.get_row_count()),
      targets_(0, relaxed_predictor_.get_column_count()) {
  resample_members(relaxed_predictor_);
}

double IntegerModel::compute_log_class_size() const {
  return static_cast<double>(relaxed_predictor_.get_elements().size()) * std::log(2 * bound_ + 1);
}

double IntegerModel::compute_training_loss(const Matrix& predictor, Matrix& subgradients) const {
  if (inputs_.empty()) return 0;
  const Vector losses =
      get_loss().compute_losses(multiply_matrices(make_view(inputs_), make_view(predictor)), targets_, subgradients);
  for (std::size_t i = 0; i < example_weights_.size(); ++i) {
    for (double& element : subgradients.get_row(i)) element *= example_weights_[i];
  }
  return compute_dot_product(losses, example_weights_);
}

// This is the variable target value method: each Polyak step targets the loss `best_loss` − `target_gap`. The gap grows
// when `best_loss` has decreased by half of the gap. After `max_stall_count` steps without that decrease, the target is
// assumed to be below the minimum, and the gap is halved. No learning rate is required.
Matrix IntegerModel::run_subgradient_descent(std::size_t max_step_count) {
  const std::size_t max_stall_count = max_step_count / max_gap_halving_count;
  const Vector preconditioner = compute_preconditioner(inputs_, example_weights_);
  Matrix subgradients;
  Matrix incumbent = get_best_predictor();
  double incumbent_loss = compute_training_loss(incumbent, subgradients);
  Matrix iterate = relaxed_predictor_;
  double iterate_loss = compute_training_loss(iterate, subgradients);
  double best_loss = iterate_loss;
  double loss_at_gap_update = iterate_loss;
  double target_gap = iterate_loss * initial_relative_gap;
  std::size_t stall_count = 0;
  for (std::size_t i = 0; i < max_step_count && target_gap > min_relative_gap * best_loss; ++i) {
    const Matrix gradient = multiply_matrices(make_view(inputs_).get_transpose(), make_view(subgradients));
    if (!take_polyak_step(iterate, gradient, preconditioner, iterate_loss - (best_loss - target_gap), bound_)) break;
    iterate_loss = compute_training_loss(iterate, subgradients);
    if (iterate_loss < best_loss) {
      best_loss = iterate_loss;
      relaxed_predictor_ = iterate;
      Matrix unused_subgradients;
      Matrix candidate = round_elements(iterate);
      const double candidate_loss =
          candidate == incumbent ? incumbent_loss : compute_training_loss(candidate, unused_subgradients);
      if (candidate_loss < incumbent_loss) {
        incumbent = std::move(candidate);
        incumbent_loss = candidate_loss;
      }
    }
    const bool has_sufficient_descent = best_loss <= loss_at_gap_update - target_gap / 2;
    if (!has_sufficient_descent && ++stall_count < max_stall_count) continue;
    target_gap = std::min(has_sufficient_descent ? gap_growth_factor * target_gap : target_gap / 2, best_loss);
    loss_at_gap_update = best_loss;
    stall_count = 0;
    iterate = relaxed_predictor_;
    if (!has_sufficient_descent) iterate_loss = compute_training_loss(iterate, subgradients);
  }
  return incumbent;
}

// Rounding a near-optimal relaxed predictor can give a suboptimal integer predictor, especially under the SPO+ loss.
Matrix IntegerModel::run_local_search(Matrix predictor) const {
  Matrix subgradients;
  double best_loss = compute_training_loss(predictor, subgradients);
  const std::size_t neighborhood_size = 2 * predictor.get_elements().size();
  std::size_t rejection_count = 0;
  for (std::size_t i = 0; rejection_count < neighborhood_size && i < max_local_move_count; ++i) {
    double& coefficient = predictor.get_elements()[i % neighborhood_size / 2];
    const double previous_coefficient = coefficient;
    coefficient += i % 2 == 0 ? 1 : -1;
    const double candidate_loss =
        std::abs(coefficient) <= bound_ ? compute_training_loss(predictor, subgradients) : best_loss;
    if (candidate_loss < best_loss) {
      best_loss = candidate_loss;
      rejection_count = 0;
    } else {
      coefficient = previous_coefficient;
      ++rejection_count;
    }
  }
  return predictor;
}

void IntegerModel::resample_members(const Matrix& predictor) {
  Random random(mix_bits(seed_ + 1), get_label_count());
  std::vector<Matrix> candidates(neighbor_count + 1, predictor);
  for (Matrix& neighbor : std::span(candidates).subspan(1)) {
    // Each coefficient changes by −1, 0 or 1 with equal probability.
    for (double& coefficient : neighbor.get_elements()) {
      coefficient = std::clamp(coefficient + static_cast<double>(random.draw_index(3)) - 1, -bound_, bound_);
    }
  }
  Vector training_losses;
  training_losses.reserve(candidates.size());
  Matrix subgradients;
  for (const Matrix& candidate : candidates) training_losses.push_back(compute_training_loss(candidate, subgradients));
  set_members(std::move(candidates), std::move(training_losses));
}

void IntegerModel::commit_fit(const Matrix& predictor) {
  resample_members(predictor);
  label_count_at_refit_ = get_label_count();
}

void IntegerModel::learn(const Example& example) {
  accumulate_losses(example);
  Vector encoding;
  encode_item(example.item, encoding);
  inputs_.append_row(encoding);
  targets_.append_row(example.target);
  example_weights_.push_back(example.weight);
  if (refit_interval_divisor * (get_label_count() - label_count_at_refit_) >= get_label_count()) {
    commit_fit(run_subgradient_descent(max_incremental_step_count));
  }
}

void IntegerModel::finalize_fit() {
  if (get_label_count() > label_count_at_finalization_) {
    commit_fit(run_local_search(run_subgradient_descent(max_final_step_count)));
  }
  label_count_at_finalization_ = get_label_count();
}

void IntegerModel::discard_training_data() {
  inputs_ = {0, inputs_.get_column_count()};
  targets_ = {0, targets_.get_column_count()};
  example_weights_.clear();
}

void IntegerModel::archive(Archive& archive) {
  PredictorClass::archive(archive);
  archive("relaxed_predictor", relaxed_predictor_);
  archive("inputs", inputs_)("targets", targets_)("example_weights", example_weights_);
  archive("label_count_at_refit", label_count_at_refit_)("label_count_at_finalization", label_count_at_finalization_);
}

ModelDescriptor describe_integer_model() {
  const auto create_model = [](const MethodContext& context) {
    const IntegerModel::Options options{.bound = context.settings.model.bound.value_or(IntegerModel::default_bound),
                                        .seed = context.settings.seed};
    return std::make_unique<IntegerModel>(context.schema, *context.problem, make_predictor_loss(context), options);
  };
  return {
      .name = "integer",
      .help = "integer coefficients",
      .options = {define_loss_option(),
                  ModelOption::define_option(&ModelSettings::bound, "bound",
                                             "The integer model's maximum absolute coefficient (10)", positive_range)},
      .create = create_model,
      .default_rule = "iwal"};
}

}  // namespace askwhen
