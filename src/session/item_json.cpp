#include "session/item_json.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/learner.h"
#include "base/format.h"
#include "base/text.h"
#include "table/json_item.h"
#include "table/vector_column.h"

namespace askwhen {
namespace {

std::string_view trim_json_whitespace(std::string_view json) {
  constexpr std::string_view whitespace = " \t\r\n";
  json.remove_prefix(std::min(json.size(), json.find_first_not_of(whitespace)));
  return json.substr(0, json.find_last_not_of(whitespace) + 1);
}

/// Splits an array or an object at its top-level commas and colons.
std::vector<std::string_view> split_json_container(std::string_view json, char opening_bracket,
                                                   std::string_view expected_type) {
  JsonRowParser::validate_json(json);
  json = trim_json_whitespace(json);
  if (!json.starts_with(opening_bracket))
    throw InputError(std::format("expected {}, not {}.", expected_type, quote_text(json)));
  std::vector<std::string_view> tokens;
  bool is_in_string = false;
  for (std::size_t i = 1, token_start = 1, depth = 1; depth > 0; ++i) {
    const char c = json[i];
    if (c == '"') is_in_string = !is_in_string;
    if (c == '\\') ++i;
    if (is_in_string) continue;
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    if (depth > 1 || (depth == 1 && c != ',' && c != ':')) continue;
    if (const auto token = trim_json_whitespace(json.substr(token_start, i - token_start)); !token.empty())
      tokens.push_back(token);
    token_start = i + 1;
  }
  return tokens;
}

std::string format_iso_date(double days) {
  using namespace std::chrono;
  const sys_time<milliseconds> time(round<milliseconds>(duration<double, std::chrono::days::period>(days)));
  if (time == floor<std::chrono::days>(time)) return std::format("{:%F}", time);
  if (time == floor<seconds>(time)) return std::format("{:%FT%T}", floor<seconds>(time));
  return std::format("{:%FT%T}", time);
}

}  // namespace

std::map<std::string, std::string_view, std::less<>> split_json_object(std::string_view object) {
  const auto tokens = split_json_container(object, '{', "a JSON object");
  std::map<std::string, std::string_view, std::less<>> members;
  for (std::size_t i = 0; i + 1 < tokens.size(); i += 2) {
    const auto key = nlohmann::json::parse(tokens[i]).get<std::string>();
    if (!members.emplace(key, tokens[i + 1]).second) {
      throw InputError(std::format("the key {} is repeated.", quote_text(key)));
    }
  }
  return members;
}

std::vector<std::string_view> split_json_array(std::string_view array) {
  return split_json_container(array, '[', "a JSON array");
}

Item parse_item_json(std::string_view json, const Schema& schema) {
  Item item;
  Label unused_output;
  read_json_item(json, schema, Table::LabelMode::ignored, item, unused_output);
  return item;
}

Label parse_label_json(std::string_view json, const Learner& learner) {
  Schema label_schema;
  label_schema.labels = learner.get_schema().labels;
  JsonRowParser::validate_json(json);
  json = trim_json_whitespace(json);
  std::string object(json);
  if (!json.starts_with('{')) {
    const auto values = json.starts_with('[') ? split_json_array(json) : std::vector{json};
    if (values.size() != label_schema.labels.size()) {
      throw InputError(std::format("the label has {} value(s), but there are {} label column(s). Specify one for each.",
                                   values.size(), label_schema.labels.size()));
    }
    JsonWriter writer;
    writer.begin_object();
    for (std::size_t k = 0; k < values.size(); ++k) writer.add_key(label_schema.labels[k]).add_raw(values[k]);
    object = writer.end_object().get_text();
  }
  Item unused_output;
  Label label;
  read_json_item(object, label_schema,
                 learner.is_classification() ? Table::LabelMode::classes : Table::LabelMode::numbers, unused_output,
                 label);
  learner.validate_input(label);
  return learner.resolve_label(std::move(label));
}

Ticket parse_ticket_json(std::string_view json) {
  json = trim_json_whitespace(json);
  std::uint64_t ticket_number = 0;
  const char* parse_end = std::from_chars(json.data(), json.data() + json.size(), ticket_number).ptr;
  if (ticket_number == 0 || parse_end != json.data() + json.size()) {
    throw InputError(std::format("a ticket must be a positive integer, not {}.", quote_text(json)));
  }
  return Ticket{ticket_number};
}

void write_item(JsonWriter& json, const Schema& schema, const Item& item) {
  json.begin_object();
  const auto is_feature = [&](const std::string& name) {
    return std::ranges::contains(schema.features, name, &Column::name);
  };
  if (schema.id && !is_feature(*schema.id) && schema.id != schema.context) json.add_member(*schema.id, item.id);
  if (schema.context && !is_feature(*schema.context)) json.add_member(*schema.context, item.context);
  auto next_string = item.string_features.begin();
  auto next_number = item.numbers.begin();
  for (const TableColumn& column : list_table_columns(schema)) {
    json.add_key(column.name);
    if (column.type == ColumnType::vector_element) {
      json.add_value(VectorView(next_number, column.element_count));
      std::advance(next_number, column.element_count);
    } else if (column.type == ColumnType::category || column.type == ColumnType::text) {
      json.add_value(*next_string++);
    } else if (const double value = *next_number++; column.type == ColumnType::date && !std::isnan(value)) {
      json.add_value(format_iso_date(value));
    } else {
      json.add_value(value);
    }
  }
  json.end_object();
}

}  // namespace askwhen
