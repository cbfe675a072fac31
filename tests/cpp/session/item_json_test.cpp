#include "session/item_json.h"

#include <gmock/gmock.h>

#include <cmath>

#include "askwhen/error.h"
#include "askwhen/learner.h"
#include "askwhen/task.h"

namespace askwhen {
namespace {

Learner make_linear_learner(const char* kind, std::size_t label_column_count) {
  Task task;
  task.problem.kind = kind;
  task.settings.model.name = "linear";
  const Schema schema = Schema::numeric(1, label_column_count);
  return {schema, make_problem(task.problem, schema.labels), task.settings};
}

TEST(ItemJson, SplitsOnlyAtTopLevel) {
  using testing::Pair;
  EXPECT_THAT(split_json_object(R"( {"a\u0041" : [1, {"b": 2}], "c": "x\\\",:}", "d": 1.50} )"),
              testing::ElementsAre(Pair("aA", R"([1, {"b": 2}])"), Pair("c", R"("x\\\",:}")"), Pair("d", "1.50")));
  EXPECT_THAT(split_json_array("[[],{}, NaN]"), testing::ElementsAre("[]", "{}", "NaN"));
  EXPECT_TRUE(split_json_array("[ ]").empty());
  for (const char* json : {"", "[1]", "{", R"({"a":1,"a":2})", "{} {}"})
    EXPECT_THROW(split_json_object(json), InputError);
  EXPECT_THROW(split_json_array(std::string(100, '[') + std::string(100, ']')), InputError);
  for (const char* json : {"", "0", "-1", "1.5", "\"1\""}) EXPECT_THROW(parse_ticket_json(json), InputError);
}

TEST(ItemJson, RejectsMisspellingOfMissingKey) {
  const Schema schema{{{"age"}, {"distance"}, {"sensor_1"}}, {}, {}, {}};
  EXPECT_THROW(parse_item_json(R"({"age":1,"distanse":3})", schema), InputError);
  EXPECT_THROW(parse_item_json(R"({"age":1,"ditsance":3})", schema), InputError);
  EXPECT_EQ(parse_item_json(R"({"age":1,"distanse":3,"distance":4})", schema).numbers[1], 4);
  EXPECT_EQ(parse_item_json(R"({"ago":1,"distance":3,"sensor_2":4})", schema).numbers[1], 3);
  const Schema labeled_schema{{{"age"}, {"glass"}}, {"class"}, {}, {}};
  EXPECT_EQ(parse_item_json(R"({"age":1,"class":"a"})", labeled_schema).numbers[0], 1);
}

TEST(ItemJson, RejectsEscapedCharacterAsDecimalSeparator) {
  for (const char* json : {R"({"n":"1\u00005"})", R"({"n":"1\u00ff5"})"}) {
    EXPECT_THROW(parse_item_json(json, {{{"n"}}, {}, {}, {}}), InputError);
  }
}

TEST(ItemJson, ItemRoundTripsThroughJson) {
  using enum ColumnType;
  const Schema schema{
      {{"n", number}, {"day", date}, {"at", date}, {"site", category}, {"gap", number}}, {}, "id", "site"};
  const std::string json =
      R"({"id":"7","n":0.1,"day":"1969-02-28","at":"2024-03-01T10:20:30","site":"a\"b","gap":null})";
  JsonWriter writer;
  write_item(writer, schema, parse_item_json(json, schema));
  EXPECT_EQ(writer.get_text(), json);
}

TEST(ItemJson, ParsesScalarArrayAndObjectLabels) {
  const Learner classifier = make_linear_learner("classification", 1);
  for (const char* json : {"1.50", R"("1.50")", "[1.50]", R"({"y_0": 1.50})"}) {
    EXPECT_EQ(parse_label_json(json, classifier), Label("1.50"));
  }
  const Learner cost_learner = make_linear_learner("choose", 2);
  for (const char* json : {"[1, 2]", R"({"y_1": 2, "y_0": 1})"}) {
    EXPECT_EQ(parse_label_json(json, cost_learner), Label(Vector{1, 2}));
  }
  for (const char* json : {"null", "\"\"", "{}", "[[1, 2]]", "[1, 2]", "1, 2"}) {
    EXPECT_THROW(parse_label_json(json, classifier), InputError) << json;
  }
  for (const char* json : {"1", "[1, NaN]", "[1, 1e200]", R"({"y_0": 1})", R"([1, "a"])"}) {
    EXPECT_THROW(parse_label_json(json, cost_learner), InputError) << json;
  }
}

}  // namespace
}  // namespace askwhen
