// Text and point markers use percentage coordinates and only the lines are scaled, so the font size does not depend on
// the width of the viewport.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/format.h"
#include "report/markup.h"
#include "report/scale.h"

namespace askwhen {
namespace {

/// The number of `hue` classes in the style sheet.
constexpr std::size_t hue_count = 6;
/// A line with more points than this is drawn without markers, which would obscure the line.
constexpr std::size_t max_marker_count = 25;

/// Formats `value` compactly, as in 0.05, 200, 20k or 3M.
std::string format_tick_label(double value) {
  const double magnitude = std::abs(value);
  if (magnitude >= 1e6 && magnitude < 1e9) return std::format("{:.4g}M", value / 1e6);
  if (magnitude >= 1e3 && magnitude < 1e6) return std::format("{:.4g}k", value / 1e3);
  return std::format("{:.4g}", value);
}

/// Maps data coordinates to percentages of the plot area, measured from its top left corner.
struct PlotArea {
  AxisScale x_scale;
  AxisScale y_scale;

  double map_x(double value) const { return 100 * x_scale.compute_position(value); }
  double map_y(double value) const { return 100 * (1 - y_scale.compute_position(value)); }
  std::string format_vertex(double x, double y) const { return std::format("{:.2f},{:.2f} ", map_x(x), map_y(y)); }
};

/// Returns nothing if `chart` has no points.
std::optional<PlotArea> make_plot_area(const Report::Chart& chart) {
  Vector x_values;
  Vector y_values;
  for (const Report::Line& line : chart.lines) {
    for (const Report::Point& point : line.points) {
      x_values.push_back(point.x);
      // A lower bound near zero would dominate or disable a logarithmic axis, so the band is clipped instead.
      const double band_minimum =
          chart.y_axis.is_logarithmic ? std::max(point.lower_bound, point.y / 2) : point.lower_bound;
      y_values.insert(y_values.end(), {point.y, point.upper_bound, band_minimum});
    }
  }
  if (x_values.empty()) return std::nullopt;
  if (chart.marker) x_values.push_back(chart.marker->x);
  return PlotArea{.x_scale = AxisScale(x_values, chart.x_axis.is_logarithmic),
                  .y_scale = AxisScale(y_values, chart.y_axis.is_logarithmic)};
}

std::string render_axis_title(const Report::Axis& axis, const AxisScale& scale) {
  return escape_html(axis.title) + (scale.is_logarithmic() ? " (log scale)" : "");
}

std::string render_vertical_line(double x_percent, std::string_view css_class) {
  return std::format(R"(<line class="{1}" x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)", x_percent, css_class);
}

std::string render_axes(const Report::Chart& chart, const PlotArea& area) {
  // Beyond this position, a label on the right of the marker would overflow the plot area.
  constexpr double max_right_label_percent = 70;
  std::string svg;
  for (const double tick : area.y_scale.compute_ticks()) {
    svg += std::format(R"(<line x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/>)"
                       R"(<text y="{0:.2f}%" dx="-8" dy="4" text-anchor="end">{1}</text>)",
                       area.map_y(tick), format_tick_label(tick));
  }
  for (const double tick : area.x_scale.compute_ticks()) {
    svg += render_vertical_line(area.map_x(tick), "grid");
    svg += std::format(R"(<text x="{:.2f}%" y="100%" dy="20" text-anchor="middle">{}</text>)", area.map_x(tick),
                       format_tick_label(tick));
  }
  if (chart.marker) {
    const double x_percent = area.map_x(chart.marker->x);
    const bool is_label_left = x_percent > max_right_label_percent;
    svg += render_vertical_line(x_percent, "mark");
    svg += std::format(R"(<text x="{:.2f}%" dx="{}" dy="12" text-anchor="{}">{}</text>)", x_percent,
                       is_label_left ? -6 : 6, is_label_left ? "end" : "start", escape_html(chart.marker->name));
  }
  return svg + std::format(R"(<text x="-52" y="-14">{}</text>)"
                           R"(<text x="50%" y="100%" dy="42" text-anchor="middle">{}</text>)",
                           render_axis_title(chart.y_axis, area.y_scale),
                           render_axis_title(chart.x_axis, area.x_scale));
}

std::string render_chart_line(const Report::Line& line, const PlotArea& area, std::string_view css_class) {
  std::string line_vertices;
  std::string band_vertices;
  std::string markers_svg;
  for (const Report::Point& point : line.points) {
    line_vertices += area.format_vertex(point.x, point.y);
    band_vertices += area.format_vertex(point.x, point.upper_bound);
    if (line.points.size() > max_marker_count) continue;
    markers_svg += std::format(R"(<circle cx="{:.2f}%" cy="{:.2f}%" r="3"><title>{} {:.4g} at {:g}</title></circle>)",
                               area.map_x(point.x), area.map_y(point.y), escape_html(line.name), point.y, point.x);
  }
  for (const Report::Point& point : line.points | std::views::reverse) {
    band_vertices += area.format_vertex(point.x, point.lower_bound);
  }
  return std::format(R"(<g class="{}"><svg viewBox="0 0 100 100" preserveAspectRatio="none" overflow="visible">)"
                     R"(<polygon points="{}"/><polyline points="{}"/></svg>{}</g>)",
                     css_class, band_vertices, line_vertices, markers_svg);
}

std::string render_segment(const Report::Segment& segment, const PlotArea& area) {
  // Learning curves decrease, so the area below a long segment and the area on the left of a short one are empty.
  // These thresholds are percentages of the plot area.
  constexpr double min_centered_length = 35;
  constexpr double min_left_label_width = 45;
  constexpr double max_label_center = 78;
  constexpr double max_label_y = 90;
  const double start_percent = area.map_x(segment.start_x);
  const double end_percent = area.map_x(segment.end_x);
  const double y_percent = area.map_y(segment.y);
  const bool is_label_left = end_percent - start_percent < min_centered_length && start_percent > min_left_label_width;
  const double label_x =
      is_label_left ? start_percent - 2 : std::min((start_percent + end_percent) / 2, max_label_center);
  int label_y_offset = 20;
  if (y_percent > max_label_y) label_y_offset = is_label_left ? 4 : -10;
  return std::format(R"(<g class="span"><line x1="{0:.2f}%" x2="{1:.2f}%" y1="{2:.2f}%" y2="{2:.2f}%"/>)"
                     R"(<circle cx="{1:.2f}%" cy="{2:.2f}%" r="4"/>)"
                     R"(<text x="{3:.2f}%" y="{2:.2f}%" dy="{4}" text-anchor="{5}">{6}</text></g>)",
                     start_percent, end_percent, y_percent, label_x, label_y_offset, is_label_left ? "end" : "middle",
                     escape_html(segment.name));
}

Report::Chart remove_non_finite_points(Report::Chart chart) {
  for (Report::Line& line : chart.lines) {
    std::erase_if(line.points, [](const Report::Point& point) {
      return !std::isfinite(point.x + point.y + point.lower_bound + point.upper_bound);
    });
  }
  return chart;
}

}  // namespace

std::string render_figure(const Report::Chart& chart) {
  const Report::Chart finite_chart = remove_non_finite_points(chart);
  const std::optional<PlotArea> area = make_plot_area(finite_chart);
  if (!area) return {};
  std::string legend_html;
  std::string lines_svg;
  std::size_t hue_index = 0;
  for (const Report::Line& line : finite_chart.lines) {
    const std::string css_class = line.is_reference ? "reference" : std::format("hue{}", hue_index++ % hue_count);
    legend_html += std::format(R"(<span><i class="{}"></i>{}</span>)", css_class, escape_html(line.name));
    // SVG paints in document order, so prepending puts the first line on top.
    lines_svg.insert(0, render_chart_line(line, *area, css_class) + '\n');
  }
  if (finite_chart.segment) lines_svg += render_segment(*finite_chart.segment, *area);
  // A single unnamed line needs no legend, because the title of the y axis identifies it.
  if (finite_chart.lines.size() == 1 && finite_chart.lines.front().name.empty()) legend_html.clear();
  return std::format(R"(<figure><div class="legend">{0}</div>
<div class="plot"><svg role="img" aria-label="{1}">{2}
{3}</svg></div>
<figcaption>{1}</figcaption></figure>)",
                     legend_html, escape_html(chart.caption), render_axes(finite_chart, *area), lines_svg);
}

}  // namespace askwhen
