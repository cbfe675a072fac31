// The report section on the distance from each decision to a tie with another decision.

#include <algorithm>
#include <numbers>

#include "base/format.h"
#include "report/number_format.h"
#include "report/sections.h"

namespace askwhen {

void add_degeneracy_section(Blocks& blocks, const NearDegeneracy& curve, const Problem& problem,
                            const std::string& source_note) {
  // The section is omitted if `curve.distances` has fewer than this many elements, because the empirical distribution
  // is too coarse.
  constexpr std::size_t min_point_count = 5;
  // The text quotes the first point at or above this percentile.
  constexpr double summary_percentile = 10;
  if (curve.distances.size() < min_point_count) return;
  const bool is_classification = problem.get_form() == Problem::Form::classification;
  // Two class probabilities that differ by d are at the Euclidean distance d / √2 from a tie.
  const double distance_scale = is_classification ? std::numbers::sqrt2 : 1;
  Report::Line line{.name = "", .points = {}};
  for (std::size_t i = 0; i < curve.distances.size(); ++i) {
    const double percentile = 100 * curve.cumulative_fractions[i];
    line.points.push_back({distance_scale * curve.distances[i], percentile, percentile, percentile});
  }
  const auto match =
      std::ranges::find_if(line.points, [](const Report::Point& point) { return point.y >= summary_percentile; });
  const Report::Point& summary_point = match == line.points.end() ? line.points.back() : *match;
  const std::string distance_text = format_significant(summary_point.x);
  const std::string description =
      is_classification
          ? std::format("the two likeliest classes are within {} of each other in probability", distance_text)
          : std::format(
                "changing the predicted costs by {} or less, in their unit, makes another decision equally good",
                distance_text);
  Report::Chart chart;
  chart.caption = "The steeper the start of the curve, the more decisions a small change in the model could alter.";
  if (!curve.is_exact) chart.caption += " Ties were found by search, so some items are closer than shown.";
  chart.x_axis.title = is_classification ? "gap between the two likeliest classes" : "distance to a tie";
  chart.y_axis.title = "% of items this close or closer";
  chart.lines = {line};
  const Report::Paragraph summary{std::format("For the closest {} of the items, {}. {}",
                                              format_percentage(summary_point.y / 100), description, source_note)};
  blocks.insert(blocks.end(), {Report::Heading{"How close decisions are to a tie"}, summary, chart});
}

}  // namespace askwhen
