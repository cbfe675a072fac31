#include <gmock/gmock.h>

#include "base/format.h"
#include "base/name_matching.h"
#include "table/test_helpers.h"

namespace askwhen {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum ColumnType;

Schema infer_file_schema(std::string_view content, Task& task) {
  const TemporaryTableFile file(content);
  Table table(file.path);
  return infer_schema(table, task);
}

TEST(SchemaInference, GlobsUseFileOrderAndListsUseListOrder) {
  Task task = make_labeled_task("c_*");
  task.roles.features = {"b", "a"};
  task.roles.id = "who";
  task.roles.context = "site";
  task.roles.categorical = {"a"};
  const Schema schema = infer_file_schema("who,a,c_2,b,c_1,site,more\n1,2,3,4,5,6,7\n", task);
  EXPECT_THAT(schema.labels, ElementsAre("c_2", "c_1"));
  EXPECT_THAT(schema.features, ElementsAre(Column{"b", number}, Column{"a", category}, Column{"site", category}));
  EXPECT_EQ(task.problem.kind, "regression");

  const TemporaryTableFile file("SITE,a,b,who\nnorth,x,1,p7\n");
  Table table(file.path);
  table.bind_schema(schema, Table::LabelMode::ignored);
  Item item;
  Label label;
  ASSERT_TRUE(table.read_row(item, label));
  EXPECT_THAT(item.string_features, ElementsAre("x", "north"));
  EXPECT_EQ(item.id, "p7");
  EXPECT_EQ(item.context, "north");
}

TEST(SchemaInference, InfersEachColumnType) {
  std::string content = "n,d,c,t,zh,empty,y\n";
  for (int i = 1; i < 29; ++i) {
    content += std::format("{0},2024-02-{0},New York {1},where is card {0},我的银行卡在哪里{0},,{0}\n", i, i % 3);
  }
  Task task = make_labeled_task("y");
  EXPECT_THAT(infer_file_schema(content, task).features,
              ElementsAre(Column{"n", number}, Column{"d", date}, Column{"c", category}, Column{"t", text},
                          Column{"zh", text}, Column{"empty", number}));
  EXPECT_EQ(task.problem.kind, "regression");
}

TEST(SchemaInference, ExcludesLabelsFromFeatures) {
  Task task = make_labeled_task("y");
  task.roles.features = {"*"};
  EXPECT_EQ(read_table_as_text("x,y\n1,a\n", {}, task), "1|>a;");
  task.roles.features = {"x", "y"};
  EXPECT_THAT(read_table_as_text("x,y\n1,a\n", {}, task), HasSubstr("both label and feature"));
}

TEST(SchemaInference, UsesTaskLabelsWhenLabelColumnsAreAbsent) {
  Task task = make_labeled_task("y", "classification");
  EXPECT_THAT(infer_file_schema("x\n1\n", task).labels, ElementsAre("y"));
  task = make_labeled_task("c_*", "linear-program");
  task.problem.file = {.name = "a.lp", .text = "min\n c_b + c_a + z\nst\n c_a + c_b + z >= 1\nend\n"};
  EXPECT_THAT(infer_file_schema("x\n1\n", task).labels, ElementsAre("c_b", "c_a"));
}

TEST(SchemaInference, InfersProblemKindOnlyWhenUnspecified) {
  ColumnRoles roles;
  roles.label = {"y"};
  Table table = Table::make_from_text("x,y\n1,a\n2,b\n", "the items");
  EXPECT_EQ(table.infer_schema(roles).problem_kind, "classification");
  EXPECT_EQ(table.infer_schema(roles, "regression").problem_kind, "regression");
}

TEST(NameMatching, SuggestsOnlyNamesWithinTheDistanceLimit) {
  EXPECT_EQ(find_nearest_name("lable", {"table_id", "label"}), "label");
  EXPECT_EQ(find_nearest_name("colour", {"table_id", "label"}), std::nullopt);
}

}  // namespace
}  // namespace askwhen
