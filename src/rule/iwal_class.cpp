#include "rule/iwal_class.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/euclidean_distance.h"
#include "math/vectors.h"

namespace askwhen {
namespace {

/// The default failure probability δ, which gives the conventional 95% confidence level.
constexpr double default_iwal_delta = 0.05;
/// A nonzero diameter requires at least two predictors.
constexpr double min_top_member_count = 2;

}  // namespace

double compute_iwal_slack(const RuleSettings& settings, double loss_difference_bound, double log_class_size,
                          double item_count) {
  const double log_term = std::log(2 * item_count / settings.delta.value_or(default_iwal_delta)) + log_class_size;
  return settings.slack.value() * 2 * loss_difference_bound * std::sqrt(log_term / item_count);
}

IwalClassRule::IwalClassRule(PredictorClass& model, RuleSettings settings)
    : model_(model),
      settings_(std::move(settings)),
      min_probability_(
          settings_.floor.value_or(settings_.slack && !model.is_exact() ? local_search_min_probability : 0)),
      member_indices_(model.get_member_count()) {
  std::iota(member_indices_.begin(), member_indices_.end(), 0U);
}

double IwalClassRule::shrink_confidence_set() {
  const double label_bound = std::max(settings_.label_bound.value_or(0), model_.get_max_label_norm());
  const double error_bound = label_bound + max_prediction_norm_;
  if (error_bound > error_bound_) {
    error_bound_ = error_bound;
    lipschitz_constant_ = model_.get_loss().compute_lipschitz_constant(error_bound, predictions_.get_column_count());
  }
  const double rho = std::max(label_bound, max_diameter_);
  if (const auto previous_item_count = static_cast<double>(model_.get_item_count() - 1); previous_item_count > 0) {
    slack_ =
        compute_iwal_slack(settings_, lipschitz_constant_ * rho, model_.compute_log_class_size(), previous_item_count);
    model_.update_confidence_set(slack_ * previous_item_count);
  }
  return rho;
}

QueryScore IwalClassRule::assess(const QueryContext& context) {
  model_.compute_member_predictions(context.prediction.encoding, predictions_);
  if (!settings_.slack) {
    const double top_count =
        static_cast<double>(model_.get_member_count()) / std::sqrt(static_cast<double>(model_.get_label_count() + 1));
    const auto top_indices =
        model_.find_top_members(static_cast<std::size_t>(std::max(min_top_member_count, std::ceil(top_count))));
    return {QueryScore::Kind::proportion, compute_point_set_diameter(predictions_, top_indices), min_probability_};
  }

  max_diameter_ = compute_point_set_diameter(predictions_, member_indices_, max_diameter_);
  for (const std::uint32_t i : member_indices_) {
    max_prediction_norm_ = std::max(max_prediction_norm_,
                                    std::sqrt(compute_dot_product(predictions_.get_row(i), predictions_.get_row(i))));
  }
  const double rho = shrink_confidence_set();
  const double probability =
      rho > 0 ? std::min(1.0, compute_point_set_diameter(predictions_, model_.get_confidence_set()) / rho) : 0;
  if (probability < min_probability_) ++min_probability_item_count_;
  return {QueryScore::Kind::probability, probability, min_probability_};
}

Metrics IwalClassRule::get_metrics() const {
  if (!settings_.slack) return {};
  return {{"predictors_in_set", static_cast<double>(model_.get_confidence_set().size())},
          {"items_at_floor", static_cast<double>(min_probability_item_count_)}};
}

void IwalClassRule::archive(Archive& archive) {
  archive("max_diameter", max_diameter_)("max_prediction_norm", max_prediction_norm_)("error_bound", error_bound_);
  archive("lipschitz_constant", lipschitz_constant_)("slack", slack_)("min_probability_item_count",
                                                                      min_probability_item_count_);
}

}  // namespace askwhen
