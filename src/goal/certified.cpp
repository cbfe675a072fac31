#include "goal/certified.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/option_name.h"
#include "rule/loss_sensitivity.h"

namespace askwhen {
namespace {

/// Separates the rule's random numbers from those of other components that use the same seed.
constexpr std::uint64_t certified_random_stream = 0xce7;

void validate_loss_limit(const GoalSettings& goal, const Problem& problem, const Schema& schema) {
  const bool is_classification = problem.is_classification();
  const std::string max_loss_option = format_option("max_loss");
  const std::string loss_cap_option = format_option("loss_cap");
  const std::string per_option = format_option("per");
  if (is_classification && goal.loss_cap) {
    throw InputError(
        std::format("a classification error has a loss of 1, so classes need no {}; remove it", loss_cap_option));
  }
  if (!is_classification && goal.max_loss_is_percentage) {
    throw InputError(std::format(
        "a percentage is a limit on the error rate of classes; specify {} as a plain number, in the unit of "
        "the {}{}",
        max_loss_option, get_loss_name(problem), goal.loss_cap ? "" : ", and add " + loss_cap_option));
  }
  if (!is_classification && !goal.loss_cap) {
    throw InputError(
        std::format("{} needs a bounded loss, and the {} is unbounded; add {} with the maximum loss of one item",
                    max_loss_option, get_loss_name(problem), loss_cap_option));
  }
  const double max_loss = goal.max_loss.value_or(0);
  const double loss_cap = goal.loss_cap.value_or(1);
  if (max_loss >= loss_cap) {
    throw InputError(std::format("{} {} must be above 0 and below {}", max_loss_option, format_number(max_loss),
                                 is_classification ? "1; for a percentage, add %"
                                                   : std::format("{} {}", loss_cap_option, format_number(loss_cap))));
  }
  if (goal.per == GroupBy::predicted_class && !is_classification)
    throw InputError(std::format("{0} class is for classification; use {0} context, or remove it", per_option));
  if (goal.per == GroupBy::context && !schema.context)
    throw InputError(std::format("{} context requires a context column; add {}", per_option, format_option("context")));
}

/// Limits `score` to a finite range, so that one outlier cannot dominate the calibration.
double clamp_risk_score(double score) {
  constexpr double min_risk_score = -10;
  constexpr double max_risk_score = 6;
  return std::isnan(score) ? 0 : std::clamp(score, min_risk_score, max_risk_score);
}

}  // namespace

CertifiedRule::CertifiedRule(const Model& model, ProblemPointer problem, const Schema& schema, const Settings& settings)
    : model_(model),
      problem_(std::move(problem)),
      loss_cap_(settings.goal.loss_cap.value_or(1)),
      max_mean_loss_(settings.goal.max_loss.value_or(0) / loss_cap_),
      failure_probability_(1 - settings.goal.confidence.value_or(GoalSettings::default_confidence)),
      group_by_(settings.goal.per),
      random_(settings.seed, certified_random_stream) {
  validate_loss_limit(settings.goal, *problem_, schema);
}

void CertifiedRule::validate_item(const Item& item) const {
  if (group_by_ == GroupBy::context) controllers_.check_capacity(item.context);
}

double CertifiedRule::compute_risk_score(const QueryContext& query_context) {
  const Prediction& prediction = query_context.prediction;
  if (problem_->is_classification()) {
    // With a single known class, the predicted probability is 1 for every item and is uninformative.
    if (prediction.mean.size() < 2) return 0;
    const double max_probability = std::ranges::max(prediction.mean);
    return std::log(std::max(1 - max_probability, 0.0) / max_probability);
  }
  const Posterior* posterior = model_.get_posterior();
  if (posterior == nullptr) return std::log(model_.compute_uncertainty(query_context.item, prediction).value_or(1));
  posterior->compute_point_posterior(prediction, point_posterior_);
  posterior->compute_noise_stddev(prediction, noise_stddevs_);
  // The loss is measured against the label, whose variance is the unit noise variance plus the posterior variance.
  const double predictive_variance = 1 + point_posterior_.variance;
  const double loss_sensitivity = compute_loss_sensitivity(*problem_, prediction.mean, query_context.solution,
                                                           noise_stddevs_, predictive_variance, random_);
  return std::log(predictive_variance * loss_sensitivity / loss_cap_);
}

std::size_t CertifiedRule::find_or_create_group(const QueryContext& query_context) {
  std::string group_name;
  if (group_by_ == GroupBy::context) group_name = query_context.item.context;
  // Items before the first label have no predicted class. They are assigned to class 0, which is predicted next.
  if (group_by_ == GroupBy::predicted_class)
    group_name = std::to_string(std::ranges::max_element(query_context.solution) - query_context.solution.begin());
  if (restored_parameters_) group_name = restored_parameters_->group;
  const std::size_t previous_group_count = controllers_.size();
  const std::size_t group_index = controllers_.insert_context(group_name);
  if (group_index == previous_group_count) {
    // For the union bound, group k gets the fraction c/((c + k)(c + k + 1)) of the failure probability. The fractions
    // sum to at most 1 for any number of groups, and the first c groups get half of the total.
    constexpr double c = 8;
    const auto k = static_cast<double>(group_index);
    controllers_.at(group_index) = LossLimitController(
        max_mean_loss_, group_by_ ? failure_probability_ * c / ((c + k) * (c + k + 1)) : failure_probability_);
  }
  return group_index;
}

QueryScore CertifiedRule::assess(const QueryContext& query_context) {
  const double risk_score = clamp_risk_score(compute_risk_score(query_context));
  const ExpectedLoss expected_loss = calibrator_.predict_loss(risk_score);
  const std::size_t group_index = find_or_create_group(query_context);
  double probability = controllers_.at(group_index).assess_item(expected_loss);
  // A failed audit raises the bound by about 1/p, whereas a withdrawn query with p = 1 leaves the bound unchanged.
  if (consecutive_withdrawal_count_ > 0) probability = 1;
  last_assessment_ = {query_context.item_number, group_index, risk_score, {probability, expected_loss.mean}};
  if (const auto parameters = std::exchange(restored_parameters_, std::nullopt))
    last_assessment_.sampling_record.predicted_loss = parameters->predicted_loss;
  return {.score = probability};
}

void CertifiedRule::on_query_issued(const PendingQuery& query) {
  last_assessment_.sampling_record.probability = query.probability;
  if (std::exchange(has_lost_parameters_, false)) {
    // The original predicted class is lost too, so the query may belong to any group.
    if (group_by_ == GroupBy::predicted_class) {
      for (LossLimitController& controller : controllers_) controller.on_query_lost(query.probability);
    } else {
      controllers_.at(last_assessment_.group_index).on_query_lost(query.probability);
    }
    // With a probability of 1, the label leaves the confidence sequence unchanged.
    last_assessment_.sampling_record.probability = 1;
  }
  controllers_.at(last_assessment_.group_index).on_query_issued(last_assessment_.sampling_record);
  pending_assessments_.emplace(last_assessment_.item_number, last_assessment_);
}

void CertifiedRule::on_item_skipped(double probability) {
  controllers_.at(last_assessment_.group_index)
      .on_item_skipped({probability, last_assessment_.sampling_record.predicted_loss});
}

CertifiedRule::Assessment CertifiedRule::extract_assessment(const PendingQuery& query) {
  const Assessment assessment = pending_assessments_.at(query.item_number);
  pending_assessments_.erase(query.item_number);
  return assessment;
}

void CertifiedRule::on_query_canceled(const PendingQuery& query) {
  const Assessment assessment = extract_assessment(query);
  controllers_.at(assessment.group_index).on_query_canceled(assessment.sampling_record);
  consecutive_withdrawal_count_ = 0;
}

void CertifiedRule::on_query_withdrawn(const PendingQuery& query) {
  controllers_.at(extract_assessment(query).group_index).on_query_withdrawn();
  ++consecutive_withdrawal_count_;
}

void CertifiedRule::on_label_received(const PendingQuery& query, VectorView /*target*/, double loss) {
  const Assessment assessment = extract_assessment(query);
  const double normalized_loss = loss < loss_cap_ ? std::max(loss, 0.0) / loss_cap_ : 1;
  controllers_.at(assessment.group_index).on_label_received(assessment.sampling_record, normalized_loss);
  calibrator_.add_observation(assessment.risk_score, normalized_loss);
  consecutive_withdrawal_count_ = 0;
}

DrawParameters CertifiedRule::get_draw_parameters() const {
  return {controllers_.get_names().at(last_assessment_.group_index), last_assessment_.sampling_record.predicted_loss};
}

void CertifiedRule::restore_draw_parameters(const std::optional<DrawParameters>& parameters) {
  restored_parameters_ = parameters;
  has_lost_parameters_ = !parameters;
}

// The groups of the lost items are unknown, so each group counts all of them.
void CertifiedRule::on_items_lost(std::uint64_t max_item_count) {
  for (LossLimitController& controller : controllers_) controller.on_items_lost(static_cast<double>(max_item_count));
}

void CertifiedRule::restart_bound() {
  for (LossLimitController& controller : controllers_) controller.restart_bound();
  // The pending queries were sampled under the previous confidence sequences. With a probability of 1, their labels
  // leave the new sequences unchanged.
  for (auto& entry : pending_assessments_) entry.second.sampling_record.probability = 1;
}

Metrics CertifiedRule::get_metrics() const {
  std::uint64_t uncovered_failure_count = 0;
  for (const LossLimitController& controller : controllers_)
    uncovered_failure_count += controller.get_uncovered_failure_count();
  if (uncovered_failure_count == 0) return {};
  return {{"failed_questions_past_the_limit", static_cast<double>(uncovered_failure_count)}};
}

std::vector<GuaranteeStatus> CertifiedRule::get_statuses() const {
  std::vector<GuaranteeStatus> statuses{{.group = "", .served_loss = 0, .loss_bound = 0}};
  for (std::size_t i = 0; i < controllers_.size(); ++i) {
    GuaranteeStatus group_status = controllers_.at(i).get_total_status();
    GuaranteeStatus& total_status = statuses.front();
    total_status.item_count += group_status.item_count;
    total_status.query_count += group_status.query_count;
    total_status.served_loss = total_status.served_loss.value_or(0) + group_status.served_loss.value_or(0);
    total_status.loss_bound = total_status.loss_bound.value_or(0) + group_status.loss_bound.value_or(0);
    total_status.is_satisfied = total_status.is_satisfied && group_status.is_satisfied;
    total_status.failed_query_count += group_status.failed_query_count;
    total_status.is_exceeded_by_failures |= group_status.is_exceeded_by_failures;
    group_status.group = controllers_.get_names()[i];
    if (group_by_) statuses.push_back(std::move(group_status));
  }
  for (GuaranteeStatus& status : statuses) {
    const double scale = loss_cap_ / static_cast<double>(std::max<std::uint64_t>(status.item_count, 1));
    status.served_loss = scale * status.served_loss.value_or(0);
    status.loss_bound = scale * status.loss_bound.value_or(0);
  }
  return statuses;
}

void CertifiedRule::Assessment::archive(Archive& archive) {
  archive("item_number", item_number)("group_index", group_index)("risk_score", risk_score);
  archive("probability", sampling_record.probability)("predicted_loss", sampling_record.predicted_loss);
}

void CertifiedRule::archive(Archive& archive) {
  std::vector<Assessment> assessments;
  assessments.reserve(pending_assessments_.size());
  for (const auto& entry : pending_assessments_) assessments.push_back(entry.second);
  archive("random", random_)("calibrator", calibrator_);
  archive("controllers", controllers_)("pending_assessments", assessments);
  archive("consecutive_withdrawal_count", consecutive_withdrawal_count_);
  if (!archive.is_loading()) return;
  pending_assessments_.clear();
  for (const Assessment& assessment : assessments) pending_assessments_.emplace(assessment.item_number, assessment);
}

RuleDescriptor describe_certified_rule() {
  const auto create_rule = [](const MethodContext& context, Model& model) {
    return std::make_unique<CertifiedRule>(model, context.problem, context.schema, context.settings);
  };
  return {.name = "certified", .help = "for --max-loss", .create = create_rule, .guarantee = GuaranteeKind::loss_limit};
}

}  // namespace askwhen
