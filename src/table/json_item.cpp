#include "table/json_item.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/name_matching.h"
#include "base/text.h"
#include "table/vector_column.h"

namespace askwhen {
namespace {

/// Bounds the number of edit distances that are computed per unknown key.
constexpr std::size_t max_compared_name_count = 64;

/// Throws InputError if an unknown key in `header` is a misspelling of a missing entry of `expected_names`.
/// Missing keys and unknown keys are each valid, so such a typo would otherwise go undetected.
void reject_misspelled_keys(const Header& header, const std::vector<std::string>& expected_names,
                            const Schema& schema) {
  std::vector<bool> is_recognized(header.get_names().size());
  std::vector<std::string_view> missing_names;
  for (const std::string& name : expected_names) {
    if (const auto column_index = header.find_column(name)) {
      is_recognized[*column_index] = true;
    } else if (missing_names.size() < max_compared_name_count) {
      missing_names.push_back(name);
    }
  }
  // A label key is recognized even if labels are ignored.
  for (const std::string& label : schema.labels) {
    if (const auto column_index = header.find_column(label)) is_recognized[*column_index] = true;
  }
  for (std::size_t i = 0; i < is_recognized.size(); ++i) {
    for (const std::string_view name : missing_names) {
      if (is_recognized[i] || !is_misspelling(header.get_names()[i], name)) continue;
      throw InputError(
          std::format("the key {0} is probably a misspelling of {1}. Correct it, or also pass {1}, which may be null.",
                      quote_text(header.get_names()[i]), quote_text(name)));
    }
  }
}

}  // namespace

void add_missing_columns(Header& header, const Schema& schema, Table::LabelMode label_mode) {
  const auto is_present = [&](const TableColumn& column) { return header.find_column(column.name).has_value(); };
  const std::vector<TableColumn> features = list_table_columns(schema);
  const bool has_keys = !header.get_names().empty();
  if (has_keys && !features.empty() && std::ranges::none_of(features, is_present)) {
    throw InputError(header.format_missing_column_error("feature", features[0].name));
  }
  for (const std::string& name : schema.labels) {
    if (has_keys && label_mode != Table::LabelMode::ignored && !header.find_column(name)) {
      throw InputError(header.format_missing_column_error("label", name));
    }
  }
  std::vector<std::string> expected_names = get_required_column_names(schema, label_mode);
  if (schema.id) expected_names.push_back(*schema.id);
  if (schema.context) expected_names.push_back(*schema.context);
  reject_misspelled_keys(header, expected_names, schema);
  for (const std::string& name : expected_names) {
    if (!header.find_column(name)) header.add_column(name);
  }
  header.accepts_nested_keys = false;
}

void read_json_item(std::string_view json, const Schema& schema, Table::LabelMode label_mode, Item& item,
                    Label& label) {
  // Binding keys to columns costs more than parsing the values, and consecutive objects usually have the same keys,
  // so each thread caches the last binding for each label mode.
  struct CacheEntry {
    Schema schema;
    Header header;
    std::size_t key_count;
    SchemaBinding binding;
  };
  thread_local std::array<std::unique_ptr<CacheEntry>, 3> cache;
  thread_local JsonRowParser row_parser;
  std::unique_ptr<CacheEntry>& slot = cache.at(std::to_underlying(label_mode));
  std::unique_ptr<CacheEntry> entry = std::move(slot);
  Row row;
  if (entry && entry->schema == schema) {
    row.cells = row_parser.parse_row(json, entry->header);
    if (!row_parser.has_only_leading_keys(entry->key_count)) entry.reset();
  } else {
    entry.reset();
  }
  if (!entry) {
    Header header;
    row.cells = row_parser.parse_row(json, header);
    const std::size_t key_count = header.get_names().size();
    add_missing_columns(header, schema, label_mode);
    entry =
        std::make_unique<CacheEntry>(CacheEntry{schema, header, key_count, SchemaBinding(schema, label_mode, header)});
  }
  slot = std::move(entry);
  SchemaBinding& binding = slot->binding;
  binding.reset_formats();
  binding.infer_formats(row);
  binding.read_item(row, item);
  binding.read_label(row, label);
}

}  // namespace askwhen
