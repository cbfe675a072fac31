#include "goal/loss_limit_controller.h"

#include <algorithm>
#include <cmath>

namespace askwhen {
namespace {

// These constants were tuned on simulated streams and on Banking77. They affect only the number of queries, because
// `can_skip_item` enforces the guarantee. T is the loss budget plus `loss_budget_offset`.

/// Keeps the powers of T moderate at the start of a stream, where the loss budget is near 0.
constexpr double loss_budget_offset = 20;
/// λ = 5.7·T^(−2/3) trades the bound's constant term, log(1/δ)/λ, against the audit rate, which grows with λ.
constexpr double lambda_scale = 5.7;
constexpr double lambda_exponent = -2.0 / 3;
/// T^0.6 approximates the random fluctuation of the bound, and is the safety margin that the controller maintains.
constexpr double fluctuation_exponent = 0.6;

/// Without slack every item must be queried, so θ is scaled down once the slack is below this many fluctuations.
constexpr double backoff_fluctuation_multiple = 1.55;
constexpr double min_threshold_scale = 0.01;
/// The weights of λ and of the variance in the audit probability. The variance weight exceeds the theoretical 1/2
/// because the variance also determines the required safety margin.
constexpr double audit_lambda_weight = 0.9;
constexpr double audit_variance_weight = 0.75;
/// An audit that finds a loss raises the bound by at least 1/p, so 1/p is limited to this multiple of the slack.
constexpr double max_audit_slack_ratio = 3;

/// p′ = max(p − 0.6·λ, p/3) approximates the extra cost of an audit probability p that is close to λ.
constexpr double effective_probability_offset = 0.6;
constexpr double max_effective_probability_divisor = 3;
/// The slack reserved per pending query. Once the slack is exhausted, pending queries accumulate and keep the slack at
/// 0 for the duration of the label delay.
constexpr double reserve_per_pending_query = 3;
/// The proportional gain from surplus slack to the target loss rate, and the minimum rate as a fraction of the limit.
constexpr double surplus_gain = 5;
constexpr double min_target_rate_fraction = 0.15;
/// log θ is updated with step size 2/√T, which trades adaptation speed against oscillation.
constexpr double threshold_step_scale = 2;
/// The initial and minimum θ as multiples of the limit, and the maximum θ. The range limits integrator windup.
constexpr double initial_threshold_ratio = 4.5;
constexpr double min_threshold_ratio = 0.25;
constexpr double max_threshold = 4;

}  // namespace

// An item with expected loss m, variance v and query probability p adds about (1 − p)·(m + λv/2p′) to the bound, where
// p′ is p minus a fraction of λ. If a query costs θ in units of the bound, the optimal p′ is √(λv / 2(θ − m)).
double LossLimitController::assess_item(const ExpectedLoss& expected_loss) {
  if (++item_count_ == 1) query_threshold_ = initial_threshold_ratio * max_mean_loss_;
  const double budget_scale = std::max(get_loss_budget(), 0.0) + loss_budget_offset;
  const double lambda = ConfidenceSequence::round_down_lambda(lambda_scale * std::pow(budget_scale, lambda_exponent));
  // A pending audit raises the current bound by about 1/p until its label arrives. The running bound follows by at most
  // 1 per item, so it is the better feedback while concurrent callers wait for the teacher.
  const double feedback_bound =
      pending_count_ > 0 ? confidence_sequence_.get_running_bound() : confidence_sequence_.get_current_bound();
  const double slack = get_loss_budget() - feedback_bound - get_unanswered_count();
  const double fluctuation = std::pow(budget_scale, fluctuation_exponent);
  const double threshold_scale =
      std::clamp(slack / (backoff_fluctuation_multiple * fluctuation), min_threshold_scale, 1.0);
  const double threshold_gap = query_threshold_ * threshold_scale - expected_loss.mean;
  double probability = 1;
  if (threshold_gap > 0) {
    // θ > 1 indicates a loss far below the limit, where a smaller λ is sufficient.
    const double reduced_lambda = lambda / std::max(1.0, query_threshold_);
    const double optimal_probability =
        audit_lambda_weight * reduced_lambda +
        std::sqrt(audit_variance_weight * lambda * expected_loss.variance / threshold_gap);
    const double min_probability = 1 / (max_audit_slack_ratio * std::max(slack, 1.0));
    probability = std::min(1.0, std::max({optimal_probability, reduced_lambda, min_probability}));
  }

  // θ is adjusted so that the bound grows by `max_mean_loss_` per item, plus a fraction of `surplus_slack`.
  const double effective_probability =
      std::max(probability - effective_probability_offset * lambda, probability / max_effective_probability_divisor);
  const double bound_increment =
      (1 - probability) * (expected_loss.mean + confidence_sequence_.get_effective_lambda() * expected_loss.variance /
                                                    (2 * effective_probability));
  const double pending_reserve = reserve_per_pending_query * static_cast<double>(pending_count_);
  const double surplus_slack = slack - fluctuation - pending_reserve;
  double rate_error =
      max_mean_loss_ * std::max(min_target_rate_fraction, 1 + surplus_gain * surplus_slack / budget_scale) -
      bound_increment;
  if (pending_count_ > 0 && slack < std::min(fluctuation, pending_reserve)) rate_error = std::min(rate_error, 0.0);
  query_threshold_ =
      std::clamp(query_threshold_ * std::exp(threshold_step_scale * rate_error / std::sqrt(budget_scale)),
                 max_mean_loss_ * min_threshold_ratio, max_threshold);
  return can_skip_item() ? probability : 1;
}

void LossLimitController::on_item_skipped(const SamplingRecord& record) {
  // Only an exhausted budget overrides the rule, with a probability of 0. A replayed item with a positive probability
  // had headroom when it was served, even if a label that provided the headroom was never committed.
  is_guarantee_valid_ = is_guarantee_valid_ && (record.probability > 0 || can_skip_item());
  confidence_sequence_.on_item_skipped(record);
  served_loss_estimate_ += record.predicted_loss;
}

void LossLimitController::on_query_issued(const SamplingRecord& record) {
  confidence_sequence_.on_query_issued(record);
  ++query_count_;
  ++pending_count_;
}

void LossLimitController::on_label_received(const SamplingRecord& record, double loss) {
  confidence_sequence_.on_label_received(record, loss);
  served_loss_estimate_ += (1 - record.probability) / record.probability * (loss - record.predicted_loss);
  --pending_count_;
}

void LossLimitController::on_query_canceled(const SamplingRecord& record) {
  served_loss_estimate_ += record.predicted_loss;
  --pending_count_;
  ++failed_query_count_;
  if (confidence_sequence_.get_running_bound() + static_cast<double>(failed_query_count_) > get_loss_budget())
    ++uncovered_failure_count_;
}

void LossLimitController::restart_bound() {
  loss_before_restart_ += std::max(get_loss_budget(), static_cast<double>(failed_query_count_));
  failed_query_count_ = 0;
  confidence_sequence_ = ConfidenceSequence(failure_probability_);
}

GuaranteeStatus LossLimitController::get_total_status() const {
  const double upper_bound = loss_before_restart_ + confidence_sequence_.get_running_bound() + get_unanswered_count();
  const double served_loss = std::clamp(served_loss_estimate_, 0.0, upper_bound);
  // A pending query has not been served locally, so it cannot exceed the limit.
  const bool is_exceeded =
      is_guarantee_valid_ && failed_query_count_ > 0 &&
      upper_bound - static_cast<double>(pending_count_) > max_mean_loss_ * static_cast<double>(item_count_);
  return {.group = "",
          .item_count = item_count_,
          .query_count = query_count_,
          .served_loss = served_loss,
          .loss_bound = upper_bound,
          .is_satisfied = is_guarantee_valid_ && !is_exceeded,
          .failed_query_count = failed_query_count_,
          .is_exceeded_by_failures = is_exceeded};
}

void LossLimitController::archive(Archive& archive) {
  archive("max_mean_loss", max_mean_loss_)("failure_probability", failure_probability_);
  archive("confidence_sequence", confidence_sequence_)("loss_before_restart", loss_before_restart_);
  archive("query_threshold", query_threshold_)("served_loss_estimate", served_loss_estimate_);
  archive("item_count", item_count_)("query_count", query_count_)("pending_count", pending_count_);
  archive("failed_query_count", failed_query_count_)("uncovered_failure_count", uncovered_failure_count_);
  archive("is_guarantee_valid", is_guarantee_valid_);
}

}  // namespace askwhen
