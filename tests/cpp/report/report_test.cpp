#include "report/report.h"

#include <gmock/gmock.h>

#include <cmath>

#include "report/comparison.h"
#include "report/number_format.h"
#include "report/scale.h"

namespace askwhen {
namespace {

using testing::DoubleEq;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;

Report::Chart make_test_chart(const std::string& text, const std::vector<Report::Point>& points) {
  return {text, {text, true}, {text, true}, {{text, points, false}}, Report::Marker{text, 1}};
}

TEST(Report, EscapesMarkupAndTerminalControlCharacters) {
  const std::string text = "\"><script>\x1b[2J";
  const Report report{
      .title = text,
      .headline = text,
      .blocks = {Report::Heading{text}, Report::Table{{text}, {{text}}}, make_test_chart(text, {{1, 1, 1, 1}})},
      .details = {Report::Paragraph{text}},
      .command = text};
  EXPECT_THAT(render_html(report), Not(HasSubstr("<script")));
  EXPECT_THAT(render_html(report), HasSubstr("<h1>&#34;&#62;&#60;script&#62;"));
  EXPECT_THAT(render_text(report), Not(HasSubstr("\x1b")));
}

TEST(Report, TextAlignsTablesByCodePointsAndOmitsDetails) {
  Report report;
  report.headline = "Answer.";
  report.blocks = {Report::Table{{"rule", "loss"}, {{"a", "1 ± 2"}}}};
  report.details = {Report::Paragraph{"Method."}};
  EXPECT_EQ(render_text(report), "Answer.\n\n  rule    loss\n  a      1 ± 2\n");
}

TEST(Report, ChartsHandleZerosAndOmitNonFinitePoints) {
  Report report;
  report.blocks = {make_test_chart("flat", {{1, 0, 0, 0}, {2, NAN, 0, 0}, {3, INFINITY, 0, 0}}),
                   make_test_chart("empty", {})};
  const std::string html = render_html(report);
  EXPECT_THAT(html, HasSubstr("<polyline points=\"50.00,100.00 \""));
  EXPECT_THAT(html, Not(HasSubstr("nan")));
  EXPECT_THAT(html, Not(HasSubstr("empty")));
}

TEST(Report, TicksAreRoundNumbers) {
  EXPECT_THAT(AxisScale(Vector{0.2, 0.9}, false).compute_ticks(), Pointwise(DoubleEq(), Vector{0, 0.2, 0.4, 0.6, 0.8}));
  EXPECT_THAT(AxisScale(Vector{6, 500}, true).compute_ticks(),
              Pointwise(DoubleEq(), Vector{10, 20, 50, 100, 200, 500}));
  EXPECT_LE(AxisScale(Vector{1e-20, 1e20}, true).compute_ticks().size(), 7);
}

TEST(Report, FormatsThreeSignificantDigits) {
  EXPECT_EQ(format_significant(Estimate{0.21449, 0.0312}, 0.5), "0.214 ± 0.031");
  EXPECT_EQ(format_significant(12345.6), "12,346");
  EXPECT_EQ(format_significant(0.0), "0");
}

TEST(Report, HeadlineStatesEachComparisonOutcome) {
  const auto format_headline = [](LabelSaving::Outcome outcome, std::optional<double> baseline_label_count) {
    LearningCurve curve;
    curve.name = "iwal";
    curve.final_score.label_count = 140;
    curve.label_saving = LabelSaving{outcome, {}, baseline_label_count};
    return format_saving_sentence({}, curve);
  };
  EXPECT_EQ(format_headline(LabelSaving::Outcome::significant_saving, 410),
            "140 labels chosen by iwal gave the decisions that random labelling needs 410 for.");
  EXPECT_THAT(format_headline(LabelSaving::Outcome::censored_saving, 1120), HasSubstr("needs more than 1,120 for"));
  EXPECT_THAT(format_headline(LabelSaving::Outcome::not_significant, {}), testing::ContainsRegex("no saving.*noise"));
  EXPECT_THAT(format_headline(LabelSaving::Outcome::significantly_worse, {}),
              testing::ContainsRegex("no saving.*worse"));
}

}  // namespace
}  // namespace askwhen
