#include "report/sections.h"

#include <gmock/gmock.h>

#include <cmath>

#include "report/number_format.h"

namespace askwhen {
namespace {

std::string render_blocks(const Blocks& blocks) {
  Report report;
  report.blocks = blocks;
  return render_html(report);
}

TEST(Sections, PercentagesAreNeverRoundedToZeroOrOneHundred) {
  EXPECT_EQ(format_percentage(0), "0%");
  EXPECT_EQ(format_percentage(0.0004), "under 0.1%");
  EXPECT_EQ(format_percentage(0.042), "4.2%");
  EXPECT_EQ(format_percentage(0.424), "42%");
  EXPECT_EQ(format_percentage(0.997), "99.7%");
  EXPECT_EQ(format_percentage(0.9999), "over 99.9%");
  EXPECT_EQ(format_percentage(1), "100%");
}

TEST(Sections, LongNamesAreTruncatedAtCodePointBoundaries) {
  const auto make_multibyte_text = [](int character_count) {
    std::string text;
    for (int i = 0; i < character_count; ++i) text += "é";
    return text;
  };
  EXPECT_EQ(format_truncated_name(make_multibyte_text(100) + "7"),
            make_multibyte_text(40) + "…" + make_multibyte_text(19) + "7");
  EXPECT_EQ(format_truncated_name(make_multibyte_text(61)), make_multibyte_text(61));
  EXPECT_EQ(format_truncated_name("a\nb"), "a b");
  EXPECT_EQ(format_truncated_name(""), "(empty)");
}

TEST(Sections, QueriesAreChartedByPositionAndForTheLargestGroups) {
  QueryHistogram histogram(Schema::numeric(1, 1), *problems::classification(), 1000);
  for (std::uint64_t item_number = 1; item_number <= 200; ++item_number) histogram.add_query(item_number);
  for (int k = 0; k < 100; ++k)
    histogram.groups[std::to_string(k)] = {.label_count = k == 50 ? 101U : 1U, .item_count = 10};
  Blocks blocks;
  add_query_section(blocks, histogram, "");
  const auto& chart = std::get<Report::BarChart>(blocks.back());
  EXPECT_EQ(chart.bars.front().name, "50");
  EXPECT_EQ(chart.bars.front().value, 0.505);
  EXPECT_EQ(chart.bars.front().reference_value, 0.01);
  EXPECT_THAT(chart.caption, testing::HasSubstr("The other 88 took 44% of the labels, for 88% of the items."));
  EXPECT_THAT(render_blocks(blocks), testing::HasSubstr("within the first 10% of the 1,000 items"));
}

TEST(Sections, ClassDegeneracyIsReportedAsProbabilityDifference) {
  NearDegeneracy curve{.distances = {}, .cumulative_fractions = {}, .is_exact = true};
  for (int i = 1; i <= 5; ++i) {
    curve.distances.push_back(i / 10.0 / std::sqrt(2));
    curve.cumulative_fractions.push_back(i / 5.0);
  }
  Blocks blocks;
  add_degeneracy_section(blocks, curve, *problems::classification(), "");
  EXPECT_THAT(render_blocks(blocks),
              testing::HasSubstr("closest 20% of the items, the two likeliest classes are within 0.100"));
}

TEST(Sections, CascadeSentenceReflectsGuaranteeStatus) {
  CascadeSummary cascade;
  cascade.loss_name = "error rate";
  cascade.goal.max_loss = 0.05;
  cascade.total = {.group = "", .item_count = 1000, .query_count = 250, .served_loss = 0.02, .loss_bound = 0.049};
  EXPECT_EQ(format_cascade_sentence(cascade),
            "The cascade made 250 calls for 1,000 items, a saving of 75%, and kept the error rate served within its "
            "limit of 0.05 with 95% confidence.");
  cascade.total.loss_bound = 0.06;
  EXPECT_THAT(format_cascade_sentence(cascade), testing::Not(testing::HasSubstr("within")));
  cascade.total.query_count = 1000;
  EXPECT_THAT(format_cascade_sentence(cascade), testing::HasSubstr("no saving"));
  cascade.total.is_satisfied = false;
  cascade.goal.budget = LabelCount{1000};
  EXPECT_THAT(format_cascade_sentence(cascade), testing::HasSubstr("ended because the budget ran out"));
}

}  // namespace
}  // namespace askwhen
