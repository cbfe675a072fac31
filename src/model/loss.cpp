#include "model/loss.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "math/euclidean_distance.h"
#include "math/probabilities.h"
#include "math/vectors.h"

namespace askwhen {
namespace {

/// The exact diameter takes quadratic time, so a problem with more vertices uses the bounding box instead.
constexpr std::size_t max_diameter_vertex_count = 2000;
/// A cost that exceeds the norm of the fixed objective terms by this factor determines the solution by itself.
constexpr double dominant_cost_factor = 1e6;

class SquaredLoss : public Loss {
 public:
  double compute_loss(VectorView prediction, VectorView target, std::span<double> subgradient) const override {
    for (std::size_t k = 0; k < target.size(); ++k) subgradient[k] = 2 * (prediction[k] - target[k]);
    return compute_dot_product(subgradient, subgradient) / 4;
  }
  double compute_lipschitz_constant(double max_residual_norm, std::size_t /*output_count*/) const override {
    return 2 * max_residual_norm;
  }
};

class AbsoluteLoss : public Loss {
 public:
  double compute_loss(VectorView prediction, VectorView target, std::span<double> subgradient) const override {
    double total_loss = 0;
    for (std::size_t k = 0; k < target.size(); ++k) {
      const double residual = prediction[k] - target[k];
      subgradient[k] = residual == 0 ? 0 : std::copysign(1.0, residual);
      total_loss += std::abs(residual);
    }
    return total_loss;
  }
  double compute_lipschitz_constant(double /*max_residual_norm*/, std::size_t output_count) const override {
    return std::sqrt(output_count);
  }
};

class HuberLoss : public Loss {
 public:
  explicit HuberLoss(double threshold) : threshold_(threshold) {}

  double compute_loss(VectorView prediction, VectorView target, std::span<double> subgradient) const override {
    double total_loss = 0;
    for (std::size_t k = 0; k < target.size(); ++k) {
      const double residual = prediction[k] - target[k];
      subgradient[k] = std::clamp(residual, -threshold_, threshold_);
      total_loss += subgradient[k] * (residual - subgradient[k] / 2);
    }
    return total_loss;
  }
  double compute_lipschitz_constant(double max_residual_norm, std::size_t output_count) const override {
    return std::min(max_residual_norm, threshold_ * std::sqrt(output_count));
  }

 private:
  double threshold_;
};

class LogisticLoss : public Loss {
 public:
  double compute_loss(VectorView prediction, VectorView target, std::span<double> subgradient) const override {
    std::ranges::copy(prediction, subgradient.begin());
    const double log_sum_exp = apply_softmax(subgradient);
    add_scaled(subgradient, -1, target);
    return log_sum_exp - compute_dot_product(prediction, target);
  }
  double compute_lipschitz_constant(double /*max_residual_norm*/, std::size_t /*output_count*/) const override {
    return std::numbers::sqrt2;
  }
};

class SpoPlusLoss : public Loss {
 public:
  explicit SpoPlusLoss(ProblemPointer problem) : problem_(std::move(problem)) {}

  double compute_loss(VectorView prediction, VectorView target, std::span<double> subgradient) const override {
    return compute_spo_plus_loss(*problem_, prediction, target, subgradient);
  }

  Vector compute_losses(const Matrix& predictions, const Matrix& targets, Matrix& subgradients) const override {
    return compute_spo_plus_loss(*problem_, predictions, targets, subgradients);
  }

  /// A subgradient is twice the difference of two solutions, so twice the feasible set's diameter bounds its norm.
  double compute_lipschitz_constant(double /*max_residual_norm*/, std::size_t output_count) const override {
    const Matrix* vertices = problem_->get_vertices();
    const bool has_few_vertices = vertices != nullptr && vertices->get_row_count() <= max_diameter_vertex_count;
    return 2 * (has_few_vertices ? compute_vertex_diameter(*vertices, output_count)
                                 : compute_bounding_box_diagonal(output_count));
  }

 private:
  /// Returns the diameter of `vertices` projected onto their first `output_count` coordinates.
  static double compute_vertex_diameter(Matrix vertices, std::size_t output_count) {
    vertices.resize(vertices.get_row_count(), output_count);
    std::vector<std::uint32_t> row_indices(vertices.get_row_count());
    std::ranges::iota(row_indices, 0U);
    return compute_point_set_diameter(vertices, row_indices);
  }

  /// Finds the range of each coordinate over the feasible set by optimizing that coordinate in both directions.
  double compute_bounding_box_diagonal(std::size_t output_count) const {
    // The solutions of such a problem are binary.
    if (problem_->is_hard_for_negative_costs()) return std::sqrt(static_cast<double>(output_count));
    const double dominant_cost =
        1 + dominant_cost_factor * std::sqrt(compute_dot_product(problem_->get_auxiliary_coefficients(),
                                                                 problem_->get_auxiliary_coefficients()));
    double squared_diagonal = 0;
    for (std::size_t k = 0; k < output_count; ++k) {
      Vector costs(output_count);
      costs[k] = dominant_cost;
      const double first_endpoint = problem_->solve(costs)[k];
      costs[k] = -dominant_cost;
      squared_diagonal += std::pow(problem_->solve(costs)[k] - first_endpoint, 2);
    }
    return std::sqrt(squared_diagonal);
  }

  ProblemPointer problem_;
};

}  // namespace

double Loss::compute_loss(VectorView prediction, VectorView target) const {
  thread_local Vector unused_subgradient;
  unused_subgradient.resize(prediction.size());
  return compute_loss(prediction, target, unused_subgradient);
}

Vector Loss::compute_losses(const Matrix& predictions, const Matrix& targets, Matrix& subgradients) const {
  subgradients.resize(predictions.get_row_count(), predictions.get_column_count());
  Vector losses(predictions.get_row_count());
  for (std::size_t i = 0; i < losses.size(); ++i) {
    losses[i] = compute_loss(predictions.get_row(i), targets.get_row(i), subgradients.get_row(i));
  }
  return losses;
}

LossPointer make_loss(std::string_view name, const ProblemPointer& problem, double huber_threshold) {
  if (name == "squared") return std::make_shared<SquaredLoss>();
  if (name == "absolute") return std::make_shared<AbsoluteLoss>();
  if (name == "huber") return std::make_shared<HuberLoss>(huber_threshold);
  if (name == "spo+") {
    if (!problem->is_regression()) return std::make_shared<SpoPlusLoss>(problem);
    throw InputError("the spo+ loss requires an optimization problem; for regression, use squared, absolute or huber");
  }
  if (name == "logistic") {
    if (problem->is_classification()) return std::make_shared<LogisticLoss>();
    throw InputError("the logistic loss requires a classification problem; for numeric labels, use squared");
  }
  throw InputError(std::format("unknown loss '{}'; expected one of squared, spo+, absolute, huber, logistic", name));
}

}  // namespace askwhen
