#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "askwhen/error.h"
#include "askwhen/table.h"
#include "askwhen/task.h"
#include "base/name_matching.h"
#include "config/options.h"
#include "direct_item_reader.h"
#include "features/value_key.h"
#include "session/item_json.h"
#include "table/vector_column.h"

namespace askwhen::python {
namespace {

void fill_numbers(ItemChunk& self, const InputMatrix& rows, const std::vector<std::string>& ids) {
  self.items.resize(rows.shape(0));
  for (std::size_t i = 0; i < rows.shape(0); ++i) {
    Item& item = self.items[i];
    item.numbers.assign(rows.data() + i * rows.shape(1), rows.data() + (i + 1) * rows.shape(1));
    item.id = ids.empty() ? "" : ids.at(i);
  }
}

/// `format_row_json` converts a row that DirectItemReader cannot read. `first_row_index` is the index of `rows[0]` in
/// the caller's table, for error messages.
void fill_rows(ItemChunk& self, const Schema& schema, const nb::list& rows, bool has_trailing_id,
               const nb::callable& format_row_json, std::size_t first_row_index) {
  const DirectItemReader reader(schema);
  self.items.resize(rows.size());
  for (std::size_t i = 0; i < self.items.size(); ++i) {
    if (reader.try_read_item(rows[i], self.items[i], has_trailing_id)) continue;
    const auto json = nb::cast<std::string>(format_row_json(rows[i]));
    try {
      self.items[i] = parse_item_json(json, schema);
    } catch (const InputError& error) {
      throw InputError("row " + std::to_string(first_row_index + i) + ": " + error.what());
    }
  }
}

std::vector<std::pair<std::string, std::string>> list_features(const Schema& schema) {
  constexpr std::array type_names{"number", "date", "category", "text", "vector"};
  std::vector<std::pair<std::string, std::string>> features;
  for (const TableColumn& column : list_table_columns(schema)) {
    features.emplace_back(column.name, type_names.at(static_cast<std::size_t>(column.type)));
  }
  return features;
}

}  // namespace

void bind_items(nb::module_& module) {
  nb::class_<Schema>(module, "Schema")
      .def_prop_ro("features", &list_features)
      .def_ro("labels", &Schema::labels)
      .def_ro("id", &Schema::id)
      .def_ro("context", &Schema::context);

  nb::class_<ItemChunk>(module, "ItemChunk")
      .def(nb::init<>())
      .def("__len__", [](const ItemChunk& self) { return self.items.size(); })
      .def("fill_numbers", &fill_numbers)
      .def("fill_rows", &fill_rows);

  module.def("infer_schema", [](std::string_view json, std::string json_lines) {
    Task task = parse_task_json(json);
    Table table = Table::make_from_text(std::move(json_lines), "the items");
    Schema schema = infer_schema(table, task);
    return std::pair(format_task_json(task), std::move(schema));
  });
  module.def("is_misspelling", &is_misspelling);
  module.def("make_value_key", [](std::string_view text) { return std::string(make_value_key(text)); });
  module.def("read_task", [](const std::filesystem::path& file) { return format_task_json(read_task(file)); });
  module.def("list_option_keys", [] {
    Task task;
    nb::dict key_by_keyword;
    // The options without a flag are parameters of a class in askwhen.problems.
    for (const BoundOption& option : bind_options(task)) {
      if (!option.help.empty()) key_by_keyword[nb::cast(option.get_keyword())] = option.key;
    }
    return key_by_keyword;
  });
  module.def("validate_task", [](std::string_view json) {
    const Task task = parse_task_json(json);
    apply_defaults(task.settings);
    return format_task_json(task);
  });
}

}  // namespace askwhen::python
