#include <gmock/gmock.h>
#include <zlib.h>

#include <array>

#include "base/format.h"
#include "table/json_item.h"
#include "table/limits.h"
#include "table/test_helpers.h"

namespace askwhen {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr std::string_view canonical_csv = "x,site,y\n1234.5,north,0.5\n,south,-2\n";
constexpr std::string_view canonical_rows = "1234.5|north>0.5;nan|south>-2;";
constexpr std::string_view json_lines = R"({"x": 1234.5, "site": "north", "y": 0.5}

{"y": "-2", "site": "south", "x": NaN})";

std::string compress_gzip(std::string_view text) {
  const TemporaryTableFile file("");
  gzFile gzip_file = gzopen(file.path.c_str(), "wb");
  gzwrite(gzip_file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(gzip_file);
  std::ifstream stream(file.path, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

TEST(Table, ReadsEquivalentDialectsIdentically) {
  for (const std::string_view content : std::initializer_list<std::string_view>{
           canonical_csv,
           "x;site;y\n1.234,5;north;0,5\n;south;-2\n",
           "x\tsite\ty\n1234.5\tnorth\t0.5\n\tsouth\t-2",
           "\ufeffx,site,y\r\n1234.5,north,0.5\r\n,south,-2\r\n",
           "x,site,y\r1234.5,north,0.5\r,south,-2\r",
           "Sites\nSaved on,2024-01-05\n\nx,site,y\n1234.5,north,0.5\n,south,-2\n",
           "Sites,,\n,,\nx,site,y\n1234.5,north,0.5\n,,\n\n,south,-2\n,,\n",
           "sep=;\nx;site;y\n1234.5;north;0.5\n;south;-2\n",
           "x,site,y,\n1234.5,north,0.5,\n,south,-2,\n",
           "x,site,y\n1234.5,north,0.5,\n,south,-2,\n",
           "X , Site, Y\n 1234.5 , \"north\" ,0.5\u00a0\nN/A,south ,-2\n",
           ",y,x,site\n0,50%,\"$1,234.50\",north\n1,-200%,NULL,south\n",
           json_lines,
       }) {
    EXPECT_EQ(read_table_as_text(content), canonical_rows) << content;
  }
}

TEST(Table, DecompressesGzipAndRejectsTruncatedData) {
  const std::string compressed_data = compress_gzip(canonical_csv);
  EXPECT_EQ(read_table_as_text(compressed_data), canonical_rows);
  EXPECT_EQ(read_table_as_text(compress_gzip(canonical_csv.substr(0, 12)) + compress_gzip(canonical_csv.substr(12))),
            canonical_rows);
  for (std::size_t size = 2; size < compressed_data.size(); ++size) {
    EXPECT_THAT(read_table_as_text(compressed_data.substr(0, size)), HasSubstr("truncated"));
  }
}

TEST(Table, ReadsAcrossBufferBoundaries) {
  std::string content = "x,site,y\r\n";
  std::string expected_rows;
  for (int i = 0; i < 20000; ++i) {
    content += std::format("{},\"é\r\n{}\",{}.5\r\n", i, i % 7, i);
    expected_rows += std::format("{}|é\r\n{}>{}.5;", i, i % 7, i);
  }
  EXPECT_TRUE(read_table_as_text(content) == expected_rows);
  ReadOptions options;
  options.encoding = "utf-8";
  EXPECT_TRUE(read_table_as_text(compress_gzip(content), options) == expected_rows);
}

TEST(Table, AmbiguousFormatRequiresAnOption) {
  ReadOptions options;
  options.decimal_separator = ',';
  options.date_order = "mdy";
  options.encoding = "windows-1252";
  for (const auto& [content, option, expected_rows] : std::initializer_list<std::array<std::string_view, 3>>{
           {"x;y\n1,234;a\n2;b\n", "--decimal", "1.234|>a;2|>b;"},
           {"x;y\n1.234;a\n2;b\n", "--decimal", "1234|>a;2|>b;"},
           {"x,y\n01/02/1970,a\n", "--dates", "1|>a;"},
           {"x,y\n1,caf\xe9\n", "--encoding", "1|>café;"},
       }) {
    EXPECT_THAT(read_table_as_text(content), AllOf(HasSubstr("line 2"), HasSubstr(option)));
    EXPECT_EQ(read_table_as_text(content, options), expected_rows);
  }
}

TEST(Table, InfersFormatsFromLookaheadRows) {
  EXPECT_EQ(read_table_as_text("x;y\n1,234;a\n0,5;b\n"), "1.234|>a;0.5|>b;");
  EXPECT_EQ(read_table_as_text("x,y\n01/02/1970,a\n13/01/1970,b\n"), "31|>a;12|>b;");
}

TEST(Table, ErrorsIncludeLineAndColumn) {
  for (const auto& [content, expected_message] : std::initializer_list<std::array<std::string_view, 2>>{
           {"x,yy\n1,2\n", "line 1: there is no label column 'y'. Did you mean 'yy'?"},
           {"x,y\n1,a\nten,b\n3,a\n", "line 3, column 'x': 'ten' is not a number"},
           {"x,y\n1,a\n1e999,b\n", "line 3, column 'x': '1e999' is infinite"},
           {"x,y\n1,0.5\n2,inf\n", "line 3, column 'y': 'inf' is infinite"},
           {"x,y\n1,0.5\n2,\n", "line 3, column 'y': the label is empty"},
           {"x,y\n1.5,a\n\"2,5\",b\n", "line 3, column 'x': '2,5' does not match the decimal separator"},
           {"x,z,y\n1,2,a\n1,b\n", "line 3: the row has 2 cells, but the header on line 1 has 3"},
           {"x,y\n1,a\n1,234,\n", "line 3: the row has 3 cells"},
           {"x,y\n1,2,3\n4,5,6\n", "line 2: the row has 3 cells"},
           {"x,y\n1,a\n2,\"b\n3,c\n", "line 3: the quote that opens in column 'y' is not closed"},
           {"x,y\n2,\"b\n3,c\n4,\"d\"\n", "line 2: the quote that opens in column 'y' is not closed"},
           {"x,x,y\n1,2,a\n", "line 1: the column name 'x' is repeated"},
           {"x,y\n1,0\n2,1\n", "--kind"},
           {"\n \n", "is empty"},
           {"x,y\n", "no rows"},
           {"PK\x03\x04", "xlsx"},
           {"# note\n{\"x\": 1, \"y\": 2}\n{\"x\": 1, \"y\": 2}", "line 2: JSON Lines starts here"},
           {"[{\"x\": 1}]", "JSON array"},
           {"{\"x\": 1, \"y\": \"a\"}\n{\"x\": }", "line 2: the JSON is invalid"},
           {R"({"x": 1, "x": 2, "y": "a"})", "the key 'x' is repeated"},
           {R"({"x": [{"a": 1}], "y": "a"})", "column 'x': the value is an object or an array of objects"},
       }) {
    EXPECT_THAT(read_table_as_text(content), AllOf(HasSubstr(".csv"), HasSubstr(expected_message)));
  }
  EXPECT_THAT([] { Table table("."); }, testing::ThrowsMessage<InputError>(HasSubstr("is a directory")));
}

TEST(Table, RejectsInputThatExceedsLimits) {
  EXPECT_THAT(read_table_as_text("x,y\n1," + std::string(table_limits::max_row_bytes, 'a')),
              HasSubstr("limit of 16 MiB"));
  EXPECT_THAT(read_table_as_text("y" + std::string(table_limits::max_column_count, ',')), HasSubstr("limit of 100000"));
  EXPECT_THAT(read_table_as_text("{\"x\": " + std::string(100, '[')), HasSubstr("limit of 64"));
}

TEST(Table, PreservesClassAndCategoryText) {
  EXPECT_EQ(read_table_as_text("x,y\nNA,None\nEU,NA\nUS,007\nEU,a\nEU,b\n"), "|NA>None;|EU>NA;|US>007;|EU>a;|EU>b;");
  EXPECT_EQ(read_table_as_text(R"({"x": true, "y": 1.50})", {}, make_labeled_task("y", "classification")),
            "|true>1.50;");
  EXPECT_EQ(read_table_as_text(R"({"x": NaN, "y": "\"NaN"})"), "nan|>\"NaN;");
}

TEST(Table, ReadsPipeRowsWithoutWaitingForEndOfInput) {
  for (const std::string_view content : {"Title\ry_0;x_0\r0;1,5\r", "{\"x_0\": 1.5}\n"}) {
    std::array<int, 2> pipe_descriptors{};
    ASSERT_EQ(pipe(pipe_descriptors.data()), 0);
    ASSERT_EQ(write(pipe_descriptors[1], content.data(), content.size()), std::ssize(content));
    const std::string path = std::format("/dev/fd/{}", pipe_descriptors[0]);
    EXPECT_EQ(count_rows(path), std::nullopt);
    Table table(path);
    table.bind_schema(Schema::numeric(1, 1), Table::LabelMode::ignored);
    Item item;
    Label label;
    EXPECT_TRUE(table.read_row(item, label));
    EXPECT_EQ(item.numbers, Vector{1.5});
    EXPECT_EQ(table.get_progress(), std::nullopt);
    close(pipe_descriptors[1]);
    EXPECT_FALSE(table.read_row(item, label));
    close(pipe_descriptors[0]);
  }
}

TEST(Table, ReadsTextFromMemoryAcrossBufferBoundaries) {
  constexpr int row_count = 20000;
  std::string content = "x_0,y_0\n";
  for (int i = 0; i < row_count; ++i) content += std::format("{},{}\n", i, -i);
  Table table = Table::make_from_text(content, "the items");
  table.bind_schema(Schema::numeric(1, 1), Table::LabelMode::numbers);
  Item item;
  Label label;
  for (int i = 0; i < row_count; ++i) {
    ASSERT_TRUE(table.read_row(item, label));
    ASSERT_EQ(item.numbers, Vector{static_cast<double>(i)});
  }
  EXPECT_EQ(table.get_source_location(), "the items, line 20001");
  EXPECT_FALSE(table.read_row(item, label));
  EXPECT_EQ(table.get_progress(), 1.0);
}

TEST(Table, ErrorsInMemoryTextUseTheDisplayName) {
  Table table = Table::make_from_text("x,y\n1,2\n", "the items");
  EXPECT_THAT([&] { table.bind_schema(Schema::numeric(1, 1), Table::LabelMode::numbers); },
              testing::ThrowsMessage<InputError>(HasSubstr("the items, line 1: there is no label column 'y_0'")));
}

TEST(JsonItem, ParsesObjectAgainstSchema) {
  Item item;
  Label label;
  read_json_item(R"({"y_0": 3, "more": {"a": []}, "x_1": "2.5"})", Schema::numeric(2, 1), Table::LabelMode::numbers,
                 item, label);
  EXPECT_THAT(item.numbers, testing::ElementsAre(testing::IsNan(), 2.5));
  EXPECT_EQ(label, Label(Vector{3}));
  for (const char* json : {R"({"z": 1})", "[1]", "2", R"({"x_0": "ten"})", "{} {}"}) {
    EXPECT_THROW(read_json_item(json, Schema::numeric(2, 1), Table::LabelMode::ignored, item, label), InputError)
        << json;
  }
}

}  // namespace
}  // namespace askwhen
