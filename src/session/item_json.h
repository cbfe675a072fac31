#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "askwhen/item.h"
#include "base/json_writer.h"

// Converts items and labels to and from JSON. Text that is invalid, or exceeds 16 MiB or 64 nesting levels, throws
// InputError.
namespace askwhen {

class Learner;

/// Returns the values of `object` by key, as views of their JSON text, so numbers keep their original digits.
std::map<std::string, std::string_view, std::less<>> split_json_object(std::string_view object);
/// Returns the elements of `array` as views of their JSON text.
std::vector<std::string_view> split_json_array(std::string_view array);

/// Parses a flat object like a line of JSON Lines. A missing key or null is an empty cell, and unknown keys are
/// ignored.
Item parse_item_json(std::string_view json, const Schema& schema);

/// Parses a class, a number, an array in label column order, or an object keyed by column, and validates the label
/// against `learner`.
Label parse_label_json(std::string_view json, const Learner& learner);

/// Parses a positive integer.
Ticket parse_ticket_json(std::string_view json);

/// Writes an object with the id, context and features of `item`. Dates are ISO 8601 strings, and a missing number is
/// null.
void write_item(JsonWriter& json, const Schema& schema, const Item& item);

}  // namespace askwhen
