#include <algorithm>
#include <chrono>
#include <cmath>
#include <iterator>
#include <limits>
#include <ranges>
#include <utility>

#include "askwhen/row_key.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "session/annotation_file.h"
#include "table/row.h"
#include "table/vector_column.h"

namespace askwhen {
namespace {

/// A cell is a number, text or a vector. NaN is an empty cell.
using AnnotationCell = std::variant<double, std::string, VectorView>;
constexpr double missing_number = std::numeric_limits<double>::quiet_NaN();

AnnotationCell make_date_cell(double days) {
  namespace chrono = std::chrono;
  constexpr std::int64_t milliseconds_per_day = 86'400'000;
  // Day counts above this magnitude approach the limits of std::chrono::year, and are written as numbers.
  constexpr double max_date_days = 1e7;
  if (!(std::abs(days) < max_date_days)) return days;
  const std::int64_t epoch_milliseconds = std::llround(days * milliseconds_per_day);
  const std::int64_t time_of_day =
      (epoch_milliseconds % milliseconds_per_day + milliseconds_per_day) % milliseconds_per_day;
  const chrono::year_month_day date{
      chrono::sys_days(chrono::days((epoch_milliseconds - time_of_day) / milliseconds_per_day))};
  std::string text = std::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  if (time_of_day != 0)
    text +=
        std::format(" {:02}:{:02}:{:02}", time_of_day / 3'600'000, time_of_day / 60'000 % 60, time_of_day / 1000 % 60);
  if (time_of_day % 1000 != 0) text += std::format(".{:03}", time_of_day % 1000);
  return text;
}

bool is_feature_column(const Schema& schema, const std::string& name) {
  return std::ranges::contains(schema.features, name, &Column::name);
}

std::vector<AnnotationCell> make_record_cells(const Schema& schema, const Record& record) {
  std::vector<AnnotationCell> cells;
  cells.reserve(schema.features.size() + schema.labels.size() + 4);
  if (schema.id) cells.emplace_back(record.item.id);
  auto next_number = record.item.numbers.begin();
  auto next_string = record.item.string_features.begin();
  for (const TableColumn& column : list_table_columns(schema)) {
    if (column.type == ColumnType::vector_element) {
      cells.emplace_back(VectorView(next_number, column.element_count));
      std::advance(next_number, column.element_count);
    } else if (column.type == ColumnType::date) {
      cells.push_back(make_date_cell(*next_number++));
    } else {
      cells.push_back(column.type == ColumnType::number ? AnnotationCell(*next_number++)
                                                        : AnnotationCell(*next_string++));
    }
  }
  if (schema.context && !is_feature_column(schema, *schema.context)) cells.emplace_back(record.item.context);
  if (!record.label) {
    cells.insert(cells.end(), schema.labels.size(), missing_number);
  } else if (const auto* numbers = std::get_if<Vector>(&*record.label)) {
    cells.insert(cells.end(), numbers->begin(), numbers->end());
  } else {
    cells.emplace_back(std::get<std::string>(*record.label));
  }
  return cells;
}

std::vector<std::string> list_column_names(const Schema& schema) {
  std::vector<std::string> names;
  if (schema.id) names.push_back(*schema.id);
  for (const TableColumn& column : list_table_columns(schema)) names.emplace_back(column.name);
  if (schema.context && !is_feature_column(schema, *schema.context)) names.push_back(*schema.context);
  names.insert(names.end(), schema.labels.begin(), schema.labels.end());
  return names;
}

}  // namespace

std::string make_generated_column_name(const State& state, std::string name) {
  Header task_columns;
  for (const auto& names : {list_column_names(state.get_schema()), state.get_task().roles.ignore}) {
    for (const std::string& column_name : names) {
      if (!task_columns.find_column(column_name)) task_columns.add_column(column_name);
    }
  }
  while (task_columns.find_column(name)) name.insert(0, "askwhen_");
  return name;
}

AnnotationWriter::AnnotationWriter(const State& state, Kind kind, bool is_json)
    : schema_(state.get_schema()),
      kind_(kind),
      is_json_(is_json),
      state_id_(read_state_id(state)),
      numbering_(state),
      column_names_(list_column_names(schema_)) {
  column_names_.insert(kind == Kind::queries ? column_names_.begin() : column_names_.end(),
                       make_generated_column_name(state, "ticket"));
  if (kind == Kind::labels) column_names_.push_back(make_generated_column_name(state, "probability"));
}

std::string AnnotationWriter::format_header() const {
  if (is_json_) return "";
  CsvWriter csv;
  for (const std::string& name : column_names_) csv.write_text(name);
  return std::string(csv.end_row());
}

std::string AnnotationWriter::format_record(const Record& stored_record) const {
  const Record record = numbering_.renumber_record(stored_record);
  std::vector<AnnotationCell> cells = make_record_cells(schema_, record);
  if (kind_ == Kind::queries) {
    cells.emplace(cells.begin(), format_ticket(state_id_, record));
  } else {
    const double ticket_number =
        record.ticket ? static_cast<double>(std::to_underlying(*record.ticket)) : missing_number;
    cells.push_back(record.ticket && record.item_number == 0 ? AnnotationCell(format_ticket(state_id_, record))
                                                             : AnnotationCell(ticket_number));
    cells.emplace_back(record.query_probability);
  }
  if (is_json_) {
    JsonWriter json;
    json.begin_object();
    for (const auto& [name, cell] : std::views::zip(column_names_, cells)) {
      json.add_key(name);
      std::visit([&](const auto& value) { json.add_value(value); }, cell);
    }
    return json.end_object().end_line().get_text();
  }
  CsvWriter csv;
  for (const AnnotationCell& cell : cells) {
    if (const auto* number = std::get_if<double>(&cell)) {
      csv.write_number(*number);
    } else if (const auto* elements = std::get_if<VectorView>(&cell)) {
      csv.write_text(JsonWriter().add_value(*elements).get_text());
    } else {
      csv.write_text(std::get<std::string>(cell));
    }
  }
  return std::string(csv.end_row());
}

}  // namespace askwhen
