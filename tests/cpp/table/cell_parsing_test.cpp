#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <ctime>

#include "base/text.h"
#include "math/random.h"
#include "table/date_parser.h"
#include "table/number_parser.h"

namespace askwhen {
namespace {

TEST(NumberParser, ParsesLocalizedFormatsAndRejectsInvalidText) {
  for (const char* text : {"-1234.5", "-1,234.50", "\u22121 234.5", "-1'234.5", "($1,234.5)", "-$1234.5", "1234.5-",
                           "-1234.5 €", "-1.2345E+03", "-123450 %"}) {
    EXPECT_EQ(parse_localized_number(text, '.'), -1234.5) << text;
  }
  EXPECT_EQ(parse_localized_number("+1.234.567,5", ','), 1234567.5);
  EXPECT_EQ(parse_localized_number("12,34,567", '.'), 1234567);
  EXPECT_EQ(parse_localized_number("7.3%", '.'), 0.073);
  for (const char* text : {"", "1,5", "0,123", "1234,567", "1.2.3", "--1", "1 2", "0x10", "12kg", "$", "nan"}) {
    EXPECT_EQ(parse_localized_number(text, '.'), std::nullopt) << text;
  }
}

TEST(DateParser, ParsesStrftimeOutputAndRejectsInvalidDates) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto timestamp = static_cast<std::time_t>(random.draw_index(3'000'000'000));
    std::tm calendar_time{};
    gmtime_r(&timestamp, &calendar_time);
    const auto format_and_parse = [&](const char* format) {
      std::array<char, 64> text{};
      const std::size_t size = std::strftime(text.data(), text.size(), format, &calendar_time);
      return parse_localized_date(trim_whitespace({text.data(), size}), DateOrder::month_first).value_or(-1);
    };
    const double expected_days = static_cast<double>(timestamp) / 86400;
    for (const char* format : {"%F", "%Y/%m/%d", "%m.%d.%Y", "%D", "%d-%b-%y", "%B %e, %Y", "%A, %e %B %Y"}) {
      EXPECT_EQ(format_and_parse(format), std::floor(expected_days)) << format;
    }
    for (const char* format : {"%FT%TZ", "%F %T.000", "%m/%d/%Y %I:%M:%S %p", "%a, %d %b %Y %T GMT"}) {
      EXPECT_NEAR(format_and_parse(format), expected_days, 1e-9) << format;
    }
    EXPECT_NEAR(format_and_parse("%FT%T+06:00"), expected_days - 0.25, 1e-9);
  }
  for (const char* text : {"2023-02-29", "1.2.10", "10.0.0.1", "2024-01-01 25:00", "May", "1 2 2024", "12-13"}) {
    EXPECT_FALSE(is_date(text)) << text;
  }
}

TEST(Utf8Validation, RejectsMalformedSequences) {
  EXPECT_TRUE(is_utf8("plain text, é, 我 and 😀"));
  EXPECT_TRUE(is_utf8("\xed\x9f\xbf \xef\xbf\xbf \xf4\x8f\xbf\xbf"));
  for (const char* text :
       {"\x80", "\xc0\xaf", "12345678\xe6\x88", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff", "\xe0\x80\xaf", "\xc3("}) {
    EXPECT_FALSE(is_utf8(text));
  }
}

}  // namespace
}  // namespace askwhen
