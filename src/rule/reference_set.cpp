#include "rule/reference_set.h"

#include <algorithm>
#include <cmath>

#include "math/vectors.h"
#include "rule/loss_sensitivity.h"
#include "rule/point_posteriors.h"

namespace askwhen {
namespace {

/// The seed of the uniform draws in priority sampling. The draw for each sample index is the same in every selection.
constexpr std::uint64_t priority_seed = 0x7a3;
/// Replaces a mean sensitivity of zero, so that the items are ranked by variance alone.
constexpr double fallback_mean_sensitivity = 1e-100;
/// At this label count, an item's sensitivity and the mean sensitivity have equal weight. A larger value is more robust
/// to early prediction errors, but delays the concentration of queries near ties.
constexpr double half_shrinkage_label_count = 8;
/// Exceeds the true noise variance of 1, which discounts a label's value for the labels that will follow it.
constexpr double inflated_noise_variance = 1.5;

/// The excess loss is measured near the decision boundaries, so it omits the errors on a class that is never predicted.
bool predicts_most_classes(VectorView predicted_class_counts) {
  const auto predicted_count = std::ranges::count_if(predicted_class_counts, [](double count) { return count > 0; });
  return predicted_count > 1 && 2 * predicted_count > std::ssize(predicted_class_counts);
}

}  // namespace

// Priority sampling: an item's priority is its excess loss divided by a uniform draw, and the items with the highest
// priorities are selected. Each selected loss is raised to at least the highest unselected priority, which makes the
// weighted sum unbiased.
std::vector<ReferenceSet::ItemEvaluation> ReferenceSet::select_references(const Model& model, const Problem& problem,
                                                                          std::span<const Item> sample,
                                                                          std::size_t max_reference_count,
                                                                          std::uint64_t label_count, Random& random,
                                                                          const EvaluationVisitor& visit_evaluation) {
  struct Candidate {
    std::size_t sample_index;
    double loss;
    double priority;
  };
  const auto sample_size = static_cast<double>(sample.size());
  std::vector<ItemEvaluation> evaluations(sample.size());
  Vector solution;
  Vector noise_stddev;
  mean_sensitivity = excess_loss = 0;
  Vector predicted_class_counts;
  double expected_error_rate = 0;
  const auto get_item = [&](std::size_t i) -> const Item& { return sample[i]; };
  for_each_point_posterior(
      model, sample.size(), get_item, [&](std::size_t i, Prediction& prediction, PointPosterior& point_posterior) {
        ItemEvaluation& evaluation = evaluations[i];
        std::swap(evaluation.prediction, prediction);
        std::swap(evaluation.point_posterior, point_posterior);
        problem.solve(evaluation.prediction.mean, solution);
        model.get_posterior()->compute_noise_stddev(evaluation.prediction, noise_stddev);
        evaluation.loss_sensitivity = compute_loss_sensitivity(
            problem, evaluation.prediction.mean, solution, noise_stddev, evaluation.point_posterior.variance, random);
        if (visit_evaluation) visit_evaluation(evaluation, solution);
        mean_sensitivity += evaluation.loss_sensitivity / sample_size;
        excess_loss += evaluation.loss_sensitivity * evaluation.point_posterior.variance / sample_size;
        if (!problem.is_classification() || solution.empty()) return;
        predicted_class_counts.resize(solution.size());
        add_scaled(predicted_class_counts, 1, solution);
        expected_error_rate += std::clamp(1 - std::ranges::max(evaluation.prediction.mean), 0.0, 1.0) / sample_size;
      });
  if (problem.is_classification())
    excess_loss = predicts_most_classes(predicted_class_counts) ? std::min(excess_loss, expected_error_rate) : 0;
  if (!(mean_sensitivity > 0)) mean_sensitivity = fallback_mean_sensitivity;
  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    evaluations[i].loss_sensitivity = shrink_weight(evaluations[i].loss_sensitivity, label_count);
    const double loss = evaluations[i].loss_sensitivity * evaluations[i].point_posterior.variance;
    if (loss > 0) candidates.push_back({i, loss, loss / (1 - Random(priority_seed, i).draw_uniform())});
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::priority);
  const std::size_t reference_count = std::min(candidates.size(), max_reference_count);
  const double priority_threshold = reference_count < candidates.size() ? candidates[reference_count].priority : 0;
  references.clear();
  weights.clear();
  for (const Candidate& candidate : std::span(candidates).first(reference_count)) {
    ItemEvaluation& evaluation = evaluations[candidate.sample_index];
    references.push_back(sample[candidate.sample_index]);
    evaluation.loss_sensitivity = 0;
    weights.push_back(static_cast<float>(std::max(candidate.loss, priority_threshold) /
                                         evaluation.point_posterior.variance / sample_size / mean_sensitivity));
  }
  return evaluations;
}

double ReferenceSet::shrink_weight(double sensitivity, std::uint64_t label_count) const {
  const double shrinkage = 1 / (1 + std::pow(static_cast<double>(label_count) / half_shrinkage_label_count, 2));
  return (1 - shrinkage) * sensitivity + shrinkage * mean_sensitivity;
}

double ReferenceSet::compute_label_value(std::span<const float> covariances, double variance, double item_sensitivity,
                                         std::size_t sample_size) const {
  double weighted_sum = 0;
  if (!references.empty()) {
    thread_local std::vector<float> squared_covariances;
    squared_covariances.resize(covariances.size());
    std::ranges::transform(covariances, squared_covariances.begin(),
                           [](float covariance) { return covariance * covariance; });
    weighted_sum = mean_sensitivity * compute_dot_product(squared_covariances, weights);
  }
  weighted_sum += item_sensitivity * variance * variance / static_cast<double>(sample_size);
  return weighted_sum / (variance + inflated_noise_variance);
}

}  // namespace askwhen
