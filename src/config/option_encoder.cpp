// Converts option values to JSON.
#include "config/option_values.h"

namespace askwhen {
namespace {

using Json = nlohmann::json;

Json encode_field(Sense sense) { return sense == Sense::min ? "min" : "max"; }

Json encode_field(GroupBy group_by) { return group_by == GroupBy::context ? "context" : "class"; }

Json encode_field(const ContextFractions& context_fractions) {
  Json json_object = Json::object();
  for (const auto& [context, fraction] : context_fractions) json_object[context] = fraction;
  return json_object;
}

Json encode_field(const problems::ProgramFile& file) { return {{"name", file.name}, {"text", file.text}}; }

Json encode_field(const Budget& budget) {
  if (const auto* count_budget = std::get_if<LabelCount>(&budget)) return count_budget->label_count;
  return format_exact_percentage(std::get<StreamShare>(budget).fraction);
}

Json encode_field(const NodeName& node) { return node.text; }

Json encode_field(const problems::Edge& edge) {
  return edge.name.empty() ? Json::array({edge.tail, edge.head}) : Json::array({edge.tail, edge.head, edge.name});
}

Json encode_field(const Matrix& matrix) {
  Json json_rows = Json::array();
  for (std::size_t i = 0; i < matrix.get_row_count(); ++i)
    json_rows.push_back(Vector(matrix.get_row(i).begin(), matrix.get_row(i).end()));
  return json_rows;
}

template <class Type>
Json encode_field(const Type& value) {
  return value;
}

template <class Type>
Json encode_field(const std::vector<Type>& elements) {
  Json json_array = Json::array();
  for (const Type& element : elements) json_array.push_back(encode_field(element));
  return json_array;
}

template <class Type>
Json encode_field(const std::optional<Type>& field) {
  return field ? encode_field(*field) : Json();
}

}  // namespace

Json encode_option(const BoundOption& option) {
  return std::visit([](const auto* field) { return encode_field(*field); }, option.field);
}

}  // namespace askwhen
