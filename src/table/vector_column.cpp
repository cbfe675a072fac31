#include "table/vector_column.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/option_name.h"
#include "base/text.h"
#include "table/limits.h"
#include "table/number_parser.h"

namespace askwhen {
namespace {

/// A vector column may have one malformed cell per this many, so that the cell is reported instead of making the
/// column text.
constexpr std::size_t cells_per_malformed_vector = 10;

enum class VectorSyntax : std::uint8_t { invalid, valid, abbreviated };

/// Returns the text between the brackets of a list, a tuple, or the `repr` of a NumPy array or a tensor.
std::optional<std::string_view> remove_vector_brackets(std::string_view text) {
  if (text.starts_with("array([") || text.starts_with("tensor([")) {
    text.remove_prefix(text.find('['));
    text = text.substr(0, text.rfind(']') + 1);
  }
  const bool is_list = text.starts_with('[') && text.ends_with(']');
  // Without the space, (1,234) is a negative number in accounting notation.
  const bool is_tuple = text.starts_with('(') && text.ends_with(')') && text.contains(", ");
  if (!is_list && !is_tuple) return std::nullopt;
  return text.substr(1, text.size() - 2);
}

std::optional<double> parse_vector_element(std::string_view text) {
  // NumPy 2 prints a scalar inside a list as np.float32(0.5).
  if (text.starts_with("np.") && text.contains('(') && consume_suffix(text, ")"))
    text.remove_prefix(text.find('(') + 1);
  if (const double value = parse_plain_number(text, '.'); !std::isnan(value)) return value + 0.0;
  if (text == "true" || text == "True") return 1;
  if (text == "false" || text == "False") return 0;
  if (is_missing_value(text)) return NAN;
  return std::nullopt;
}

/// Parses a list whose elements are separated by commas or whitespace. Nested lists are flattened in row-major order.
VectorSyntax scan_vector(std::string_view text, Vector& elements) {
  elements.clear();
  const std::optional<std::string_view> content = remove_vector_brackets(text);
  if (!content) return VectorSyntax::invalid;
  const auto is_separator = [](char c) { return c == ',' || c == '[' || c == ']' || is_space(c); };
  VectorSyntax syntax = VectorSyntax::valid;
  for (auto end = content->begin();;) {
    const auto start = std::find_if_not(end, content->end(), is_separator);
    if (start == content->end()) return syntax;
    end = std::find_if(start, content->end(), is_separator);
    if (const std::string_view token(start, end); token == "..." && !elements.empty()) {
      syntax = VectorSyntax::abbreviated;
    } else if (const std::optional<double> element = parse_vector_element(token)) {
      elements.push_back(*element);
    } else {
      return VectorSyntax::invalid;
    }
  }
}

bool is_dominant_count(std::size_t match_count, std::size_t total_count) {
  return total_count - match_count <=
         std::min(match_count, std::max<std::size_t>(1, total_count / cells_per_malformed_vector));
}

}  // namespace

std::vector<TableColumn> list_table_columns(const Schema& schema) {
  std::vector<TableColumn> columns;
  for (const Column& feature : schema.features) {
    std::string_view name = feature.name;
    if (feature.type == ColumnType::vector_element) {
      name = name.substr(0, name.rfind('['));
      if (!columns.empty() && columns.back().type == feature.type && columns.back().name == name) {
        ++columns.back().element_count;
        continue;
      }
    }
    columns.push_back({.name = name, .type = feature.type});
  }
  return columns;
}

std::optional<std::size_t> infer_vector_size(std::span<const Cell> cells) {
  std::map<std::size_t, std::size_t> cell_count_by_size;
  std::size_t value_count = 0;
  std::size_t vector_count = 0;
  bool has_fractions = false;
  Vector elements;
  for (const Cell& cell : cells) {
    if (cell.text == "[]" || is_missing_value(cell.text)) continue;
    ++value_count;
    if (scan_vector(cell.text, elements) == VectorSyntax::invalid || elements.empty()) continue;
    ++vector_count;
    ++cell_count_by_size[elements.size()];
    has_fractions = has_fractions || std::ranges::any_of(elements, [](double x) { return x > std::floor(x); });
  }
  if (vector_count == 0 || !is_dominant_count(vector_count, value_count)) return std::nullopt;
  const auto [size, cell_count] =
      *std::ranges::max_element(cell_count_by_size, {}, [](const auto& entry) { return entry.second; });
  // Integer lists of varying length are sets of codes, in which an element's index has no meaning.
  if (!has_fractions && !is_dominant_count(cell_count, vector_count)) return std::nullopt;
  return size;
}

void append_vector_features(std::string_view name, std::size_t element_count, std::vector<Column>& features) {
  if (features.size() + element_count > table_limits::max_column_count) {
    throw InputError(std::format("with the {} elements of {}, the column count exceeds the limit of {}.", element_count,
                                 quote_text(name), table_limits::max_column_count));
  }
  for (std::size_t i = 0; i < element_count; ++i)
    features.push_back({.name = std::format("{}[{}]", name, i), .type = ColumnType::vector_element});
}

void parse_vector(std::string_view text, std::size_t element_count, Vector& elements) {
  if (text == "[]" || is_missing_value(text)) {
    elements.assign(element_count, NAN);
    return;
  }
  const VectorSyntax syntax = scan_vector(text, elements);
  if (syntax == VectorSyntax::abbreviated) {
    throw InputError("the vector is abbreviated with '...'. Write all its elements; in NumPy, call tolist() first.");
  }
  if (syntax == VectorSyntax::invalid) {
    // JsonRowParser replaces a one-element array with its element.
    const std::optional<double> element = parse_vector_element(text);
    if (!element) throw InputError(std::format("{} is not a list of numbers. Correct the cell.", quote_text(text)));
    elements.assign(1, *element);
  }
  if (elements.size() != element_count) {
    throw InputError(
        std::format("the vector has length {}, but the column's vectors have length {}. Correct the cell, or name the "
                    "column in {} or {}.",
                    elements.size(), element_count, format_option("text"), format_option("ignore")));
  }
  if (std::ranges::any_of(elements, [](double element) { return std::isinf(element); }))
    throw InputError("the vector has an infinite element. Replace it with a finite number.");
}

}  // namespace askwhen
