#include <algorithm>

#include "base/format.h"
#include "report/markup.h"
#include "report/report.h"

namespace askwhen {
namespace {

// The line colors are from the Okabe-Ito palette, which is distinguishable with color vision deficiency.
constexpr std::string_view style_sheet = R"(
:root { color-scheme: light dark; --background: #fff; --foreground: #1b1f24; --muted: #59636e; --border: #e1e5ea;
  --surface: #f4f6f8; --blue: #0072b2; --bar: #62a9d6; }
@media screen and (prefers-color-scheme: dark) {
  :root { --background: #14171c; --foreground: #e7ebef; --muted: #9ba6b2; --border: #2d333c; --surface: #1d2229;
    --blue: #56b4e9; --bar: #2f7fb0; }
}
body { max-width: 46rem; margin: 0 auto; padding: clamp(1.25rem, 5vw, 3.5rem) 1.1rem; background: var(--background);
  color: var(--foreground); font: 1rem/1.55 system-ui, sans-serif; overflow-wrap: break-word; }
header p { margin: 0; color: var(--muted); font-size: .9rem; }
h1 { margin: .4rem 0 1.25rem; font-size: clamp(1.3rem, 4vw, 1.75rem); font-weight: 650; line-height: 1.25;
  text-wrap: balance; }
h2 { margin: 2.75rem 0 .5rem; font-size: 1.15rem; line-height: 1.3; break-after: avoid; }
p { margin: .75rem 0; }
pre { padding: .75rem 1rem; border-radius: 6px; background: var(--surface); font-size: .85rem; white-space: pre-wrap;
  overflow-wrap: anywhere; }
pre span { display: inline-block; }
.table { margin: 1.25rem 0; overflow-x: auto;
  background: linear-gradient(var(--background), var(--background)) right / 2rem 100% no-repeat local,
    linear-gradient(to left, #8888, #8880) right / 1rem 100% no-repeat scroll; }
table { width: 100%; border-collapse: collapse; font-size: clamp(.8rem, 3vw, .92rem);
  font-variant-numeric: tabular-nums; }
th, td { padding: .5rem 0 .5rem .75rem; border-bottom: 1px solid var(--border); text-align: right; }
td { line-height: 1.3; }
th { color: var(--muted); font-weight: 600; vertical-align: bottom; line-height: 1.3; }
tr > :first-child { padding-left: 0; text-align: left; }
td:first-child, .bars span { unicode-bidi: plaintext; text-align: left; }
td.long { min-width: 6rem; overflow-wrap: anywhere; }
dl { display: grid; grid-template-columns: repeat(4, 1fr); gap: .6rem; margin: 1.5rem 0; }
dl div { padding: .6rem .8rem; border-radius: 6px; background: var(--surface); }
dt { color: var(--muted); font-size: .85rem; }
dd { margin: 0; font-size: 1.25rem; font-weight: 600; }
figure { margin: 1.5rem 0; }
figure, dl, tr, pre { break-inside: avoid; }
.bars { display: grid; grid-template-columns: fit-content(38%) 1fr auto; gap: .35rem .75rem; align-items: center;
  margin: .75rem 0; font-size: .88rem; line-height: 1.25; }
.bars span { overflow-wrap: anywhere; }
.bars svg { width: 100%; height: 20px; overflow: visible; }
.bars small { font-size: inherit; font-variant-numeric: tabular-nums; text-align: right; white-space: nowrap; }
.bars rect { fill: var(--bar); }
.bars line { stroke: var(--foreground); }
.bars .tick { stroke-width: 2; }
.legend .bar { border-top: 12px solid var(--bar); border-radius: 2px; }
.legend .tick { width: 0; height: 1.1rem; border-top: 0; border-left: 2px solid; }
figcaption { color: var(--muted); font-size: .85rem; }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1.1rem; font-size: .9rem; }
.legend i { display: inline-block; width: 1.4rem; margin-right: .4rem; border-top: 3px solid; vertical-align: middle; }
.legend .reference { border-top-style: dashed; }
.plot { height: clamp(14rem, 50vw, 20rem); padding: 2.25rem 1rem 3.5rem 3.25rem; }
.plot > svg { width: 100%; height: 100%; overflow: visible; }
text { fill: var(--muted); font-size: .8rem; }
line { stroke: var(--border); }
line.mark { stroke: var(--muted); stroke-dasharray: 2 3; }
polygon { fill: currentColor; opacity: .15; }
polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
circle { fill: currentColor; }
.span line { stroke: var(--foreground); stroke-width: 1.5; }
.span circle { fill: var(--background); stroke: var(--foreground); stroke-width: 1.5; }
.span text { fill: var(--foreground); font-weight: 600; stroke: var(--background); stroke-width: 3;
  paint-order: stroke; }
.reference { color: var(--muted); }
.reference polyline { stroke-dasharray: 6 4; }
.hue0 { color: var(--blue); } .hue1 { color: #d55e00; } .hue2 { color: #009e73; }
.hue3 { color: #cc79a7; } .hue4 { color: #e69f00; } .hue5 { color: var(--foreground); }
@media (max-width: 34rem) {
  dl { grid-template-columns: 1fr 1fr; }
  th, td { padding-left: .5rem; }
  .bars { grid-template-columns: 1fr auto; grid-auto-flow: dense; row-gap: 0; }
  .bars span { grid-column: 1; }
  .bars small { align-self: end; }
  .bars svg { grid-column: 1 / -1; margin-bottom: .4rem; }
}
@media print {
  body { padding: 0; font-size: 10.5pt; }
  .table { overflow: visible; background: none; }
}
)";

std::string render_element(std::string_view tag, std::string_view text) {
  return std::format("<{0}>{1}</{0}>", tag, escape_html(text));
}

/// Escapes `cell`, and prevents a line break between "±" and the margin that follows it.
std::string render_cell_text(std::string_view cell) {
  std::string html = escape_html(cell);
  constexpr std::string_view margin_prefix = "± ";
  if (const std::size_t position = html.find(margin_prefix); position != std::string::npos) {
    html.replace(position, margin_prefix.size(), "±&nbsp;");
  }
  return html;
}

/// Wraps each flag of `command` in a <span>, which prevents line breaks at the flag's hyphens.
std::string render_command(std::string_view command) {
  std::string html;
  while (!command.empty()) {
    const std::string_view token = command.substr(0, std::max<std::size_t>(command.find(' '), 1));
    html += token.starts_with('-') ? render_element("span", token) : escape_html(token);
    command.remove_prefix(token.size());
  }
  return "<pre>" + html + "</pre>";
}

std::string render_table_row(std::string_view tag, const std::vector<std::string>& cells) {
  constexpr std::size_t max_unbreakable_length = 16;
  std::string html = "<tr>";
  for (const std::string& cell : cells) {
    // Only long row names may wrap at any character, because a narrow table would otherwise split short words.
    const bool is_long = &cell == cells.data() && cell.size() > max_unbreakable_length;
    html += std::format("<{0}{1}>{2}</{0}>", tag, is_long ? R"( class="long")" : "", render_cell_text(cell));
  }
  return html + "</tr>\n";
}

std::string render_html_block(const Report::Chart& chart) { return render_figure(chart); }
std::string render_html_block(const Report::BarChart& bar_chart) { return render_figure(bar_chart); }
std::string render_html_block(const Report::Heading& heading) { return render_element("h2", heading.text); }
std::string render_html_block(const Report::Paragraph& paragraph) { return render_element("p", paragraph.text); }

std::string render_html_block(const Report::KeyValueList& list) {
  std::string html = "<dl>";
  for (const auto& [name, value] : list.entries) {
    html += "<div>" + render_element("dt", name) + render_element("dd", value) + "</div>";
  }
  return html + "</dl>";
}

std::string render_html_block(const Report::Table& table) {
  std::string rows_html;
  for (const auto& row : table.rows) rows_html += render_table_row("td", row);
  return std::format("<div class=\"table\"><table>\n<thead>{}</thead>\n<tbody>{}</tbody></table></div>",
                     render_table_row("th", table.header), rows_html);
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char character : text) {
    if (!std::string_view("&<>\"'\r").contains(character)) {
      html += character;
    } else {
      html += std::format("&#{};", static_cast<int>(character));
    }
  }
  return html;
}

std::string render_html(const Report& report) {
  std::string body_html;
  for (const auto* blocks : {&report.blocks, &report.details}) {
    for (const Report::Block& block : *blocks) {
      body_html += std::visit([](const auto& content) { return render_html_block(content); }, block) + '\n';
    }
  }
  if (!report.command.empty()) {
    body_html += render_element("h2", "The command that made this") + render_command(report.command);
  }
  return std::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<header><p>{0}</p><h1>{2}</h1></header>
<main>
{3}
</main>
</body>
</html>
)",
                     escape_html(report.title), style_sheet, escape_html(report.headline), body_html);
}

}  // namespace askwhen
