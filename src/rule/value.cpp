#include "rule/value.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "askwhen/error.h"
#include "base/format.h"
#include "math/binary_search.h"
#include "rule/loss_sensitivity.h"

namespace askwhen {
namespace {

/// A larger reservoir represents the stream better, but each refresh evaluates all of its items. The capacity is halved
/// if the sensitivity is sampled, because each evaluation then solves the problem several times.
constexpr std::size_t reservoir_capacity = 512;
/// More reference items reduce the variance of a label's value, but each one costs a covariance per stream item.
constexpr std::size_t reference_set_capacity = 96;

/// The references are refreshed when the label count has grown by the reciprocal of this divisor. A larger divisor
/// tracks the model more closely, but refreshes more often.
constexpr std::uint64_t closed_form_refresh_divisor = 24;
/// The divisor for sampled sensitivities, which make a refresh more expensive.
constexpr std::uint64_t sampled_refresh_divisor = 10;

// In a cascade, the future loss reduction is discounted by scale · u^exponent, where u is the unlabeled fraction of the
// items, because the later items that a label would improve most are likely to be queried in any case. The values trade
// the loss on the current item against the loss on later items.
constexpr double cascade_discount_scale = 0.3;
constexpr int cascade_discount_exponent = 6;

/// Ranks are interpolated only above this quantile. Only the smallest budgets need that resolution, and among nearly
/// equal utilities, interpolation would rank items by a slow drift in the utilities.
constexpr double min_interpolated_quantile = 0.95;

/// The asymptotic fraction of queries that are sampled uniformly. Such queries improve the loss estimate, but have a
/// lower value for training.
constexpr double max_exploration_fraction = 0.15;
/// Exploration reaches half of its maximum at this label count. It starts low because early labels are most valuable.
constexpr double half_exploration_label_count = 200;
/// Exploration stops growing at this label rate, which limits it to 1.5% of the items.
constexpr double exploration_saturation_rate = 0.1;

constexpr std::uint64_t sensitivity_stream_id = 0x7a1;
constexpr std::uint64_t reservoir_stream_id = 0x7a2;

}  // namespace

ValueRule::ValueRule(const Model& model, ProblemPointer problem, std::uint64_t seed, const GoalSettings& goal)
    : model_(model),
      posterior_(*model.get_posterior()),
      problem_(std::move(problem)),
      is_cascade_(goal.cascade.value_or(false)),
      horizon_(goal.horizon),
      random_(seed, sensitivity_stream_id),
      reservoir_(is_sensitivity_sampled(*problem_) ? reservoir_capacity / 2 : reservoir_capacity,
                 Random(seed, reservoir_stream_id)) {}

double ValueRule::compute_item_sensitivity(const Prediction& prediction, VectorView solution) {
  posterior_.compute_noise_stddev(prediction, noise_stddev_);
  return compute_loss_sensitivity(*problem_, prediction.mean, solution, noise_stddev_, point_posterior_.variance,
                                  random_);
}

double ValueRule::compute_immediate_reduction(const Prediction& prediction, VectorView solution) {
  if (!is_cascade_) return 0;
  posterior_.compute_noise_stddev(prediction, noise_stddev_);
  return compute_expected_loss(*problem_, prediction.mean, solution, noise_stddev_, point_posterior_.variance, random_);
}

double ValueRule::compute_future_reduction(const Prediction& prediction, double item_sensitivity) {
  double variance = point_posterior_.variance;
  if (!reference_set_.references.empty()) {
    reference_cache_->compute_covariances(prediction, point_posterior_, covariances_);
    variance = pending_conditioner_.condition_posterior(prediction, point_posterior_, *reference_cache_, covariances_);
  }
  return reference_set_.compute_label_value(covariances_, variance, item_sensitivity, reservoir_.get_items().size());
}

double ValueRule::compute_utility(double future_reduction, double immediate_reduction) const {
  if (!is_cascade_) return future_reduction;
  const std::uint64_t item_count = reservoir_.get_observed_count();
  const double unlabeled_fraction =
      1 - std::min(1.0, static_cast<double>(label_count_) / static_cast<double>(item_count + 1));
  const double discount = cascade_discount_scale * std::pow(unlabeled_fraction, cascade_discount_exponent);
  // Without a horizon, the number of remaining items is assumed to equal `item_count`.
  const std::uint64_t remaining_item_count = horizon_ ? std::max(*horizon_, item_count) - item_count : item_count;
  return immediate_reduction + discount * future_reduction * static_cast<double>(remaining_item_count);
}

// Utilities decrease with every label, so the goal cannot compare them over time. Their quantile ranks are stationary.
double ValueRule::compute_quantile_rank(double utility) const {
  const Vector& utilities = sorted_sample_utilities_;
  if (utilities.empty() || !(utility > 0)) return 0;
  const std::size_t lower_count =
      find_partition_index(utilities, [&](double sample_utility) { return sample_utility < utility; });
  const auto rank_count = static_cast<double>(utilities.size() + 1);
  const auto rank = static_cast<double>(lower_count);
  if (rank < min_interpolated_quantile * rank_count) return rank / rank_count;
  const double lower_utility = lower_count == 0 ? 0 : utilities[lower_count - 1];
  const double interpolation_fraction = lower_count == utilities.size()
                                            ? 1 - lower_utility / utility
                                            : (utility - lower_utility) / (utilities[lower_count] - lower_utility);
  return (rank + interpolation_fraction) / rank_count;
}

bool ValueRule::is_refresh_due() const {
  const std::uint64_t divisor =
      is_sensitivity_sampled(*problem_) ? sampled_refresh_divisor : closed_form_refresh_divisor;
  if (label_count_ > label_count_at_refresh_ + label_count_at_refresh_ / divisor) return true;
  // While the reservoir fills, the references are also refreshed whenever the item count has grown by half.
  return item_count_at_refresh_ < reservoir_capacity &&
         2 * reservoir_.get_observed_count() > 3 * item_count_at_refresh_;
}

void ValueRule::refresh_references() {
  Vector immediate_reductions;
  const auto record_immediate_reduction = [&](const ReferenceSet::ItemEvaluation& evaluation, VectorView solution) {
    point_posterior_.variance = evaluation.point_posterior.variance;
    immediate_reductions.push_back(compute_immediate_reduction(evaluation.prediction, solution));
  };
  auto evaluations = reference_set_.select_references(model_, *problem_, reservoir_.get_items(), reference_set_capacity,
                                                      label_count_, random_, record_immediate_reduction);
  reference_cache_ = posterior_.make_cross_covariance_cache(reference_set_.references);
  pending_conditioner_.invalidate_factorization();

  sorted_sample_utilities_.clear();
  for (std::size_t i = 0; i < evaluations.size(); ++i) {
    point_posterior_ = std::move(evaluations[i].point_posterior);
    const double future_reduction =
        compute_future_reduction(evaluations[i].prediction, evaluations[i].loss_sensitivity);
    sorted_sample_utilities_.push_back(compute_utility(future_reduction, immediate_reductions[i]));
  }
  std::ranges::sort(sorted_sample_utilities_);
  label_count_at_refresh_ = label_count_;
  item_count_at_refresh_ = reservoir_.get_observed_count();
}

QueryScore ValueRule::assess(const QueryContext& context) {
  if (is_refresh_due()) refresh_references();
  if (!reference_cache_) reference_cache_ = posterior_.make_cross_covariance_cache(reference_set_.references);
  posterior_.compute_point_posterior(context.prediction, point_posterior_);
  const double item_sensitivity =
      is_sensitivity_sampled(*problem_)
          ? reference_set_.mean_sensitivity
          : reference_set_.shrink_weight(compute_item_sensitivity(context.prediction, context.solution), label_count_);
  reservoir_.observe_item(context.item);
  const double future_reduction = compute_future_reduction(context.prediction, item_sensitivity);
  const double immediate_reduction = compute_immediate_reduction(context.prediction, context.solution);
  const auto label_count = static_cast<double>(label_count_);
  const double capped_label_count =
      std::min(label_count, exploration_saturation_rate * static_cast<double>(reservoir_.get_observed_count()));
  return {.kind = QueryScore::Kind::rank,
          .score = compute_quantile_rank(compute_utility(future_reduction, immediate_reduction)),
          .exploration_fraction =
              max_exploration_fraction * capped_label_count / (label_count + half_exploration_label_count),
          .future_loss_reduction =
              label_count_ < ReferenceSet::min_label_count ? std::numeric_limits<double>::infinity() : future_reduction,
          .immediate_loss_reduction = immediate_reduction};
}

void ValueRule::on_label_received(const PendingQuery& query, VectorView /*target*/, double /*loss*/) {
  ++label_count_;
  pending_conditioner_.remove_query(query.ticket);
}

void ValueRule::on_example_added(const Item& /*item*/) {
  ++label_count_;
  pending_conditioner_.invalidate_factorization();
}

std::optional<double> ValueRule::estimate_loss_reduction(double additional_label_count) const {
  if (label_count_at_refresh_ < ReferenceSet::min_label_count || item_count_at_refresh_ == 0) return std::nullopt;
  return extrapolate_loss_reduction(reference_set_.excess_loss * static_cast<double>(label_count_at_refresh_),
                                    static_cast<double>(label_count_), additional_label_count);
}

void ValueRule::initialize_from_history(const StreamHistory& history) {
  reservoir_.initialize(history.sample, history.item_count);
  label_count_ = history.label_count;
  for (const PendingQuery& query : history.pending_queries) pending_conditioner_.add_query(query);
  if (!history.sample.empty()) refresh_references();
}

void ValueRule::archive(Archive& archive) {
  archive("random", random_)("reservoir", reservoir_)("pending_conditioner", pending_conditioner_);
  archive_features(archive, "references", reference_set_.references);
  archive("weights", reference_set_.weights)("mean_sensitivity", reference_set_.mean_sensitivity);
  archive("excess_loss", reference_set_.excess_loss)("sorted_sample_utilities", sorted_sample_utilities_);
  archive("label_count", label_count_)("label_count_at_refresh", label_count_at_refresh_);
  archive("item_count_at_refresh", item_count_at_refresh_);
  if (archive.is_loading()) reference_cache_.reset();
}

RuleDescriptor describe_value_rule() {
  const auto create_rule = [](const MethodContext& context, Model& model) {
    if (model.get_posterior() == nullptr) {
      throw InputError(std::format(
          "the value rule requires a posterior covariance, and the {} model has none; use the auto or linear "
          "model, or the iwal rule",
          context.settings.model.name.value()));
    }
    return std::make_unique<ValueRule>(model, context.problem, context.settings.seed, context.settings.goal);
  };
  return {.name = "value", .help = "the default", .create = create_rule, .estimates_value = true};
}

}  // namespace askwhen
