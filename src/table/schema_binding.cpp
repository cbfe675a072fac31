#include "table/schema_binding.h"

#include <cmath>
#include <limits>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/option_name.h"
#include "base/text.h"
#include "base/value_spelling.h"
#include "table/number_parser.h"
#include "table/vector_column.h"

namespace askwhen {
namespace {

[[noreturn]] void throw_column_error(const Column& column, std::string_view message) {
  throw InputError(std::format("column {}: {}", quote_text(column.name), message));
}

[[noreturn]] void throw_missing_label_error(const Column& column, std::string_view text) {
  throw_column_error(column, std::format("the label is {}. Provide a label, or remove the row.",
                                         text.empty() ? "empty" : "missing (" + quote_text(text) + ")"));
}

}  // namespace

std::vector<std::string> get_required_column_names(const Schema& schema, Table::LabelMode label_mode) {
  std::vector<std::string> names;
  if (label_mode != Table::LabelMode::ignored) names = schema.labels;
  for (const TableColumn& column : list_table_columns(schema)) names.emplace_back(column.name);
  return names;
}

SchemaBinding::SchemaBinding(const Schema& schema, Table::LabelMode label_mode, const Header& header,
                             const ReadOptions& options, std::optional<char> delimiter)
    : input_{.delimiter = delimiter.value_or(0)}, label_mode_(label_mode) {
  std::vector<bool> is_bound(header.get_names().size());
  const auto bind_column = [&](std::string_view role, const Column& column) {
    const std::optional<std::size_t> index = header.find_column(column.name);
    if (!index) throw InputError(header.format_missing_column_error(role, column.name));
    // Lookup is case-insensitive, so two schema names that differ only in case can resolve to the same column.
    if (role != "context" && is_bound[*index]) {
      throw InputError(std::format("the column {} matches two names in the schema. Add the missing column.",
                                   quote_text(column.name)));
    }
    is_bound[*index] = true;
    return BoundColumn{.index = *index, .column = column};
  };
  // Ignored labels have no cells, but `update_formats` still records the options for them.
  for (const std::string& name : schema.labels) {
    labels_.add_column(label_mode == Table::LabelMode::ignored ? BoundColumn{.column = {.name = name}}
                                                               : bind_column("label", {.name = name}),
                       options, input_.delimiter);
  }
  if (label_mode == Table::LabelMode::classes && labels_.columns.size() != 1) {
    throw InputError(std::format("classification requires one label column, not {}.", labels_.columns.size()));
  }
  std::size_t vector_element_count = 0;
  for (const auto& [name, type, element_count] : list_table_columns(schema)) {
    const Column column{.name = std::string(name), .type = type};
    if (type == ColumnType::vector_element) {
      vector_features_.push_back({.bound_column = bind_column("feature", column),
                                  .offset = numeric_features_.columns.size() + vector_element_count,
                                  .element_count = element_count});
      vector_element_count += element_count;
    } else if (column.is_numeric()) {
      numeric_features_.add_column(bind_column("feature", column), options, input_.delimiter);
    } else {
      string_features_.push_back(bind_column("feature", column));
    }
  }
  if (schema.context) context_column_ = bind_column("context", {.name = *schema.context});
  if (const auto index = schema.id ? header.find_column(*schema.id) : std::nullopt) {
    id_column_ = {.index = *index, .column = {.name = header.get_lookup_name(*index)}};
  }
}

void SchemaBinding::infer_formats(const Row& row) {
  for (NumericColumns* group : {&numeric_features_, &labels_}) {
    if (group == &labels_ && label_mode_ != Table::LabelMode::numbers) continue;
    for (std::size_t i = 0; i < group->columns.size(); ++i) {
      const Cell cell = row[group->columns[i].index];
      if (cell.kind != Cell::Kind::text || cell.text.empty()) continue;
      has_inferred_formats_ = true;
      if (auto* parser = std::get_if<NumberColumnParser>(&group->parsers[i])) {
        parser->infer_format(cell, input_);
      } else {
        std::get<DateColumnParser>(group->parsers[i]).infer_format(cell);
      }
      group->update_fast_path(i);
    }
  }
}

void SchemaBinding::reset_formats() {
  if (!std::exchange(has_inferred_formats_, false)) return;
  input_ = {.delimiter = input_.delimiter};
  for (NumericColumns* group : {&numeric_features_, &labels_}) {
    group->parsers = group->initial_parsers;
    for (std::size_t i = 0; i < group->columns.size(); ++i) group->update_fast_path(i);
  }
}

void SchemaBinding::update_formats(CellFormats& formats) const {
  for (const NumericColumns* group : {&numeric_features_, &labels_}) {
    for (std::size_t i = 0; i < group->columns.size(); ++i) {
      const std::string& name = group->columns[i].column.name;
      CellFormat& format = formats[name];
      if (const auto* parser = std::get_if<NumberColumnParser>(&group->parsers[i])) {
        parser->update_format(format, input_.delimiter);
      } else {
        std::get<DateColumnParser>(group->parsers[i]).update_format(format);
      }
      if (format == CellFormat{}) formats.erase(name);
    }
  }
}

void SchemaBinding::NumericColumns::add_column(BoundColumn bound_column, const ReadOptions& options, char delimiter) {
  const auto entry = options.earlier_formats.find(bound_column.column.name);
  const CellFormat earlier_format = entry == options.earlier_formats.end() ? CellFormat{} : entry->second;
  if (bound_column.column.type == ColumnType::date) {
    parsers.emplace_back(DateColumnParser(options.date_order, earlier_format));
  } else {
    parsers.emplace_back(NumberColumnParser(options.decimal_separator, earlier_format, delimiter));
  }
  initial_parsers.push_back(parsers.back());
  columns.push_back(std::move(bound_column));
  fast_path_indices.emplace_back();
  fast_path_separators += '.';
  update_fast_path(columns.size() - 1);
}

void SchemaBinding::NumericColumns::update_fast_path(std::size_t i) {
  const auto* parser = std::get_if<NumberColumnParser>(&parsers[i]);
  // An out-of-range index yields NaN in the fast path, which selects the column's parser.
  const bool has_fast_path = parser != nullptr && !parser->has_percentages();
  fast_path_indices[i] = has_fast_path ? columns[i].index : std::numeric_limits<std::size_t>::max();
  if (has_fast_path) fast_path_separators[i] = parser->get_plain_separator();
}

void SchemaBinding::read_numbers(const Row& row, NumericColumns& numeric_columns, Vector& values) {
  values.resize(numeric_columns.columns.size());
  parse_plain_numbers(row, numeric_columns.fast_path_indices, numeric_columns.fast_path_separators, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) continue;
    const auto& [index, column] = numeric_columns.columns[i];
    has_inferred_formats_ = true;
    try {
      auto* parser = std::get_if<NumberColumnParser>(&numeric_columns.parsers[i]);
      values[i] = parser != nullptr ? parser->parse_cell(row[index], input_)
                                    : std::get<DateColumnParser>(numeric_columns.parsers[i]).parse_cell(row[index]);
    } catch (const InputError& error) {
      throw_column_error(column, error.what());
    }
    numeric_columns.update_fast_path(i);
  }
}

void SchemaBinding::insert_vectors(const Row& row, Vector& numbers) {
  for (const auto& [bound_column, offset, element_count] : vector_features_) {
    try {
      parse_vector(row[bound_column.index].text, element_count, vector_elements_);
    } catch (const InputError& error) {
      throw_column_error(bound_column.column, error.what());
    }
    numbers.insert_range(numbers.begin() + static_cast<std::ptrdiff_t>(offset), vector_elements_);
  }
}

std::string_view SchemaBinding::read_string(const Row& row, const BoundColumn& bound_column) {
  const Cell cell = row[bound_column.index];
  if (cell.kind == Cell::Kind::json_nested) {
    throw_column_error(bound_column.column,
                       std::format("the value is an object or an array of objects. Name a key of the object, as in "
                                   "{}, or name the column in {}.",
                                   quote_text(bound_column.column.name + ".key"), format_option("ignore")));
  }
  if (cell.kind == Cell::Kind::json_array && bound_column.column.type != ColumnType::text) {
    throw_column_error(bound_column.column, std::format("expected one value, not the list {}.", quote_text(cell.text)));
  }
  return cell.text;
}

void SchemaBinding::read_item(const Row& row, Item& item) {
  read_numbers(row, numeric_features_, item.numbers);
  insert_vectors(row, item.numbers);
  item.string_features.resize(string_features_.size());
  for (std::size_t i = 0; i < string_features_.size(); ++i)
    item.string_features[i] = read_string(row, string_features_[i]);
  item.id.clear();
  item.context.clear();
  if (id_column_) item.id = read_string(row, *id_column_);
  if (context_column_) item.context = read_string(row, *context_column_);
}

void SchemaBinding::read_label(const Row& row, Label& label) {
  if (label_mode_ == Table::LabelMode::classes) {
    const std::string_view class_name = unwrap_singleton_list(read_string(row, labels_.columns[0]));
    if (class_name.empty()) throw_missing_label_error(labels_.columns[0].column, class_name);
    (std::holds_alternative<std::string>(label) ? std::get<std::string>(label) : label.emplace<std::string>()) =
        class_name;
  } else if (label_mode_ == Table::LabelMode::numbers) {
    Vector& values = std::holds_alternative<Vector>(label) ? std::get<Vector>(label) : label.emplace<Vector>();
    read_numbers(row, labels_, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i]))
        throw_missing_label_error(labels_.columns[i].column, row[labels_.columns[i].index].text);
    }
  }
}

}  // namespace askwhen
