#include "table/json_row_parser.h"

#include <nlohmann/json.hpp>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "table/limits.h"

namespace askwhen {
namespace {

/// Replaces each NaN token outside strings with null. Python's json module emits NaN, which is invalid JSON.
std::string replace_nan_with_null(std::string_view json) {
  std::string result;
  bool is_inside_string = false;
  while (!json.empty()) {
    if (!is_inside_string && consume_prefix(json, "NaN")) {
      result += "null";
      continue;
    }
    if (json[0] == '"') is_inside_string = !is_inside_string;
    const std::string_view token = json.substr(0, json[0] == '\\' ? 2 : 1);
    result += token;
    json.remove_prefix(token.size());
  }
  return result;
}

}  // namespace

class JsonRowParser::SaxHandler final : public nlohmann::json::json_sax_t {
 public:
  /// With `is_validating`, the handler accepts any JSON value and stores nothing.
  SaxHandler(std::vector<Value>& values, Header& header, bool is_validating)
      : values_(values), header_(header), depth_(is_validating ? 1 : 0), array_depth_(depth_) {}

  void parse_json(std::string_view json) {
    if (json.size() > table_limits::max_row_bytes) {
      throw InputError(std::format("the JSON exceeds the limit of {} MiB.", table_limits::max_row_mebibytes));
    }
    // nlohmann::json treats a NUL byte as the end of the input.
    if (json.contains('\0')) throw InputError("the JSON is invalid: it contains a NUL byte.");
    const std::string normalized_json = !json.contains("NaN") ? "" : replace_nan_with_null(json);
    nlohmann::json::sax_parse(normalized_json.empty() ? json : std::string_view(normalized_json), this);
  }

  bool null() override { return store_value(array_depth_ > 0 ? "null" : "", Cell::Kind::text); }
  bool boolean(bool value) override { return store_value(value ? "true" : "false", Cell::Kind::text); }
  bool number_integer(std::int64_t value) override {
    return store_value(std::to_string(value), Cell::Kind::json_number);
  }
  bool number_unsigned(std::uint64_t value) override {
    return store_value(std::to_string(value), Cell::Kind::json_number);
  }
  bool number_float(double /*value*/, const std::string& text) override {
    return store_value(text, Cell::Kind::json_number);
  }
  bool string(std::string& text) override { return store_value(trim_whitespace(text), Cell::Kind::text, true); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_object(std::size_t /*size*/) override {
    if (array_depth_ > 0) {
      has_object_element_ = true;
      ++array_depth_;
    } else if (depth_ > 0) {
      store_value("{}", Cell::Kind::json_nested);
      if (column_index_) header_.mark_object(*column_index_);
      // The members of an unnamed object are skipped, like the elements of an array that has no column.
      if (key_name_.empty() || key_name_.size() > max_object_name_length) {
        column_index_.reset();
        array_depth_ = 1;
      } else {
        key_prefixes_.push_back(key_name_ + '.');
      }
    }
    return increment_depth();
  }

  bool end_object() override {
    if (array_depth_ > 0) {
      --array_depth_;
    } else if (!key_prefixes_.empty()) {
      key_prefixes_.pop_back();
    }
    return depth_-- > 0;
  }

  bool start_array(std::size_t /*size*/) override {
    if (array_depth_ == 0) {
      store_value("", Cell::Kind::json_array);
      element_count_ = 0;
      has_object_element_ = false;
    }
    ++array_depth_;
    return increment_depth();
  }

  bool end_array() override {
    if (--array_depth_ == 0 && column_index_) finish_array(values_[*column_index_]);
    return depth_-- > 0;
  }

  bool key(std::string& text) override {
    if (array_depth_ > 0) return true;
    const std::string_view own_name = trim_whitespace(text);
    key_name_.clear();
    if (own_name.empty()) {
      column_index_.reset();
      return true;
    }
    if (!key_prefixes_.empty()) key_name_ = key_prefixes_.back();
    const std::string_view name = key_name_ += own_name;
    const std::vector<std::string>& names = header_.get_names();
    // Keys usually have the same order on every line, so the next column is tested before the hash lookup.
    const std::size_t predicted_index = column_index_ ? *column_index_ + 1 : 0;
    column_index_ =
        predicted_index < names.size() && names[predicted_index] == name ? predicted_index : header_.find_column(name);
    if (column_index_ && values_[*column_index_].is_present) {
      if (names[*column_index_] == name) throw InputError(std::format("the key {} is repeated.", quote_text(name)));
      column_index_.reset();
    }
    if (!column_index_ && (key_prefixes_.empty() || header_.accepts_nested_keys))
      column_index_ = header_.add_column(name);
    values_.resize(names.size());
    return true;
  }

  bool parse_error(std::size_t position, const std::string& token, const nlohmann::json::exception& /*e*/) override {
    throw InputError(std::format("the JSON is invalid at character {}, near {}.", position, quote_text(token)));
  }

 private:
  /// Bounds the memory of the column names, each of which repeats the name of its object.
  static constexpr std::size_t max_object_name_length = 1024;

  bool increment_depth() {
    if (++depth_ <= table_limits::max_json_depth) return true;
    throw InputError(std::format("the JSON nesting depth exceeds the limit of {}.", table_limits::max_json_depth));
  }

  bool store_value(std::string_view text, Cell::Kind kind, bool is_string = false) {
    if (depth_ == 0) throw InputError(R"(expected a JSON object, such as {"age": 61}.)");
    if (!column_index_) return true;
    Value& value = values_[*column_index_];
    if (array_depth_ > 0) {
      if (element_count_++ == 0)
        first_element_ = {.text = std::string(is_string || text != "null" ? text : ""), .kind = kind};
      value.text += element_count_ == 1 ? "[" : ", ";
      value.text += is_string ? std::string_view(JsonWriter().add_value(text).get_text()) : text;
      return true;
    }
    value.text = text;
    value.kind = kind;
    value.is_present = true;
    return true;
  }

  void finish_array(Value& value) const {
    if (has_object_element_) {
      value.text = "[{}]";
      value.kind = Cell::Kind::json_nested;
    } else if (element_count_ > 1) {
      value.text += ']';
    } else {
      value.text = element_count_ == 1 ? first_element_.text : "";
      value.kind = element_count_ == 1 ? first_element_.kind : Cell::Kind::text;
    }
  }

  std::vector<Value>& values_;
  Header& header_;
  std::size_t depth_;
  std::size_t array_depth_;  ///< The number of open containers from the outermost array inwards.
  std::optional<std::size_t> column_index_;
  std::string key_name_;                   ///< The last key, with its prefix.
  std::vector<std::string> key_prefixes_;  ///< The name of each open nested object, followed by a period.
  std::size_t element_count_ = 0;
  Value first_element_;
  bool has_object_element_ = false;
};

void JsonRowParser::validate_json(std::string_view json) {
  std::vector<Value> values;
  Header header;
  SaxHandler(values, header, true).parse_json(json);
}

bool JsonRowParser::has_only_leading_keys(std::size_t key_count) const {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (values_[i].is_present != (i < key_count)) return false;
  }
  return true;
}

std::span<const Cell> JsonRowParser::parse_row(std::string_view json, Header& header) {
  values_.resize(header.get_names().size());
  for (Value& value : values_) value.is_present = false;
  SaxHandler(values_, header, false).parse_json(json);
  cells_.clear();
  for (const Value& value : values_) {
    cells_.push_back(value.is_present ? Cell{.text = value.text, .kind = value.kind} : Cell{});
  }
  return cells_;
}

}  // namespace askwhen
