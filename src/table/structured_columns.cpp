#include "table/structured_columns.h"

#include <algorithm>
#include <cmath>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "base/value_spelling.h"
#include "table/number_parser.h"
#include "table/vector_column.h"

namespace askwhen {
namespace {

/// Admits rounded probabilities, and the sampling error of means over 1,000 cells.
constexpr double unit_sum_tolerance = 0.08;

/// Returns whether the values of the columns lie in [0, 1] and have means that sum to 1.
bool is_probability_distribution(const std::vector<std::size_t>& column_indices, const ColumnCellProvider& get_cells) {
  double sum_of_means = 0;
  for (const std::size_t column_index : column_indices) {
    double sum = 0;
    double value_count = 0;
    for (const Cell& cell : get_cells(column_index)) {
      if (cell.text.empty()) continue;
      const double value = cell.text == "true" ? 1 : cell.text == "false" ? 0 : parse_plain_number(cell.text, '.');
      if (std::isnan(value) || value < 0 || value > 1) return false;
      sum += value;
      ++value_count;
    }
    sum_of_means += sum / std::max(1.0, value_count);
  }
  return std::abs(sum_of_means - 1) <= unit_sum_tolerance;
}

/// Matches a JSON array of several values, and its spelling in CSV by Python or a JSON encoder.
bool is_list_cell(const Cell& cell) {
  if (unwrap_singleton_list(cell.text) != cell.text) return false;
  return cell.kind == Cell::Kind::json_array || (cell.text.starts_with("['") && cell.text.ends_with("']")) ||
         (cell.text.starts_with("[\"") && cell.text.ends_with("\"]"));
}

}  // namespace

std::vector<std::size_t> list_object_members(const Header& header, std::size_t column_index) {
  std::vector<std::size_t> member_indices;
  if (!header.is_object(column_index)) return member_indices;
  const std::vector<std::string>& names = header.get_names();
  const std::string prefix = names[column_index] + '.';
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].starts_with(prefix) && !header.is_object(i)) member_indices.push_back(i);
  }
  return member_indices;
}

void remove_structural_columns(const Header& header, const ColumnCellProvider& get_cells,
                               const std::vector<std::string>& labels, bool remove_label_complements,
                               std::vector<std::size_t>& feature_indices) {
  std::erase_if(feature_indices, [&](std::size_t column_index) {
    return header.is_object(column_index) && std::ranges::all_of(get_cells(column_index), [](const Cell& cell) {
             return cell.kind == Cell::Kind::json_nested || cell.text.empty();
           });
  });
  if (!remove_label_complements) return;
  for (const std::string& label : labels) {
    const std::optional<std::size_t> object_index = header.find_column(label.substr(0, label.rfind('.')));
    if (!object_index) continue;
    const std::vector<std::size_t> member_indices = list_object_members(header, *object_index);
    if (!is_probability_distribution(member_indices, get_cells)) continue;
    std::erase_if(feature_indices,
                  [&](std::size_t index) { return std::ranges::binary_search(member_indices, index); });
  }
}

bool append_list_features(const std::string& name, std::span<const Cell> cells, std::vector<Column>& features) {
  if (const std::optional<std::size_t> element_count = infer_vector_size(cells)) {
    append_vector_features(name, *element_count, features);
    return true;
  }
  if (std::ranges::none_of(cells, is_list_cell)) return false;
  features.push_back({.name = name, .type = ColumnType::text});
  return true;
}

void reject_vector_labels(const Header& header, const ColumnCellProvider& get_cells,
                          const std::vector<std::string>& labels) {
  for (const std::string& label : labels) {
    const std::optional<std::size_t> column_index = header.find_column(label);
    if (!column_index || !infer_vector_size(get_cells(*column_index))) continue;
    throw InputError(std::format(
        "the label column {} contains lists of numbers. Give each number its own column, or its own key in an object.",
        quote_text(label)));
  }
}

}  // namespace askwhen
