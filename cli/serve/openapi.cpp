#include <algorithm>
#include <array>
#include <map>

#include "base/format.h"
#include "base/json_writer.h"
#include "routes.h"
#include "session/item_json.h"
#include "table/vector_column.h"

namespace askwhen::cli {
namespace {

constexpr std::string_view json_media_type = "application/json";

// In the schemas of this file, @Name abbreviates a JSON reference to the component schema Name.
constexpr std::string_view constant_schemas_json = R"({
"Ticket":{"type":"integer","minimum":1},
"Label":{"description":"A class, a number, an array in the order of the label columns, or an object by column",
  "type":["string","number","boolean","array","object"]},
"Answer":{"type":"object","required":["ticket","label"],"properties":{"ticket":@Ticket,"label":@Label}},
"OneItem":{"type":"object","required":["item"],"properties":{"item":@Item}},
"OneTicket":{"type":"object","required":["ticket"],"properties":{"ticket":@Ticket,
  "served":{"description":"False if the local decision was not served either","type":"boolean","default":true}}},
"Decision":{"type":"object","required":["decision","prediction"],"properties":{"id":{"type":"string"},
  "decision":{"type":["string","number","array","null"]},"prediction":{"type":["array","object"]},
  "solution":{"type":"array","items":{"type":"number"}},"variables":{"type":"object"},
  "source":{"enum":["model","stored"]}}},
"Step":{"allOf":[@Decision,{"type":"object","required":["ask","probability"],
  "properties":{"ask":{"type":"boolean"},"probability":{"type":"number"},"ticket":@Ticket}}]},
"Receipt":{"type":"object","required":["ticket","receipt"],
  "properties":{"ticket":@Ticket,"receipt":{"enum":["fresh","repeated","corrected"]},
  "warnings":{"type":"array","items":{"type":"string"}}}},
"Cancelled":{"type":"object","required":["ticket","cancelled"],
  "properties":{"ticket":@Ticket,"cancelled":{"const":true}}},
"Pending":{"type":"object","required":["tickets","pending","more"],"properties":{"pending":{"type":"integer"},
  "more":{"type":"boolean"},"tickets":{"type":"array","items":{"type":"object","properties":{"ticket":@Ticket,
  "asked_at":{"type":"string","format":"date-time"},"probability":{"type":"number"},"item":@Item}}}}},
"Status":{"type":"object","required":["items","asked","labels","pending"],"properties":{"items":{"type":"integer"},
  "asked":{"type":"integer"},"labels":{"type":"integer"},"pending":{"type":"integer"},
  "estimated_loss":{"type":["object","null"]},"expected_saving":{"type":["object","null"]}}},
"Error":{"type":"object","required":["error"],"properties":{"error":{"type":"string"}}}})";

std::string expand_schema_references(std::string_view text) {
  std::string json;
  for (std::size_t marker_index = text.find('@'); marker_index != std::string_view::npos;
       marker_index = text.find('@')) {
    const std::size_t name_end = std::min(text.find_first_of(",]}", marker_index), text.size());
    const std::string_view name = text.substr(marker_index + 1, name_end - marker_index - 1);
    JsonWriter reference;
    reference.begin_object().add_member("$ref", std::format("#/components/schemas/{}", name)).end_object();
    json.append(text.substr(0, marker_index)).append(reference.get_text());
    text.remove_prefix(name_end);
  }
  return json.append(text);
}

void write_content(JsonWriter& json, std::string_view schema, std::string_view media_type = json_media_type) {
  json.add_key("content").begin_object().add_key(media_type).begin_object();
  json.add_key("schema").add_raw(expand_schema_references(schema)).end_object().end_object();
}

/// Returns a schema that accepts `single_schema`, or an object with an array of `element_schema` under `array_key`.
std::string make_batch_schema(std::string_view single_schema, std::string_view array_key,
                              std::string_view element_schema) {
  JsonWriter json;
  json.begin_object().add_key("anyOf").begin_array().add_raw(single_schema);
  json.begin_object().add_member("type", "object").add_member("required", std::array{array_key});
  json.add_key("properties").begin_object().add_key(array_key).begin_object();
  json.add_member("type", "array").add_member("maxItems", max_batch_size).add_key("items").add_raw(element_schema);
  return json.end_object().end_object().end_object().end_array().end_object().get_text();
}

struct Operation {
  std::string_view path;
  std::string_view summary;
  std::string_view response_schema;
  std::string_view request_schema{};  ///< Empty for a GET operation.
  std::string_view response_media_type = json_media_type;
  std::string_view parameters_json{};
};

void write_operation(JsonWriter& json, const Operation& operation) {
  const bool is_post = !operation.request_schema.empty();
  json.add_key(operation.path).begin_object().add_key(is_post ? "post" : "get").begin_object();
  json.add_member("summary", operation.summary);
  if (!operation.parameters_json.empty()) json.add_key("parameters").add_raw(operation.parameters_json);
  if (is_post) {
    write_content(json.add_key("requestBody").begin_object().add_member("required", true), operation.request_schema);
    json.end_object();
  }
  const std::string_view result = operation.response_schema;
  json.add_key("responses").begin_object().add_key("200").begin_object().add_member("description", "Success");
  write_content(json, is_post ? make_batch_schema(result, "results", result) : result, operation.response_media_type);
  json.end_object().add_key("default").begin_object().add_member("description", "The request was rejected or failed");
  write_content(json, "@Error");
  json.end_object().end_object().end_object().end_object();
}

void write_paths(JsonWriter& json) {
  constexpr std::string_view string_schema = R"({"type":"string"})";
  const std::string items_schema = make_batch_schema("@OneItem", "items", "@Item");
  json.add_key("paths").begin_object();
  write_operation(json, {"/", "The status report", string_schema, {}, "text/html"});
  write_operation(json, {"/observe", "Decide for the next stream item, and possibly query it", "@Step", items_schema});
  write_operation(json, {"/decide", "Decide without changing the state", "@Decision", items_schema});
  write_operation(
      json, {"/answer", "Submit a ticket's label", "@Receipt", make_batch_schema("@Answer", "answers", "@Answer")});
  write_operation(json,
                  {"/cancel", "Cancel a ticket", "@Cancelled", make_batch_schema("@OneTicket", "tickets", "@Ticket")});
  write_operation(json, {"/pending",
                         "The pending tickets",
                         "@Pending",
                         {},
                         json_media_type,
                         R"([{"name":"after","in":"query","schema":{"type":"integer","minimum":0}}])"});
  write_operation(json, {"/status", "Counts and the estimated loss", "@Status"});
  write_operation(json, {"/metrics", "The status for Prometheus", string_schema, {}, "text/plain"});
  write_operation(json, {"/openapi.json", "This description", R"({"type":"object"})"});
  json.end_object();
}

void write_item_schema(JsonWriter& json, const Schema& schema) {
  using TypeNames = std::vector<std::string_view>;
  const TypeNames string_feature_types{"string", "number", "boolean", "null"};
  std::map<std::string, TypeNames> types_by_column;
  if (schema.id) types_by_column[*schema.id] = string_feature_types;
  if (schema.context) types_by_column[*schema.context] = string_feature_types;
  for (const TableColumn& column : list_table_columns(schema)) {
    types_by_column[std::string(column.name)] =
        column.type == ColumnType::date             ? TypeNames{"string", "null"}
        : column.type == ColumnType::number         ? TypeNames{"number", "string", "null"}
        : column.type == ColumnType::vector_element ? TypeNames{"array", "string", "null"}
                                                    : string_feature_types;
  }
  json.add_key("Item").begin_object().add_member("type", "object").add_key("properties").begin_object();
  for (const auto& [name, types] : types_by_column)
    json.add_key(name).begin_object().add_member("type", types).end_object();
  json.end_object().end_object();
}

/// Writes what a client needs to convert items and labels. The seed is omitted, because it determines the query draws.
void write_task_extension(JsonWriter& json, const Schema& schema, const Task& task) {
  Task methods{.roles = {}, .problem = {}, .settings = task.settings};
  methods.settings.seed = 0;
  json.add_key("x-askwhen").begin_object().add_member("kind", task.problem.kind.value_or("custom"));
  json.add_key("features").begin_array();
  for (const Column& column : schema.features) json.add_value(column.name);
  json.end_array().add_member("labels", schema.labels).add_member("id", schema.id);
  json.add_key("settings").add_raw(format_task_json(methods)).end_object();
}

}  // namespace

std::string format_openapi_json(const Schema& schema, const Task& task) {
  JsonWriter json;
  json.begin_object().add_member("openapi", "3.1.0");
  json.add_key("info")
      .begin_object()
      .add_member("title", "askwhen")
      .add_member("version", ASKWHEN_VERSION)
      .end_object();
  json.add_key("security").add_raw(R"([{},{"token":[]}])");
  write_task_extension(json, schema, task);
  write_paths(json);
  json.add_key("components").begin_object();
  json.add_key("securitySchemes").add_raw(R"({"token":{"type":"http","scheme":"bearer"}})");
  write_item_schema(json.add_key("schemas").begin_object(), schema);
  const std::string constant_schemas = expand_schema_references(constant_schemas_json);
  for (const auto& [name, definition] : split_json_object(constant_schemas)) json.add_key(name).add_raw(definition);
  return json.end_object().end_object().end_object().end_line().get_text();
}

}  // namespace askwhen::cli
