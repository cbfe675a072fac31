#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "askwhen/item.h"
#include "table/row.h"

// The rules of schema inference for columns that contain lists or JSON objects.
namespace askwhen {

/// Returns a sample of the cells of the column with the given index.
using ColumnCellProvider = std::function<std::vector<Cell>(std::size_t)>;

/// Returns the indices of the columns that hold the values nested in the object at `column_index`, at any depth.
/// The result is empty if that column is not an object.
std::vector<std::size_t> list_object_members(const Header& header, std::size_t column_index);

/// Removes from `feature_indices` the columns that contain only objects, whose members are separate columns.
/// With `remove_label_complements`, also removes the other members of a label's object if the members are probabilities
/// or one-hot classes, because those determine the label.
void remove_structural_columns(const Header& header, const ColumnCellProvider& get_cells,
                               const std::vector<std::string>& labels, bool remove_label_complements,
                               std::vector<std::size_t>& feature_indices);

/// If `cells` contain lists, appends the features of the column `name` to `features` and returns true. Lists of numbers
/// with one length are a vector, and other lists are text.
bool append_list_features(const std::string& name, std::span<const Cell> cells, std::vector<Column>& features);

/// Throws InputError if one of `labels` is a vector column, each of whose values would otherwise be a class.
void reject_vector_labels(const Header& header, const ColumnCellProvider& get_cells,
                          const std::vector<std::string>& labels);

}  // namespace askwhen
