#include "learner/cascade.h"

#include <algorithm>
#include <utility>

#include "base/format.h"

namespace askwhen {
namespace {

GuaranteeStatus apply_group_metrics(GuaranteeStatus group_status, const CascadeMetrics::GroupMetrics& group_metrics) {
  group_status.item_count = group_metrics.item_count;
  group_status.query_count = group_metrics.query_count;
  group_status.served_loss =
      group_metrics.total_loss / static_cast<double>(std::max<std::uint64_t>(group_metrics.item_count, 1));
  return group_status;
}

/// Overwrites the rule's estimates with the exact `counts`, adds the groups that the rule does not track, and sorts by
/// descending item count.
std::vector<GuaranteeStatus> merge_group_statuses(std::map<std::string, GuaranteeStatus> statuses_by_name,
                                                  const CascadeMetrics::MetricsByGroup& counts,
                                                  bool is_guarantee_valid) {
  for (const auto& [name, group_metrics] : counts) {
    GuaranteeStatus& group_status =
        statuses_by_name.try_emplace(name, GuaranteeStatus{.group = name, .is_satisfied = is_guarantee_valid})
            .first->second;
    group_status = apply_group_metrics(group_status, group_metrics);
  }
  std::vector<GuaranteeStatus> groups;
  groups.reserve(statuses_by_name.size());
  for (auto& entry : statuses_by_name) groups.push_back(std::move(entry.second));
  std::ranges::stable_sort(groups, std::greater{}, &GuaranteeStatus::item_count);
  return groups;
}

}  // namespace

void CascadeMetrics::add_item(const Learner& learner, const Item& item, const Step& step, double local_loss) {
  const auto add_to_group = [&](GroupMetrics& group_metrics) {
    ++group_metrics.item_count;
    group_metrics.query_count += step.ticket ? 1 : 0;
    group_metrics.total_loss += step.ticket ? 0 : std::min(local_loss, goal_.loss_cap.value_or(local_loss));
  };
  add_to_group(total_);
  if (learner.get_schema().context) add_to_group(contexts_[item.context]);
  if (goal_.per != GroupBy::predicted_class) return;
  if (const auto name = learner.get_class_name(step.solution)) add_to_group(classes_[std::string(*name)]);
}

CascadeSummary summarize_cascade(const Learner& learner, const GoalSettings& goal, const CascadeMetrics* metrics) {
  const Status status = learner.get_status();
  std::vector<GuaranteeStatus> group_statuses = learner.get_guarantee_statuses();
  if (group_statuses.empty())
    group_statuses.push_back({.group = "", .item_count = status.item_count, .query_count = status.query_count});
  std::map<std::string, GuaranteeStatus> contexts;
  std::map<std::string, GuaranteeStatus> classes;
  for (GuaranteeStatus& group_status : std::span(group_statuses).subspan(1)) {
    if (goal.per != GroupBy::predicted_class) {
      if (learner.get_schema().context) contexts[group_status.group] = group_status;
    } else if (const std::size_t class_index = std::stoul(group_status.group);
               class_index < learner.get_classes().size()) {
      group_status.group = learner.get_classes()[class_index];
      classes[group_status.group] = group_status;
    }
  }
  const CascadeMetrics empty_metrics(goal);
  const CascadeMetrics& counts = metrics != nullptr ? *metrics : empty_metrics;
  const GuaranteeStatus& total_status = group_statuses.front();
  const std::string served_loss_name =
      std::format("{}{}", goal.loss_cap ? "capped " : "", get_loss_name(learner.get_problem()));
  const std::string guaranteed_loss_name =
      goal.break_even == true && learner.is_classification() ? "Brier loss" : served_loss_name;
  return {.goal = goal,
          .loss_name = metrics != nullptr ? served_loss_name : guaranteed_loss_name,
          .bound_name = guaranteed_loss_name,
          .is_exact = metrics != nullptr,
          .total = metrics != nullptr ? apply_group_metrics(total_status, metrics->get_total()) : total_status,
          .contexts =
              merge_group_statuses(std::move(contexts), counts.get_groups(GroupBy::context), total_status.is_satisfied),
          .classes = merge_group_statuses(std::move(classes), counts.get_groups(GroupBy::predicted_class),
                                          total_status.is_satisfied)};
}

}  // namespace askwhen
