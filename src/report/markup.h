#pragma once

#include <string>
#include <string_view>

#include "report/report.h"

namespace askwhen {

/// Escapes `text` for use as HTML element content or as a quoted attribute value.
std::string escape_html(std::string_view text);

/// Renders `chart` as a <figure> with a legend, inline SVG and a caption. The page's style sheet defines the colors.
std::string render_figure(const Report::Chart& chart);

/// Renders `bar_chart` as a <figure> with a legend, one inline SVG per bar and a caption.
std::string render_figure(const Report::BarChart& bar_chart);

}  // namespace askwhen
