#include "goal/epoch.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/option_name.h"
#include "math/euclidean_distance.h"
#include "rule/rule_options.h"

namespace askwhen {
namespace {

std::uint64_t compute_first_epoch_length(const RuleSettings& settings, std::optional<std::uint64_t> horizon) {
  if (settings.first_epoch) return *settings.first_epoch;
  if (!settings.two_phase.value_or(false)) return EpochRule::default_first_epoch_length;
  if (horizon) return std::max<std::uint64_t>(*horizon / 2, 1);
  throw InputError("the two-phase scheme queries the first half of the stream; add a horizon, or rule.first_epoch");
}

ContextMap<double> normalize_context_fractions(const ContextFractions& fractions) {
  // Accepts fractions that were rounded, such as three times 0.333.
  constexpr double sum_tolerance = 0.01;
  ContextMap<double> normalized_fractions;
  double fraction_sum = 0;
  for (const auto& entry : fractions) fraction_sum += entry.second;
  if (!fractions.empty() && std::abs(fraction_sum - 1) > sum_tolerance) {
    throw InputError(std::format("rule.shares sum to {:g}; make them sum to 1, or remove them to have them estimated",
                                 fraction_sum));
  }
  for (const auto& [name, fraction] : fractions) normalized_fractions[name] += fraction / fraction_sum;
  return normalized_fractions;
}

}  // namespace

EpochRule::EpochRule(OgdModel& model, const RuleSettings& settings, std::optional<std::uint64_t> horizon)
    : model_(model),
      context_fractions_(normalize_context_fractions(settings.shares)),
      failure_probability_(settings.delta.value_or(default_failure_probability)),
      uses_tight_form_(settings.tight.value_or(true)),
      is_two_phase_(settings.two_phase.value_or(false)),
      epoch_length_(compute_first_epoch_length(settings, horizon)) {}

void EpochRule::start_epoch() {
  const auto epoch_number = static_cast<double>(++epoch_number_);
  const auto previous_length = static_cast<double>(epoch_length_);
  const std::uint64_t growth_factor = is_two_phase_ ? 1 : 2;
  const double log_term =
      std::log(8 * static_cast<double>(contexts_.size()) * epoch_number * (epoch_number + 1) / failure_probability_);
  const RegretParameters regret_parameters{model_.get_diameter(), model_.get_smoothness()};
  const double loss_scale = model_.get_loss_scale();

  // A context without items in the previous epoch is always queried, so it has no served loss and no constraint term.
  std::vector<ContextForecast> forecasts;
  std::vector<ContextState*> active_contexts;
  for (const std::string& name : contexts_.get_names()) {
    ContextState& context = contexts_[name];
    context.loss_lower_bound.reset();
    if (context.epoch_item_count > 0 && loss_scale > 0) {
      const double* fraction = context_fractions_.find(name);
      const double expected_item_count =
          fraction != nullptr
              ? *fraction * previous_length
              : std::min(previous_length, compute_binomial_mean_upper_bound(context.epoch_item_count, log_term));
      const LossBounds loss_bounds =
          compute_competitor_bounds({context.epoch_item_count, expected_item_count, context.query_rate,
                                     context.epoch_weighted_error / loss_scale, context.epoch_missing_weight},
                                    regret_parameters, static_cast<double>(growth_factor), log_term);
      forecasts.push_back({fraction != nullptr ? *fraction : context.epoch_item_count / previous_length, loss_bounds});
      active_contexts.push_back(&context);
      context.loss_lower_bound = loss_bounds.lower_bound * loss_scale;
      context.loss_upper_bound = loss_bounds.upper_bound * loss_scale;
    }
    context.query_rate = 1;
    context.epoch_item_count = context.epoch_weighted_error = context.epoch_missing_weight = 0;
  }
  if (const std::optional<Vector> query_rates = solve_rate_program(forecasts, regret_parameters, uses_tight_form_)) {
    for (std::size_t i = 0; i < active_contexts.size(); ++i) active_contexts[i]->query_rate = (*query_rates)[i];
  }
  epoch_offset_ += epoch_length_;
  epoch_length_ *= growth_factor;
  model_.reset_step_sizes();
}

QueryScore EpochRule::assess(const QueryContext& query_context) {
  // The second phase never ends, because rates that satisfy the constraint also satisfy it for a multiple of the
  // losses.
  if (query_context.item_number - epoch_offset_ > epoch_length_ && !(is_two_phase_ && epoch_number_ == 2))
    start_epoch();
  current_context_ = &contexts_[query_context.item.context];
  // Unqueried items that were lost in a crash are attributed to the context of the next query.
  const std::uint64_t new_item_count =
      query_context.item_number - std::exchange(item_count_, query_context.item_number);
  current_context_->epoch_item_count += static_cast<double>(new_item_count);
  current_context_->totals.item_count += new_item_count;
  requested_probability_ = current_context_->query_deficit > 0 ? 1 : current_context_->query_rate;
  current_context_->query_deficit -= requested_probability_ - current_context_->query_rate;
  return {.score = requested_probability_};
}

void EpochRule::on_query_issued(const PendingQuery& query) {
  current_context_->totals += {.query_count = 1, .unanswered_weight = 1 / query.probability - 1};
  current_context_->epoch_missing_weight += 1 / query.probability;
}

void EpochRule::on_item_skipped(double probability) {
  if (probability >= requested_probability_) return;
  is_overridden_ = true;
  current_context_->epoch_missing_weight += 1;
}

void EpochRule::on_query_canceled(const PendingQuery& query) {
  ContextState& context = contexts_[query.item.context];
  context.query_deficit += 1;
  context.totals.unanswered_weight += 1;
}

void EpochRule::on_label_received(const PendingQuery& query, VectorView target, double /*loss*/) {
  ContextState& context = contexts_[query.item.context];
  const double weight = 1 / query.probability;
  const double squared_error = compute_squared_distance(target, query.prediction);
  context.totals += {.unanswered_weight = 1 - weight,
                     .weight_sum = weight,
                     .weighted_error = weight * squared_error,
                     .served_error = (weight - 1) * squared_error};
  // A query from an earlier epoch was counted with its worst-case loss when that epoch ended.
  if (query.item_number <= epoch_offset_) return;
  context.epoch_missing_weight = std::max(0.0, context.epoch_missing_weight - weight);
  context.epoch_weighted_error += weight * model_.get_last_squared_error();
}

std::optional<LossBounds> EpochRule::get_competitor_bounds(const std::string& context_name) const {
  const ContextState* context = contexts_.find(context_name);
  if (context == nullptr || !context->loss_lower_bound) return std::nullopt;
  return LossBounds{*context->loss_lower_bound, context->loss_upper_bound};
}

EpochRule::StreamTotals& EpochRule::StreamTotals::operator+=(const StreamTotals& other) {
  item_count += other.item_count;
  query_count += other.query_count;
  unanswered_weight += other.unanswered_weight;
  weight_sum += other.weight_sum;
  weighted_error += other.weighted_error;
  served_error += other.served_error;
  return *this;
}

GuaranteeStatus EpochRule::StreamTotals::make_status(std::string group_name, bool is_valid) const {
  GuaranteeStatus status{
      .group = std::move(group_name), .item_count = item_count, .query_count = query_count, .is_satisfied = is_valid};
  // After the budget is exhausted, items have a query probability of 0, so the served loss cannot be estimated.
  if (is_valid && weight_sum > 0) {
    status.served_loss =
        (served_error + unanswered_weight * weighted_error / weight_sum) / static_cast<double>(item_count);
  }
  return status;
}

// The constraint sums over contexts, so only the entire stream has a bound: the upper bound on the competitor's mean
// loss.
std::vector<GuaranteeStatus> EpochRule::get_statuses() const {
  std::vector<GuaranteeStatus> statuses(1);
  StreamTotals stream_totals;
  std::optional<double> upper_bound;
  for (const std::string& name : contexts_.get_names()) {
    const ContextState& context = *contexts_.find(name);
    stream_totals += context.totals;
    if (context.loss_lower_bound)
      upper_bound = upper_bound.value_or(0) + context.loss_upper_bound / static_cast<double>(epoch_length_);
    if (!name.empty()) statuses.push_back(context.totals.make_status(name, !is_overridden_));
  }
  statuses.front() = stream_totals.make_status("", !is_overridden_);
  statuses.front().loss_bound = upper_bound;
  return statuses;
}

Metrics EpochRule::get_metrics() const {
  return {{"epoch", static_cast<double>(epoch_number_)}, {"epoch_length", static_cast<double>(epoch_length_)}};
}

void EpochRule::ContextState::archive(Archive& archive) {
  archive("query_rate", query_rate)("query_deficit", query_deficit);
  archive("loss_lower_bound", loss_lower_bound)("loss_upper_bound", loss_upper_bound);
  archive("epoch_item_count", epoch_item_count)("epoch_weighted_error", epoch_weighted_error);
  archive("epoch_missing_weight", epoch_missing_weight);
  archive("item_count", totals.item_count)("query_count", totals.query_count);
  archive("unanswered_weight", totals.unanswered_weight)("weight_sum", totals.weight_sum);
  archive("weighted_error", totals.weighted_error)("served_error", totals.served_error);
}

void EpochRule::archive(Archive& archive) {
  archive("epoch_length", epoch_length_)("epoch_number", epoch_number_)("epoch_offset", epoch_offset_);
  archive("is_overridden", is_overridden_)("contexts", contexts_)("origin", origin_);
  item_count_ = origin_;
  for (const ContextState& context : contexts_) item_count_ += context.totals.item_count;
}

RuleDescriptor describe_epoch_rule() {
  const auto create_components = [](const MethodContext& context) -> ModelAndRule {
    const Settings& settings = context.settings;
    if (context.problem->is_optimization()) {
      throw InputError(
          std::format("the epoch rule bounds the squared error, not a decision's regret; use {}, or a budget",
                      format_option("max_loss")));
    }
    if (settings.model.name != "ogd") {
      throw InputError(
          std::format("the epoch rule's bounds are for gradient descent, not the {} model; use the ogd model",
                      settings.model.name.value()));
    }
    if (!settings.rule.shares.empty() && !context.schema.context) {
      throw InputError(
          std::format("rule.shares requires a context column; specify the column with {}, or remove the key",
                      format_option("context")));
    }
    auto model = std::make_unique<OgdModel>(context.schema, context.get_output_count(), settings.model);
    auto rule = std::make_unique<EpochRule>(*model, settings.rule, settings.goal.horizon);
    return {std::move(model), std::move(rule)};
  };
  return {.name = "epoch",
          .help = "for --break-even with ogd",
          .options = {define_delta_option(),
                      RuleOption::define_option(&RuleSettings::first_epoch, "first_epoch",
                                                "The number of items in the epoch rule's first epoch (1024)",
                                                positive_range),
                      RuleOption::define_option(&RuleSettings::shares, "shares",
                                                "Each context's fraction of the stream, for the epoch rule (estimated)",
                                                positive_range),
                      RuleOption::define_option(&RuleSettings::tight, "tight",
                                                "Use the tight form of the epoch rule's rate program (true)"),
                      RuleOption::define_option(&RuleSettings::two_phase, "two_phase",
                                                "Use the epoch rule's two-phase scheme")},
          .model_name = "ogd",
          .create_with_model = create_components,
          .guarantee = GuaranteeKind::break_even};
}

}  // namespace askwhen
