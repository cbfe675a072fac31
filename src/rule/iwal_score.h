#pragma once

#include <algorithm>

#include "askwhen/rule.h"
#include "askwhen/settings.h"

namespace askwhen {

/// A rule whose query probability is proportional to a score of the item's features, so it supports any model.
class IwalScoreRule : public Rule {
 public:
  explicit IwalScoreRule(const RuleSettings& settings)
      : slack_(settings.slack), min_probability_(settings.floor.value_or(0)) {}

  QueryScore assess(const QueryContext& context) final {
    const double item_score = compute_score(context.item);
    if (!slack_) return {QueryScore::Kind::proportion, item_score, min_probability_};
    return {QueryScore::Kind::probability, std::min(1.0, *slack_ * item_score), min_probability_};
  }

  void initialize_from_history(const StreamHistory& history) final {
    for (const Item& item : history.sample) compute_score(item);
  }

 private:
  /// Returns the score of `item`, and updates any feature statistics. Called once for each item, in stream order.
  virtual double compute_score(const Item& item) = 0;

  std::optional<double> slack_;
  double min_probability_;
};

}  // namespace askwhen
