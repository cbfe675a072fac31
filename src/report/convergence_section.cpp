// The report section on the convergence rates of the treatment reproduction.

#include <array>
#include <utility>

#include "base/format.h"
#include "report/number_format.h"
#include "report/reproduction.h"

namespace askwhen {
namespace {

Report::Table make_slope_table(std::span<const ConvergenceRates> results,
                               const PowerLawFit ConvergenceRates::* fit_member, const char* title) {
  constexpr std::array outcome_names{"yes", "no", "cannot tell"};
  Report::Table table{.header = {title, "slack", "slope", "bound", "as good"}, .rows = {}};
  for (const ConvergenceRates& rates : results) {
    const PowerLawFit& fit = rates.*fit_member;
    table.rows.push_back({rates.name, std::format("{:g}", rates.slack),
                          fit.slope ? std::format("{:.2f}", *fit.slope)
                                    : "zero at " + format_integer(fit.first_zero_item_count.value()) + " items",
                          std::format("{:.2f}", fit.exponent), outcome_names.at(std::to_underlying(fit.outcome))});
  }
  return table;
}

/// Plots the `results` that have the same slack as the last one.
Report::Chart make_convergence_chart(std::span<const ConvergenceRates> results,
                                     const PowerLawFit ConvergenceRates::* fit_member, const char* title) {
  const double slack = results.back().slack;
  Report::Chart chart;
  chart.caption = std::format("Mean {} at slack {:g}. Means of exactly zero are omitted.", title, slack);
  chart.x_axis = {.title = "items", .is_logarithmic = true};
  chart.y_axis = {.title = title, .is_logarithmic = true};
  for (const ConvergenceRates& rates : results) {
    if (rates.slack != slack) continue;
    Report::Line line{.name = rates.name, .points = {}};
    for (std::size_t i = 0; i < rates.item_counts.size(); ++i) {
      const double mean = (rates.*fit_member).values[i].mean;
      if (mean > 0) line.points.push_back({rates.item_counts[i], mean, mean, mean});
    }
    if (!line.points.empty()) chart.lines.push_back(std::move(line));
  }
  return chart;
}

}  // namespace

void add_convergence_section(Report& report, std::span<const ConvergenceRates> results) {
  const Report::Paragraph introduction{std::format(
      "Algorithm 1 ran exactly, with no floor, on finite classes that contain the true predictor. Slopes are fitted to "
      "the mean over trials on log-log axes, from {} to {} items. The paper’s exponents are asymptotic upper bounds "
      "that omit logarithmic factors, so a slope at or below its bound is as good, and a higher slope does not refute "
      "the bound. Slack 1 is Theorem 1’s; a smaller slack eliminates predictors sooner, without its guarantee.",
      format_integer(results.front().item_counts.front()), format_integer(results.front().item_counts.back()))};
  report.blocks.insert(report.blocks.end(),
                       {Report::Heading{"The rates"}, introduction,
                        make_slope_table(results, &ConvergenceRates::risk_fit, "excess risk"),
                        make_convergence_chart(results, &ConvergenceRates::risk_fit, "excess risk"),
                        make_slope_table(results, &ConvergenceRates::label_count_fit, "labels"),
                        make_convergence_chart(results, &ConvergenceRates::label_count_fit, "labels")});
}

}  // namespace askwhen
