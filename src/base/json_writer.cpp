#include "base/json_writer.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/format.h"

namespace askwhen {

void JsonWriter::begin_value() {
  if (std::exchange(needs_comma_, true)) text_ += ',';
}

JsonWriter& JsonWriter::open(char bracket) {
  begin_value();
  text_ += bracket;
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::add_key(std::string_view key) {
  add_string(key);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::add_raw(std::string_view json) {
  begin_value();
  text_ += json;
  return *this;
}

JsonWriter& JsonWriter::add_signed(std::int64_t number) { return add_raw(std::to_string(number)); }

JsonWriter& JsonWriter::add_unsigned(std::uint64_t number) { return add_raw(std::to_string(number)); }

JsonWriter& JsonWriter::add_double(double number) {
  if (!std::isfinite(number)) return add_value(std::nullopt);
  begin_value();
  // Adding zero turns −0 into 0.
  append_number(text_, number + 0.0);
  return *this;
}

JsonWriter& JsonWriter::add_string(std::string_view text) {
  begin_value();
  const auto needs_no_escape = [](unsigned char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, needs_no_escape)) {
    ((text_ += '"') += text) += '"';
  } else {
    text_ += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  return *this;
}

JsonWriter& JsonWriter::end_line() {
  text_ += '\n';
  needs_comma_ = false;
  return *this;
}

void JsonWriter::clear() {
  text_.clear();
  needs_comma_ = false;
}

}  // namespace askwhen
