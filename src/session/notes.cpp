#include "session/notes.h"

#include <array>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string_view>

#include "base/format.h"
#include "base/json_writer.h"

namespace askwhen {
namespace {

// The note names and their space-separated fields are part of the state's file format.
constexpr std::string_view pool_scale_note = "pool_scale";
constexpr std::string_view import_loss_note = "last_taught";
// A JSON object with an array for each column: the decimal separator, delimiter, date order and currency.
constexpr std::string_view cell_formats_note = "cell_formats";

}  // namespace

ReadOptions add_stored_formats(const State& state, ReadOptions options) {
  const auto formats = nlohmann::json::parse(state.get_note(cell_formats_note).value_or("{}"));
  for (const auto& entry : formats.items()) {
    const auto fields = entry.value().get<std::array<std::string, 4>>();
    options.earlier_formats[entry.key()] = {fields[0], fields[1], fields[2], fields[3]};
  }
  return options;
}

void write_cell_formats(State& state, const CellFormats& formats) {
  if (formats.empty() || formats == add_stored_formats(state, {}).earlier_formats) return;
  JsonWriter json;
  json.begin_object();
  for (const auto& [name, format] : formats) {
    json.add_key(name).begin_array().add_value(format.decimal_separator).add_value(format.delimiter);
    json.add_value(format.date_order).add_value(format.currency).end_array();
  }
  state.set_note(cell_formats_note, json.end_object().get_text());
}

std::optional<PoolLearningCurve> read_pool_learning_curve(const State& state) {
  PoolLearningCurve curve;
  if (!(std::istringstream(state.get_note(pool_scale_note).value_or("")) >> curve.scale)) return std::nullopt;
  return curve;
}

void write_pool_learning_curve(State& state, const PoolLearningCurve& curve) {
  state.set_note(pool_scale_note, format_number(curve.scale));
}

std::optional<ImportLoss> read_import_loss(const State& state) {
  ImportLoss import_loss;
  std::istringstream(state.get_note(import_loss_note).value_or("")) >> import_loss.row_count >> import_loss.mean_loss;
  return import_loss.row_count > 0 ? std::optional(import_loss) : std::nullopt;
}

void write_import_loss(State& state, const ImportLoss& import_loss) {
  state.set_note(import_loss_note, std::format("{} {}", import_loss.row_count, format_number(import_loss.mean_loss)));
}

}  // namespace askwhen
