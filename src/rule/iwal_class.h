#pragma once

#include "askwhen/rule.h"
#include "askwhen/settings.h"
#include "model/predictor_class.h"

namespace askwhen {

/// Returns RuleSettings::slack times the slack of Theorem 1, r_t = 2Lρ√(ln(2t|H|/δ)/t), where Lρ is
/// `loss_difference_bound`, ln |H| is `log_class_size` and t is `item_count`.
double compute_iwal_slack(const RuleSettings& settings, double loss_difference_bound, double log_class_size,
                          double item_count);

/// Algorithm 1 of IWAL-PU on a class of predictors. The query probability is min(1, d/ρ), where d is the diameter of
/// the confidence set's predictions for the item.
///
/// If RuleSettings::slack is empty, the goal sets the scale. No predictor is then eliminated, because elimination is
/// irreversible: after n labels, the query probability is proportional to the diameter of the best 1/√(n + 1) of the
/// members.
class IwalClassRule : public Rule {
 public:
  /// The default minimum query probability if a local search estimates the diameter. The search can find no other
  /// predictor in the confidence set, and the probability would then remain 0.
  static constexpr double local_search_min_probability = 0.02;

  IwalClassRule(PredictorClass& model, RuleSettings settings);

  QueryScore assess(const QueryContext& context) override;
  Metrics get_metrics() const override;
  void archive(Archive& archive) override;

  /// Returns the r_t that defined the confidence set for the most recent item.
  double get_slack() const { return slack_; }

 private:
  /// Updates ρ, L and the confidence set from the items before the current item, and returns ρ.
  double shrink_confidence_set();

  PredictorClass& model_;
  RuleSettings settings_;
  double min_probability_;
  std::vector<std::uint32_t> member_indices_;
  Matrix predictions_;
  double max_diameter_ = 0;
  double max_prediction_norm_ = 0;
  double error_bound_ = 0;
  double lipschitz_constant_ = 0;
  double slack_ = 0;
  std::uint64_t min_probability_item_count_ =
      0;  ///< The number of items whose probability was below `min_probability_`.
};

}  // namespace askwhen
