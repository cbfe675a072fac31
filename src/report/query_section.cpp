// The report section on the distribution of queries over the stream and over groups of items.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/format.h"
#include "report/number_format.h"
#include "report/sections.h"

namespace askwhen {
namespace {

/// Below this query count the histogram is too noisy, so its chart is omitted.
constexpr std::uint64_t min_charted_query_count = 5;

void add_cumulative_query_chart(Blocks& blocks, const QueryHistogram& histogram) {
  const std::uint64_t total_query_count = std::reduce(histogram.bins.begin(), histogram.bins.end());
  if (total_query_count < min_charted_query_count * histogram.run_count) return;
  const auto make_point = [&](std::uint64_t item_count, std::uint64_t query_count) {
    const double mean = compute_count_ratio(query_count, histogram.run_count);
    return Report::Point{static_cast<double>(item_count), mean, mean, mean};
  };
  Report::Line line{.name = "labels requested", .points = {make_point(0, 0)}};
  std::uint64_t cumulative_count = 0;
  std::optional<std::uint64_t> median_position;
  for (std::size_t i = 0; i < histogram.bins.size(); ++i) {
    cumulative_count += histogram.bins[i];
    line.points.push_back(make_point(histogram.get_bin_end(i), cumulative_count));
    if (!median_position && 2 * cumulative_count >= total_query_count) median_position = histogram.get_bin_end(i);
  }
  Report::Chart chart;
  chart.caption = std::format("Half of the labels were requested within the first {} of the {}.",
                              format_percentage(compute_count_ratio(median_position.value(), histogram.item_count)),
                              format_noun_count(histogram.item_count, "item"));
  chart.x_axis.title = "items observed";
  chart.y_axis.title = "labels so far";
  chart.lines = {line,
                 {.name = "a constant rate",
                  .points = {make_point(0, 0), make_point(histogram.item_count, total_query_count)},
                  .is_reference = true}};
  blocks.emplace_back(std::move(chart));
}

/// Inserts a space after each ';' in `decision`, so that a browser can wrap the text there.
std::string add_separator_spaces(std::string_view decision) {
  std::string text;
  for (const char character : decision) {
    text += character;
    if (character == ';') text += ' ';
  }
  return text;
}

void add_query_group_chart(Blocks& blocks, const QueryHistogram& histogram) {
  using NamedCounts = std::pair<std::string, QueryHistogram::GroupCounts>;
  constexpr std::array grouping_names{"", "context", "class", "decision"};
  std::vector<NamedCounts> groups(histogram.groups.begin(), histogram.groups.end());
  std::ranges::stable_sort(groups, std::greater(), [](const NamedCounts& group) { return group.second.label_count; });
  QueryHistogram::GroupCounts total_counts;
  QueryHistogram::GroupCounts omitted_counts;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    total_counts += groups[i].second;
    if (i >= max_bar_count) omitted_counts += groups[i].second;
  }
  if (groups.size() < 2 || total_counts.label_count < min_charted_query_count) return;
  // If decisions rarely repeat, as with the subsets of a knapsack, the most frequent ones are not representative.
  const bool is_by_decision = histogram.grouping == QueryHistogram::Grouping::decision;
  if (is_by_decision &&
      (3 * omitted_counts.label_count > 2 * total_counts.label_count || groups.front().second.label_count == 1)) {
    return;
  }

  const bool has_item_counts = total_counts.item_count > 0;
  Report::BarChart chart;
  chart.name = std::format("fraction of the labels, by {}", grouping_names.at(std::to_underlying(histogram.grouping)));
  if (has_item_counts) chart.reference_name = "fraction of the items";
  for (const auto& [name, counts] : std::span(groups).first(std::min(groups.size(), max_bar_count))) {
    Report::Bar& bar = chart.bars.emplace_back();
    bar.name = format_truncated_name(is_by_decision ? add_separator_spaces(name) : name);
    bar.value = compute_count_ratio(counts.label_count, total_counts.label_count);
    bar.text = format_percentage(bar.value);
    if (has_item_counts) bar.reference_value = compute_count_ratio(counts.item_count, total_counts.item_count);
  }
  chart.caption = has_item_counts ? "A group whose bar exceeds its mark was queried at more than the average rate."
                                  : std::format("Shares of {}.", format_noun_count(total_counts.label_count, "label"));
  if (groups.size() > max_bar_count) {
    chart.caption += std::format(
        " The other {} took {} of the labels{}.", format_integer(groups.size() - max_bar_count),
        format_percentage(compute_count_ratio(omitted_counts.label_count, total_counts.label_count)),
        has_item_counts
            ? ", for " + format_percentage(compute_count_ratio(omitted_counts.item_count, total_counts.item_count)) +
                  " of the items"
            : "");
  }
  blocks.emplace_back(std::move(chart));
}

}  // namespace

void add_query_section(Blocks& blocks, const QueryHistogram& histogram, const std::string& source_note) {
  Blocks charts;
  add_cumulative_query_chart(charts, histogram);
  add_query_group_chart(charts, histogram);
  if (charts.empty()) return;
  blocks.insert(blocks.end(), {Report::Heading{"Where the budget went"}, Report::Paragraph{source_note}});
  blocks.append_range(charts);
}

}  // namespace askwhen
