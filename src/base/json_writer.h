#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace askwhen {

/// Writes compact JSON, and inserts the commas:
///
///     JsonWriter json;
///     json.begin_object().add_member("items", 3).add_key("classes").add_value(names).end_object();
///
/// A value is a boolean, a number, a string, a range of values, or an optional value. An empty optional and a number
/// that is not finite are written as null. Bytes that are not UTF-8 become U+FFFD.
class JsonWriter {
 public:
  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }

  /// Starts an object member; the next value completes it.
  JsonWriter& add_key(std::string_view key);

  template <class Value>
  JsonWriter& add_member(std::string_view key, const Value& value) {
    return add_key(key).add_value(value);
  }

  template <class Value>
  JsonWriter& add_value(const Value& value) {
    if constexpr (std::same_as<Value, std::nullopt_t>) {
      return add_raw("null");
    } else if constexpr (std::same_as<Value, bool>) {
      return add_raw(value ? "true" : "false");
    } else if constexpr (std::signed_integral<Value>) {
      return add_signed(value);
    } else if constexpr (std::unsigned_integral<Value>) {
      return add_unsigned(value);
    } else if constexpr (std::floating_point<Value>) {
      return add_double(value);
    } else if constexpr (std::convertible_to<Value, std::string_view>) {
      return add_string(value);
    } else if constexpr (requires { value.has_value(); }) {
      return value ? add_value(*value) : add_value(std::nullopt);
    } else {
      begin_array();
      for (const auto& element : value) add_value(element);
      return end_array();
    }
  }

  /// Adds a value that is already JSON text.
  JsonWriter& add_raw(std::string_view json);

  /// Ends a top-level value with a line break, for JSON Lines.
  JsonWriter& end_line();

  const std::string& get_text() const { return text_; }
  /// Clears the text and retains its capacity.
  void clear();

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  void begin_value();
  JsonWriter& add_signed(std::int64_t number);
  JsonWriter& add_unsigned(std::uint64_t number);
  JsonWriter& add_double(double number);
  JsonWriter& add_string(std::string_view text);

  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace askwhen
