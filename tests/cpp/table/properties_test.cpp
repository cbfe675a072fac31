#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "base/format.h"
#include "math/random.h"
#include "table/date_parser.h"
#include "table/number_parser.h"
#include "table/test_helpers.h"

namespace askwhen {
namespace {

constexpr auto fragments =
    std::to_array<std::string_view>({",", ";", "\t", "\"", "\n",  "\r", "'", "=", "+", "-", "@",  " ",
                                     ".", "/", ":",  "1",  "000", "e9", "é", "%", "(", "{", "may"});

std::string mutate_text(std::string text, Random& random) {
  for (std::size_t edit_count = 1 + random.draw_index(4); edit_count > 0; --edit_count) {
    const std::string byte(1, static_cast<char>(random.draw_bits()));
    const std::string_view fragment =
        random.draw_index(10) == 0 ? byte : fragments[random.draw_index(fragments.size())];
    text.replace(random.draw_index(text.size() + 1), random.draw_index(4), random.draw_index(4) == 0 ? "" : fragment);
  }
  return text;
}

TEST(TableMutation, MutatedFileThrowsOnlyInputError) {
  Random random(2);
  for (const char* content :
       {"x,d,t,y\n1.5,2024-01-05 10:00,\"a \"\"b\"\",\nc\",p\n2,2024-01-06,'=d,q\n",
        "sep=;\nT\nx;y\n1.234,5;0,5\n2;3\n", "{\"x\": 1.5, \"y\": \"a\"}\n{\"y\": \"b\", \"x\": null}\n"}) {
    for (int trial = 0; trial < 1000; ++trial) {
      const std::string text = mutate_text(content, random);
      ASSERT_NO_THROW(read_table_as_text(text)) << text;
    }
  }
}

TEST(TableMutation, MutatedCellNeverParsesToNaN) {
  Random random(3);
  for (const char* cell :
       {"($1,234.5)", "1 234,5 %", "Fri, 5th Jan 2024 10:00:01.5 PM +01:00", "01/02/24", "2024-01"}) {
    for (int trial = 0; trial < 10000; ++trial) {
      const std::string text = mutate_text(cell, random);
      ASSERT_FALSE(std::isnan(parse_localized_number(text, trial % 2 == 0 ? '.' : ',').value_or(0))) << text;
      ASSERT_TRUE(std::isfinite(parse_localized_date(text, DateOrder::day_first).value_or(0))) << text;
    }
  }
}

TEST(CsvWriter, OutputRoundTripsThroughTable) {
  Random random(4);
  Task task = make_labeled_task("y", "regression");
  task.roles.text = {"t"};
  for (int trial = 0; trial < 500; ++trial) {
    CsvWriter writer;
    std::string content(writer.write_text("t").write_text("x").write_text("y").end_row());
    std::string expected_rows;
    for (std::uint64_t row_index = 0; row_index < 4; ++row_index) {
      std::string text;
      for (std::size_t i = random.draw_index(6); i > 0; --i) text += fragments[random.draw_index(fragments.size())];
      // Table trims leading and trailing whitespace, so the expected text must have none.
      text.erase(0, text.find_first_not_of(' '));
      text.erase(text.find_last_not_of(" \t\r\n") + 1);
      const double number = row_index == 3 ? NAN : random.draw_normal() * std::pow(10, random.draw_uniform(-30, 30));
      content += writer.write_text(text).write_number(number).write_integer(row_index).end_row();
      expected_rows += std::format("{}|{}>{};", format_number(number), text, row_index);
    }
    ASSERT_EQ(read_table_as_text(content, {}, task), expected_rows) << content;
  }
}

TEST(CsvWriter, EscapesFormulas) {
  CsvWriter writer;
  EXPECT_EQ(writer.write_text("=1+1")
                .write_text("@a")
                .write_text("\tb")
                .write_text("-1")
                .write_text("-inf")
                .write_text("a;=b")
                .end_row(),
            "\"'=1+1\",\"'@a\",\"'\tb\",-1,\"'-inf\",\"a;=b\"\n");
}

}  // namespace
}  // namespace askwhen
