#include "goal/budget.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "math/vectors.h"
#include "rule/reference_set.h"

namespace askwhen {

bool BudgetGoal::has_remaining_budget(const StreamCounters& counters) const {
  if (const auto* count_budget = std::get_if<LabelCount>(&budget_))
    return counters.query_count < count_budget->label_count;
  const double fraction = std::get<StreamShare>(budget_).fraction;
  return fraction > 0 && static_cast<double>(counters.query_count - counters.picked_count + 1) <=
                             fraction * static_cast<double>(counters.item_count) + max_query_surplus;
}

double BudgetGoal::compute_query_deficit(const StreamCounters& counters) const {
  const std::uint64_t query_count =
      counters.query_count - (std::holds_alternative<StreamShare>(budget_) ? counters.picked_count : 0);
  return compute_scheduled_queries(static_cast<double>(counters.item_count - 1)) - static_cast<double>(query_count);
}

// In a cascade, labels are most valuable while the model is inaccurate, so a front-loaded schedule grows as
// √`item_count`.
double BudgetGoal::compute_scheduled_queries(double item_count) const {
  const double mean_rate = compute_mean_rate();
  if (!is_front_loaded_ || !horizon_ || !std::holds_alternative<LabelCount>(budget_)) return mean_rate * item_count;
  const auto horizon = static_cast<double>(*horizon_);
  if (item_count >= horizon) return mean_rate * item_count;
  return std::min(item_count, mean_rate * std::sqrt(item_count * horizon));
}

double BudgetGoal::compute_mean_rate() const {
  const auto* count_budget = std::get_if<LabelCount>(&budget_);
  if (count_budget == nullptr) return std::get<StreamShare>(budget_).fraction;
  return horizon_ ? static_cast<double>(count_budget->label_count) / static_cast<double>(*horizon_) : default_fraction;
}

double BudgetGoal::compute_max_deviation() const {
  // These limits trade selectivity against an even schedule. The limit of a small count budget is proportional to the
  // count, because a fixed limit could postpone all of its queries to the end of the horizon.
  constexpr double max_deviation = 2 * max_query_surplus;
  constexpr double base_deviation = 2;
  constexpr double deviation_per_label = 0.25;
  const auto* count_budget = std::get_if<LabelCount>(&budget_);
  if (count_budget == nullptr) return max_deviation;
  return std::min(max_deviation, base_deviation + static_cast<double>(count_budget->label_count) * deviation_per_label);
}

// This is a proportional controller: the rate is 0 at a surplus of `control_range` queries, and doubles at a deficit of
// the same size. The range of a count budget narrows near the horizon.
double BudgetGoal::compute_target_rate(const StreamCounters& counters) const {
  const auto item_count = static_cast<double>(counters.item_count);
  const double scheduled_rate = is_front_loaded_
                                    ? compute_scheduled_queries(item_count) - compute_scheduled_queries(item_count - 1)
                                    : compute_mean_rate();
  double control_range = max_query_surplus;
  if (const auto* count_budget = std::get_if<LabelCount>(&budget_); count_budget != nullptr && horizon_) {
    if (counters.item_count > *horizon_) return compute_mean_rate();
    const auto remaining_item_count = static_cast<double>(*horizon_ - counters.item_count + 1);
    if (static_cast<double>(count_budget->label_count - counters.query_count) >= remaining_item_count) return 1;
    control_range = std::min(control_range, scheduled_rate * remaining_item_count);
  }
  if (-compute_query_deficit(counters) > compute_max_deviation()) return 0;
  return scheduled_rate * std::max(0.0, 1 + compute_query_deficit(counters) / control_range);
}

// `score_scale_` tracks the s at which min(1, rate·score/s) has the mean `rate`.
double BudgetGoal::compute_proportional_probability(double score, double rate) {
  // The window of the moving average trades noise against the lag behind changing scores.
  constexpr double averaging_window = 50;
  // Limits an importance weight to this multiple of 1/rate.
  constexpr double max_weight_ratio = 10;
  // Clips a score at 10·s, so that one outlier cannot suppress the probabilities of the following items.
  constexpr double min_clipping_rate = 0.1;
  if (score_scale_ <= 0) score_scale_ = score;
  if (score_scale_ <= 0) return rate;
  const double query_probability = std::max(rate * score / score_scale_, rate / max_weight_ratio);
  const double clipped_score = std::min(score, score_scale_ / std::max(rate, min_clipping_rate));
  score_scale_ += (clipped_score - score_scale_) / std::min(static_cast<double>(++score_count_), averaging_window);
  return query_probability;
}

// The rank of `score` among the recent scores is uniform for any score distribution. Randomized tie-breaking makes the
// mean query probability exactly `rate`.
double BudgetGoal::compute_rank_probability(double score, double rate) {
  // The window contains about this many queries: enough to estimate the quantile, with little lag behind drift.
  constexpr double queries_per_window = 4;
  constexpr double min_window_size = 64;
  // Limits the time per item and the size of the state.
  constexpr std::size_t max_window_size = 4096;
  // Prevents division by zero.
  constexpr double min_rate = 1e-9;
  // Infinite and NaN scores are mutually unordered, and would outrank all later scores.
  if (!(score < std::numeric_limits<double>::infinity())) return rate;
  const auto target_window_size = static_cast<std::size_t>(
      std::clamp(queries_per_window / std::max(rate, min_rate), min_window_size, double{max_window_size}));
  const std::size_t window_size = std::min(target_window_size, recent_scores_.size());
  const auto [greater_count, equal_count] = compute_rank(VectorView(recent_scores_).last(window_size), score);

  if (recent_scores_.size() == 2 * max_window_size)
    recent_scores_.erase(recent_scores_.begin(), recent_scores_.end() - max_window_size);
  recent_scores_.push_back(score);
  return (rate * static_cast<double>(window_size + 1) - static_cast<double>(greater_count)) /
         static_cast<double>(equal_count + 1);
}

// An untrained model makes arbitrary decisions, so a fraction budget uses its surplus to query the first items.
bool BudgetGoal::is_cold_start(const QueryScore& query_score, const StreamCounters& counters) const {
  return std::holds_alternative<StreamShare>(budget_) && query_score.future_loss_reduction &&
         counters.label_count + counters.pending_count < ReferenceSet::min_label_count &&
         counters.query_count < ReferenceSet::min_label_count;
}

double BudgetGoal::probability(const QueryScore& query_score, const StreamCounters& total_counters) {
  const StreamCounters counters{total_counters.item_count - origin_.item_count,
                                total_counters.query_count - origin_.query_count, total_counters.label_count,
                                total_counters.pending_count, total_counters.picked_count - origin_.picked_count};
  if (!has_remaining_budget(counters)) return 0;
  double query_probability = query_score.score;
  if (query_score.kind != QueryScore::Kind::probability) {
    const double rate = compute_target_rate(counters);
    // The deficit test handles monotonically decreasing scores, which would always rank last.
    if (rate >= 1 || compute_query_deficit(counters) > compute_max_deviation() || is_cold_start(query_score, counters))
      return 1;
    // The audit rate is constant because equal weights minimize the variance of the loss estimate.
    const double audit_rate = std::min(rate, query_score.exploration_fraction * compute_mean_rate());
    const double selection_rate = (rate - audit_rate) / (1 - audit_rate);
    const double selection_probability = query_score.kind == QueryScore::Kind::rank
                                             ? compute_rank_probability(query_score.score, selection_rate)
                                             : compute_proportional_probability(query_score.score, selection_rate);
    query_probability = audit_rate + (1 - audit_rate) * std::clamp(selection_probability, 0.0, 1.0);
  }
  return std::clamp(query_probability, query_score.min_probability, 1.0);
}

void BudgetGoal::initialize_from_history(const StreamCounters& counters) {
  origin_ = counters;
  subtract_origin();
}

void BudgetGoal::subtract_origin() {
  if (const auto* count_budget = std::get_if<LabelCount>(&total_budget_)) {
    budget_ = LabelCount{count_budget->label_count - std::min(count_budget->label_count, origin_.query_count)};
  }
  horizon_ = total_horizon_ > origin_.item_count ? std::optional(*total_horizon_ - origin_.item_count) : std::nullopt;
}

void BudgetGoal::archive(Archive& archive) {
  archive("score_scale", score_scale_)("score_count", score_count_)("recent_scores", recent_scores_);
  archive("origin_item_count", origin_.item_count)("origin_query_count", origin_.query_count);
  archive("origin_picked_count", origin_.picked_count);
  subtract_origin();
}

double UnconstrainedGoal::probability(const QueryScore& query_score, const StreamCounters& /*counters*/) {
  return std::clamp(query_score.score, query_score.min_probability, 1.0);
}

}  // namespace askwhen
