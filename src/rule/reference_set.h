#pragma once

#include <functional>

#include "askwhen/model.h"
#include "askwhen/problem.h"
#include "math/random.h"

namespace askwhen {

/// An importance-weighted subset of a sample of items, over which the knowledge gradient of a label is estimated.
struct ReferenceSet {
  /// Below this label count, the scale of the costs is unknown, so label values are not meaningful.
  static constexpr std::uint64_t min_label_count = 5;

  /// The model's outputs for one item of the sample.
  struct ItemEvaluation {
    Prediction prediction;
    PointPosterior point_posterior;
    double loss_sensitivity =
        0;  ///< Zero for a reference item, because the sum over `references` already includes its term.
  };
  using EvaluationVisitor = std::function<void(const ItemEvaluation&, VectorView solution)>;

  /// Selects and weights up to `max_reference_count` items of `sample`, and returns the evaluation of every sample
  /// item. `model` must have a posterior, and `label_count` is the number of labels that it has learned.
  std::vector<ItemEvaluation> select_references(const Model& model, const Problem& problem,
                                                std::span<const Item> sample, std::size_t max_reference_count,
                                                std::uint64_t label_count, Random& random,
                                                const EvaluationVisitor& visit_evaluation = {});

  /// Shrinks `sensitivity` toward `mean_sensitivity`, because the predicted objective gaps are unreliable while
  /// `label_count` is small.
  double shrink_weight(double sensitivity, std::uint64_t label_count) const;

  /// Returns the expected reduction in mean loss from labeling an item that has `covariances` with `references`. The
  /// item counts as one additional draw beside the `sample_size` items, and represents the unsampled region near it.
  double compute_label_value(std::span<const float> covariances, double variance, double item_sensitivity,
                             std::size_t sample_size) const;

  std::vector<Item> references;
  std::vector<float> weights;
  double mean_sensitivity = 0;
  /// The component of the mean loss that is due to posterior variance, and that more labels can remove. It is 0 if
  /// the model predicts too few of the classes for the estimate to be meaningful.
  double excess_loss = 0;
};

/// Returns the loss reduction from `additional_label_count` more labels, assuming that the excess loss is
/// `excess_loss_scale` / `label_count`.
inline double extrapolate_loss_reduction(double excess_loss_scale, double label_count, double additional_label_count) {
  return excess_loss_scale * (1 / label_count - 1 / (label_count + additional_label_count));
}

}  // namespace askwhen
