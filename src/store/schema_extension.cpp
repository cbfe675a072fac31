#include <chrono>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/state.h"
#include "base/format.h"
#include "base/text.h"
#include "store/reconfiguration.h"
#include "store/state_impl.h"

namespace askwhen {
namespace {

std::string format_numeric_cell(double value, ColumnType type) {
  namespace chrono = std::chrono;
  if (std::isnan(value)) return "";
  if (type != ColumnType::date) return format_number(value);
  const chrono::year_month_day date(chrono::sys_days(chrono::days(static_cast<int>(std::floor(value)))));
  return std::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

/// Converts `item` from `old_schema` to `schema`, in which the new features are missing values.
Item extend_item(const Item& item, const Schema& old_schema, const Schema& schema) {
  struct OldCell {
    ColumnType type;
    double number;
    std::string text;
  };
  constexpr double absent_number = std::numeric_limits<double>::quiet_NaN();
  std::unordered_map<std::string_view, OldCell> old_cells;
  auto next_number = item.numbers.begin();
  auto next_string = item.string_features.begin();
  for (const Column& column : old_schema.features) {
    const double number = column.is_numeric() ? *next_number++ : absent_number;
    old_cells[column.name] = {column.type, number,
                              column.is_numeric() ? format_numeric_cell(number, column.type) : *next_string++};
  }
  Item result{.numbers = {}, .string_features = {}, .id = item.id, .context = item.context};
  for (const Column& column : schema.features) {
    auto node = old_cells.extract(column.name);
    auto [old_type, number, text] = node ? std::move(node.mapped()) : OldCell{column.type, absent_number, ""};
    if (column.is_numeric() && column.type != old_type && !text.empty())
      throw InputError(std::format("the column {} has stored values of another type", quote_text(column.name)));
    if (column.is_numeric()) {
      result.numbers.push_back(number);
    } else {
      result.string_features.push_back(std::move(text));
    }
  }
  for (const auto& [name, cell] : old_cells) {
    if (!cell.text.empty())
      throw InputError(std::format("the column {} has stored values, so it must remain", quote_text(name)));
  }
  return result;
}

}  // namespace

void State::extend_schema(const Schema& schema) {
  Impl& impl = *impl_;
  impl.require_writable();
  const Schema old_schema = impl.schema;
  if (schema.labels != old_schema.labels || schema.id != old_schema.id || schema.context != old_schema.context)
    throw InputError("the new schema must keep the label, id and context columns of the state");
  if (LearnerRecovery(impl.get_learner()).get_facts().counters.picked_count > 0)
    throw InputError("the columns cannot change after rows were picked");
  commit();
  const auto convert_item = [&](const Item& item) { return extend_item(item, old_schema, schema); };
  // Every conversion that can fail precedes the first change.
  for_each_record([&](const Record& record) { convert_item(record.item); });
  impl.get_learner() =
      rebuild_learner_with_schema(impl.get_learner(), impl.problem, impl.task.settings, schema, convert_item,
                                  read_training_history(impl.journal, impl.reservoir, Journal::latest_event));
  impl.schema = schema;
  impl.begin_write().convert_items(convert_item);
  impl.reservoir.convert_items(convert_item);
  save_checkpoint();
}

}  // namespace askwhen
