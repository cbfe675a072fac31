#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "report/markup.h"

namespace askwhen {
namespace {

/// Renders `bar` on an axis from 0 to `max_value`. Values outside that range are clamped.
std::string render_bar_svg(const Report::Bar& bar, double max_value) {
  const auto compute_x_percent = [max_value](double value) { return 100 * std::clamp(value / max_value, 0.0, 1.0); };
  std::string svg = std::format(R"(<rect y="4" height="12" rx="2" width="{:.2f}%"/>)", compute_x_percent(bar.value));
  if (bar.margin > 0) {
    svg += std::format(R"(<line y1="10" y2="10" x1="{:.2f}%" x2="{:.2f}%"/>)",
                       compute_x_percent(bar.value - bar.margin), compute_x_percent(bar.value + bar.margin));
  }
  if (bar.reference_value) {
    svg += std::format(R"(<line class="tick" y2="20" x1="{0:.2f}%" x2="{0:.2f}%"/>)",
                       compute_x_percent(*bar.reference_value));
  }
  return R"(<svg aria-hidden="true">)" + svg + "</svg>";
}

}  // namespace

std::string render_figure(const Report::BarChart& bar_chart) {
  std::vector<Report::Bar> finite_bars = bar_chart.bars;
  std::erase_if(finite_bars, [](const Report::Bar& bar) {
    return !std::isfinite(bar.value + bar.margin + bar.reference_value.value_or(0));
  });
  if (finite_bars.empty()) return {};
  double max_value = 0;
  for (const Report::Bar& bar : finite_bars) {
    max_value = std::max({max_value, bar.value + bar.margin, bar.reference_value.value_or(0)});
  }
  std::string rows_html;
  for (const Report::Bar& bar : finite_bars) {
    rows_html += std::format("<span>{}</span>{}<small>{}</small>\n", escape_html(bar.name),
                             render_bar_svg(bar, max_value > 0 ? max_value : 1), escape_html(bar.text));
  }
  std::string legend_html = std::format(R"(<span><i class="bar"></i>{}</span>)", escape_html(bar_chart.name));
  if (!bar_chart.reference_name.empty()) {
    legend_html += std::format(R"(<span><i class="tick"></i>{}</span>)", escape_html(bar_chart.reference_name));
  }
  return std::format(R"(<figure><div class="legend">{}</div>
<div class="bars">{}</div>
<figcaption>{}</figcaption></figure>)",
                     legend_html, rows_html, escape_html(bar_chart.caption));
}

}  // namespace askwhen
