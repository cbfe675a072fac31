// The report section on a cascade's teacher calls, served loss and loss bound.

#include <algorithm>

#include "base/format.h"
#include "report/cascade_text.h"
#include "report/number_format.h"
#include "report/sections.h"

namespace askwhen {
namespace {

/// Returns the confidence level of the loss limit in percent. The default level is 95%.
double get_confidence_percent(const GoalSettings& goal) { return 100 * goal.confidence.value_or(0.95); }

void add_guarantee_table(Blocks& blocks, const char* title, std::span<const GuaranteeStatus> groups, bool is_exact) {
  // The table is truncated to the largest groups, so that it fits on one screen.
  constexpr std::size_t max_listed_group_count = 24;
  if (groups.empty()) return;
  const std::span<const GuaranteeStatus> rows = groups.first(std::min(groups.size(), max_listed_group_count));
  const bool has_bounds =
      std::ranges::any_of(rows, [](const GuaranteeStatus& row) { return row.loss_bound || !row.is_satisfied; });
  const auto format_cell = [](std::optional<double> loss) { return loss ? format_significant(*loss) : "–"; };
  Report::Table table{{title, "items", "calls", is_exact ? "loss served" : "estimated loss"}, {}};
  if (has_bounds) table.header.emplace_back("bound");
  for (const GuaranteeStatus& row : rows) {
    table.rows.push_back({format_truncated_name(row.group), format_integer(row.item_count),
                          format_integer(row.query_count), format_cell(row.served_loss)});
    if (has_bounds)
      table.rows.back().push_back(row.is_satisfied              ? format_cell(row.loss_bound)
                                  : row.is_exceeded_by_failures ? "exceeded"
                                                                : "ended");
  }
  blocks.emplace_back(std::move(table));
  if (groups.size() == rows.size()) return;
  const auto ended_count = std::ranges::count(groups.subspan(rows.size()), false, &GuaranteeStatus::is_satisfied);
  blocks.emplace_back(Report::Paragraph{std::format(
      "These are the {} largest of {}.{}", rows.size(), format_integer(groups.size()),
      ended_count > 0 ? std::format(" The promise has ended for {} of the others.", format_integer(ended_count))
                      : "")});
}

std::string format_bound_caption(const CascadeSummary& cascade) {
  const GoalSettings& goal = cascade.goal;
  if (cascade.total.is_exceeded_by_failures) return format_exceeded_limit(cascade);
  if (!cascade.total.is_satisfied) return "The promise has ended, so there is no bound to show.";
  if (!cascade.total.loss_bound) return "There is no bound on the loss served.";
  if (!goal.max_loss) {
    return "Breaking even means serving no more loss than the best fixed linear model for each context would have, in "
           "hindsight. The bound holds in expectation, so one stream’s loss can exceed it.";
  }
  return std::format("With {:.6g}% confidence, the true loss is below the bound at all times{}.",
                     get_confidence_percent(goal),
                     !goal.per                      ? ""
                     : goal.per == GroupBy::context ? ", and each context’s loss is below its own bound"
                                                    : ", and each predicted class’s loss is below its own bound");
}

Report::BarChart make_bound_chart(const CascadeSummary& cascade) {
  Report::BarChart chart;
  chart.name = std::format("mean {} served", cascade.loss_name);
  if (cascade.goal.max_loss) chart.reference_name = std::format("the limit, {:g}", *cascade.goal.max_loss);
  chart.caption = "A queried item counts as zero loss. " + format_bound_caption(cascade);
  const auto add_bar = [&](const char* name, std::optional<double> loss) {
    if (!loss) return;
    chart.bars.push_back(
        {.name = name, .value = *loss, .text = format_significant(*loss), .reference_value = cascade.goal.max_loss});
  };
  add_bar(cascade.is_exact ? "measured" : "estimate", cascade.total.served_loss);
  if (cascade.total.is_satisfied || cascade.total.is_exceeded_by_failures) add_bar("bound", cascade.total.loss_bound);
  return chart;
}

}  // namespace

std::string format_cascade_sentence(const CascadeSummary& cascade) {
  const GuaranteeStatus& totals = cascade.total;
  const std::string call_summary = std::format("{} for {}", format_noun_count(totals.query_count, "call"),
                                               format_noun_count(totals.item_count, "item"));
  if (totals.is_exceeded_by_failures)
    return std::format("The cascade made {}. {}", call_summary, format_exceeded_limit(cascade));
  if (!totals.is_satisfied) {
    const auto budget = cascade.goal.get_label_count_budget();
    const bool is_budget_exhausted = budget && totals.query_count >= *budget;
    return std::format("The cascade made {}, but its promise has ended because {}.", call_summary,
                       is_budget_exhausted ? "the budget ran out" : "its conditions were not met");
  }
  if (totals.query_count >= totals.item_count)
    return std::format("There is no saving yet: the cascade made {}.", call_summary);
  const std::string prefix =
      std::format("The cascade made {}, a saving of {}", call_summary,
                  format_percentage(1 - compute_count_ratio(totals.query_count, totals.item_count)));
  if (!totals.loss_bound) return prefix + '.';
  if (!cascade.goal.max_loss) return prefix + ", while breaking even in expectation.";
  const bool is_within_limit = *totals.loss_bound <= *cascade.goal.max_loss * (1 + loss_limit_tolerance);
  return std::format("{}, and kept the {} served {} its limit of {:g} with {:.6g}% confidence.", prefix,
                     cascade.loss_name,
                     is_within_limit ? "within" : "under " + format_significant(*totals.loss_bound) + ", above",
                     *cascade.goal.max_loss, get_confidence_percent(cascade.goal));
}

void add_cascade_section(Blocks& blocks, const CascadeSummary& cascade, const std::string& source_note) {
  const Report::BarChart chart = make_bound_chart(cascade);
  if (chart.bars.empty() && cascade.contexts.empty() && cascade.classes.empty()) return;
  blocks.emplace_back(Report::Heading{cascade.goal.max_loss ? "The bound against the limit" : "The loss served"});
  if (!source_note.empty()) blocks.emplace_back(Report::Paragraph{source_note});
  blocks.emplace_back(chart);
  add_guarantee_table(blocks, "context", cascade.contexts, cascade.is_exact);
  add_guarantee_table(blocks, "predicted class", cascade.classes, cascade.is_exact);
}

}  // namespace askwhen
