#pragma once

#include <string_view>

#include "askwhen/compare.h"
#include "base/json_writer.h"

namespace askwhen {

/// Writes the member `key` with an object that has the members "mean", "low" and "high".
void write_estimate_member(JsonWriter& json, std::string_view key, const Estimate& interval);

/// Writes an object with the members "mean", "low" and "high".
void write_estimate(JsonWriter& json, const Estimate& interval);

/// Writes an object with the members "labels", "loss" and "trials".
void write_score(JsonWriter& json, const Score& score);

/// Writes the object that `format_comparison_json` returns.
void write_comparison(JsonWriter& json, const Comparison& comparison);

/// Writes the member `key` with an array, by calling `write_element(json, element)` for each of `elements`.
template <class Range, class ElementWriter>
void write_array_member(JsonWriter& json, std::string_view key, const Range& elements, ElementWriter write_element) {
  json.add_key(key).begin_array();
  for (const auto& element : elements) write_element(json, element);
  json.end_array();
}

}  // namespace askwhen
