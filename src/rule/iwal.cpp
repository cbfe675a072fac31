#include "rule/iwal.h"

#include <algorithm>
#include <cmath>

#include "askwhen/error.h"
#include "base/format.h"
#include "math/vectors.h"
#include "rule/iwal_class.h"
#include "rule/rule_options.h"

namespace askwhen {
namespace {

bool provides_uncertainty(const Model& model, const Schema& schema) {
  Item zero_item;
  zero_item.numbers.resize(schema.count_numeric_columns());
  zero_item.string_features.resize(schema.features.size() - zero_item.numbers.size());
  Prediction prediction;
  model.predict(zero_item, prediction);
  return model.compute_uncertainty(zero_item, prediction).has_value();
}

std::unique_ptr<Rule> create_iwal_rule(const MethodContext& context, Model& model) {
  const RuleSettings& settings = context.settings.rule;
  if (!settings.slack && (settings.label_bound || settings.delta)) {
    throw InputError(
        "rule.label_bound and rule.delta apply to the slack, and without rule.slack the budget sets the scale; "
        "add rule.slack (the theorem uses 1), or remove them");
  }
  if (auto* predictor_class = dynamic_cast<PredictorClass*>(&model)) {
    return std::make_unique<IwalClassRule>(*predictor_class, settings);
  }
  if (provides_uncertainty(model, context.schema)) return std::make_unique<IwalRule>(model, settings);
  throw InputError(std::format(
      "the iwal rule requires each prediction's uncertainty, and the {} model has none; use the linear model, "
      "or iwal-direction or iwal-density",
      context.settings.model.name.value()));
}

}  // namespace

QueryScore IwalRule::assess(const QueryContext& context) {
  const auto item_count = static_cast<double>(context.item_number);
  const double feature_norm =
      std::sqrt(item_count) * model_.compute_uncertainty(context.item, context.prediction).value();
  const double min_probability = settings_.floor.value_or(0);
  if (!settings_.slack) return {QueryScore::Kind::proportion, feature_norm, min_probability};

  const double rho = std::max(settings_.label_bound.value_or(0), max_label_norm_);
  if (rho == 0) return {QueryScore::Kind::probability, 1};
  // The squared loss has the Lipschitz constant L = 4ρ. The class is infinite, so ln |H| is omitted and
  // RuleSettings::slack accounts for it.
  const double radius = compute_iwal_slack(settings_, 4 * rho * rho, 0, item_count);
  return {QueryScore::Kind::probability, std::min(1.0, 2 * std::sqrt(radius) * feature_norm / rho), min_probability};
}

void IwalRule::on_label_received(const PendingQuery& /*query*/, VectorView target, double /*loss*/) {
  max_label_norm_ = std::max(max_label_norm_, std::sqrt(compute_dot_product(target, target)));
}

RuleDescriptor describe_iwal_rule() {
  return {.name = "iwal",
          .help = "IWAL-PU",
          .options = {define_slack_option(), define_floor_option(), define_delta_option(),
                      RuleOption::define_option(&RuleSettings::label_bound, "label_bound",
                                                "The iwal rule's bound on a label's norm (the largest so far)",
                                                positive_range)},
          .create = create_iwal_rule,
          .sets_query_rate = has_slack};
}

}  // namespace askwhen
