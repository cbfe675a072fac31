#pragma once

#include "askwhen/rule.h"
#include "problem/alternative_solutions.h"

namespace askwhen {

/// Margin sampling: queries the items with the smallest distance to degeneracy, and other items with a low probability.
class MarginRule : public Rule {
 public:
  /// If `min_probability` is empty, `default_exploration_fraction` of the queries are sampled uniformly.
  MarginRule(ProblemPointer problem, std::optional<double> min_probability, std::uint64_t seed)
      : problem_(std::move(problem)), min_probability_(min_probability), seed_(seed) {}

  QueryScore assess(const QueryContext& context) override {
    Random random(seed_, context.item_number);
    const double distance =
        compute_distance_to_degeneracy(*problem_, context.prediction.mean, context.solution, random);
    return {.kind = QueryScore::Kind::rank,
            .score = -distance,
            .min_probability = min_probability_.value_or(0),
            .exploration_fraction = min_probability_ ? 0 : default_exploration_fraction};
  }

  /// Without `min_probability_`, the few uniformly sampled labels would have weights in the hundreds and dominate the
  /// fit, so importance weights are disabled.
  bool uses_importance_weights() const override { return min_probability_.has_value(); }

 private:
  /// A larger fraction corrects confident errors sooner, but leaves fewer queries for items near a tie.
  static constexpr double default_exploration_fraction = 0.1;

  ProblemPointer problem_;
  std::optional<double> min_probability_;
  std::uint64_t seed_;
};

}  // namespace askwhen
