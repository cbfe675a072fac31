#pragma once

#include <string_view>

#include "table/json_row_parser.h"
#include "table/schema_binding.h"

namespace askwhen {

/// Adds the columns of `schema` that are missing from `header`, a header of JSON keys, so that it can be bound.
/// Throws InputError if a non-empty `header` has none of the features, lacks a required label or has a misspelled key.
void add_missing_columns(Header& header, const Schema& schema, Table::LabelMode label_mode);

/// Parses a JSON object into `item`, and into `label` unless `label_mode` is `ignored`, by the rules for JSON
/// Lines. A missing key or null is an empty cell, and unknown keys are ignored. Throws InputError for invalid input.
void read_json_item(std::string_view json, const Schema& schema, Table::LabelMode label_mode, Item& item, Label& label);

}  // namespace askwhen
