#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "report/cascade_text.h"

namespace askwhen {
namespace {

// These limits keep a group table within one terminal screen.
constexpr std::size_t max_group_rows = 24;
constexpr std::size_t max_group_name_width = 40;

std::string format_optional_loss(std::optional<double> number) { return number ? std::format("{:.4g}", *number) : "-"; }

std::string format_group_table(std::string_view title, const std::vector<GuaranteeStatus>& groups) {
  if (groups.empty()) return "";
  const auto rows = std::span(groups).first(std::min(groups.size(), max_group_rows));
  std::size_t name_width = title.size();
  for (const GuaranteeStatus& row : rows)
    name_width = std::clamp<std::size_t>(row.group.size(), name_width, max_group_name_width);
  const auto format_row = [&](std::string_view name, auto item_count, auto call_count, std::string_view loss,
                              std::string_view bound) {
    return std::format("  {0:<{1}.{1}} {2:>9} {3:>9} {4:>12} {5:>10}\n", name, name_width, item_count, call_count, loss,
                       bound);
  };
  std::string text = format_row(title, "items", "calls", "loss served", "bound");
  for (const GuaranteeStatus& row : rows) {
    text += format_row(row.group.empty() ? "(empty)" : replace_control_characters(row.group), row.item_count,
                       row.query_count, format_optional_loss(row.served_loss),
                       row.is_satisfied              ? format_optional_loss(row.loss_bound)
                       : row.is_exceeded_by_failures ? "exceeded"
                                                     : "ended");
  }
  if (groups.size() > max_group_rows)
    text += std::format("  and {} smaller groups, which --json lists\n", groups.size() - max_group_rows);
  return text;
}

std::string format_guarantee_text(const CascadeSummary& summary) {
  const GoalSettings& goal = summary.goal;
  if (summary.total.is_exceeded_by_failures) return format_exceeded_limit(summary) + '\n';
  if (!summary.total.is_satisfied) {
    const auto budget = goal.get_label_count_budget();
    return std::format("The promise has ended: {}.\n",
                       budget && summary.total.query_count >= *budget
                           ? "the budget was exhausted, and items that needed a call were served locally"
                           : "the stream or the teacher did not meet its conditions");
  }
  if (!summary.total.loss_bound) return "";
  if (!goal.max_loss) {
    return std::format("Bound held{}, in expectation: {}\n",
                       summary.bound_name == summary.loss_name ? "" : " on the " + summary.bound_name,
                       format_optional_loss(summary.total.loss_bound));
  }
  if (*summary.total.loss_bound > *goal.max_loss * (1 + loss_limit_tolerance)) {
    return std::format("The bound is {}, above the limit of {}, while pending queries count as the maximum loss.\n",
                       format_optional_loss(summary.total.loss_bound), format_optional_loss(goal.max_loss));
  }
  return std::format("Bound held, with {:.6g}% confidence: {}, against a limit of {}{}\n",
                     100 * goal.confidence.value_or(GoalSettings::default_confidence),
                     format_optional_loss(summary.total.loss_bound), format_optional_loss(goal.max_loss),
                     !goal.per ? "" : std::format(" in each {}", goal.per == GroupBy::context ? "context" : "class"));
}

void write_guarantee_members(JsonWriter& json, const GuaranteeStatus& guarantee) {
  json.add_member("calls", guarantee.query_count).add_member("served_loss", guarantee.served_loss);
  json.add_member("bound", guarantee.loss_bound).add_member("promise_holds", guarantee.is_satisfied);
  if (guarantee.is_exceeded_by_failures) json.add_member("exceeded_by_failed_calls", guarantee.failed_query_count);
}

void write_cascade_groups(JsonWriter& json, std::string_view key, const std::vector<GuaranteeStatus>& groups) {
  json.add_key(key).begin_object();
  for (const GuaranteeStatus& group : groups) {
    json.add_key(group.group).begin_object().add_member("items", group.item_count);
    write_guarantee_members(json, group);
    json.end_object();
  }
  json.end_object();
}

}  // namespace

std::string format_exceeded_limit(const CascadeSummary& summary) {
  const GoalSettings& goal = summary.goal;
  const std::uint64_t failure_count = summary.total.failed_query_count;
  return std::format(
      "The limit is exceeded{}: {} {} failed, and each counts as served with the maximum loss. The bound over all "
      "items "
      "is {}, against a limit of {}.",
      !goal.per ? "" : std::format(" in at least one {}", goal.per == GroupBy::context ? "context" : "class"),
      failure_count, failure_count == 1 ? "query" : "queries", format_optional_loss(summary.total.loss_bound),
      format_optional_loss(goal.max_loss));
}

std::string format_cascade_text(const CascadeSummary& summary) {
  std::string text;
  if (summary.total.served_loss) {
    text = std::format("{} {} served, over all {} items with {} calls: {}\n", summary.is_exact ? "Mean" : "Estimated",
                       summary.loss_name, summary.total.item_count, summary.total.query_count,
                       format_optional_loss(summary.total.served_loss));
  }
  return text + format_guarantee_text(summary) + format_group_table("context", summary.contexts) +
         format_group_table("predicted class", summary.classes);
}

void write_cascade_members(JsonWriter& json, const CascadeSummary& summary) {
  write_guarantee_members(json, summary.total);
  json.add_member("served_loss_is_exact", summary.is_exact).add_member("served_loss_name", summary.loss_name);
  json.add_member("bound_name", summary.bound_name);
  write_cascade_groups(json, "contexts", summary.contexts);
  write_cascade_groups(json, "classes", summary.classes);
}

std::string CallForecast::format_forecast(const Status& status, std::optional<double> completed_fraction,
                                          const GoalSettings& goal) {
  if (status.item_count >= 2 * next_window_start_.item_count)
    window_start_ =
        std::exchange(next_window_start_, {.item_count = status.item_count, .query_count = status.query_count});
  const auto item_count = static_cast<double>(status.item_count);
  const double recent_call_rate = static_cast<double>(status.query_count - window_start_.query_count) /
                                  std::max(1.0, item_count - static_cast<double>(window_start_.item_count));
  if (!completed_fraction && goal.horizon) completed_fraction = item_count / static_cast<double>(*goal.horizon);
  if (!completed_fraction || *completed_fraction <= 0)
    return std::format("now {:.0f} calls in 1000 items", 1000 * recent_call_rate);
  double call_count = static_cast<double>(status.query_count) +
                      recent_call_rate * item_count * std::max(0.0, 1 / *completed_fraction - 1);
  if (const auto budget = goal.get_label_count_budget())
    call_count = std::min(call_count, static_cast<double>(*budget));
  return std::format("about {:.0f} calls by the end", call_count);
}

}  // namespace askwhen
