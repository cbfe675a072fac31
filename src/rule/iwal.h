#pragma once

#include "askwhen/rule.h"
#include "askwhen/settings.h"

namespace askwhen {

/// IWAL-PU in closed form. Under the squared loss, the predictors within r_t of the minimum loss form an ellipsoid,
/// whose predictions at x have the diameter 2√r_t·‖x‖ in the G⁻¹ norm, where G = (λI + Σ xxᵀ/p)/t. The query
/// probability is that diameter divided by ρ. If RuleSettings::slack is empty, the goal sets the scale.
class IwalRule : public Rule {
 public:
  IwalRule(const Model& model, RuleSettings settings) : model_(model), settings_(std::move(settings)) {}

  QueryScore assess(const QueryContext& context) override;
  void on_label_received(const PendingQuery& query, VectorView target, double loss) override;
  void archive(Archive& archive) override { archive("max_label_norm", max_label_norm_); }

 private:
  const Model& model_;
  RuleSettings settings_;
  double max_label_norm_ = 0;
};

}  // namespace askwhen
