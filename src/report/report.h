#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace askwhen {

struct CompareOptions;
struct Comparison;
struct Study;

/// A document that is rendered as text or HTML. All of its strings are plain text, and the renderers escape them.
struct Report {
  struct Heading {
    std::string text;
  };

  struct Paragraph {
    std::string text;
  };

  /// The first column is left-aligned and the others are right-aligned. Each row must have the size of `header`.
  struct Table {
    std::vector<std::string> header;
    std::vector<std::vector<std::string>> rows;
  };

  struct Axis {
    std::string title;
    /// A logarithmic scale is used only if all values on the axis are positive.
    bool is_logarithmic = false;
  };

  /// A data point with a confidence band. Without a band, `lower_bound` and `upper_bound` equal `y`.
  struct Point {
    double x = 0;
    double y = 0;
    double lower_bound = 0;
    double upper_bound = 0;
  };

  struct Line {
    std::string name;
    std::vector<Point> points;
    /// A reference line, such as a baseline, is drawn gray and dashed.
    bool is_reference = false;
  };

  /// A labelled vertical line at `x`.
  struct Marker {
    std::string name;
    double x = 0;
  };

  /// A labelled horizontal line segment at height `y`.
  struct Segment {
    std::string name;
    double start_x = 0;
    double end_x = 0;
    double y = 0;
  };

  /// A line chart. It is rendered only in HTML, so essential values also need a table. Non-finite points are omitted.
  struct Chart {
    std::string caption;
    Axis x_axis;
    Axis y_axis;
    std::vector<Line> lines;
    std::optional<Marker> marker;
    std::optional<Segment> segment{};
  };

  struct Bar {
    std::string name;
    double value = 0;
    std::string text;   ///< The formatted `value`, which is displayed beside the bar.
    double margin = 0;  ///< The half-width of the confidence interval of `value`.
    /// A value for comparison, which is drawn as a tick.
    std::optional<double> reference_value{};
  };

  /// A horizontal bar chart whose axis starts at zero. It is rendered only in HTML.
  struct BarChart {
    std::string name;
    std::string reference_name;
    std::string caption;
    std::vector<Bar> bars;
  };

  /// Highlighted statistics, as pairs of a name and a formatted value.
  struct KeyValueList {
    std::vector<std::pair<std::string, std::string>> entries;
  };

  using Block = std::variant<Heading, Paragraph, Table, Chart, BarChart, KeyValueList>;

  std::string title;
  /// The main result, in one sentence.
  std::string headline;
  std::vector<Block> blocks;
  /// Methodology and complete results, which follow `blocks` in HTML and are omitted from the text.
  std::vector<Block> details;
  /// The command line that produced the report.
  std::string command;
};

/// Renders `report.headline` and `report.blocks` as terminal text.
std::string render_text(const Report& report);

/// Renders `report` as a self-contained HTML page, without scripts or external resources.
std::string render_html(const Report& report);

/// Creates the report of `comparison`. Its headline states the best method's label saving relative to the baseline.
Report make_comparison_report(const Comparison& comparison);

/// Creates the demo report. `comparison` must be of the treatment study, with a baseline that labelled every patient.
Report make_treatment_report(const Comparison& comparison);

/// Adds the best method's query histogram, cascade summary and feature importances, and the near-degeneracy chart, to
/// `report.details`. This repeats the method's first trials, and reports their progress to `options.report_progress`.
void add_comparison_diagnostics(Report& report, const Study& study, const CompareOptions& options,
                                const Comparison& comparison);

/// Formats `comparison` as one JSON object.
std::string format_comparison_json(const Comparison& comparison);

}  // namespace askwhen
