#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "askwhen/matrix.h"

namespace askwhen {

class Archive;

/// The data type of a feature column, which determines how its values are parsed and encoded.
enum class ColumnType : std::uint8_t {
  number,    ///< A real number.
  date,      ///< A date, stored as the number of days since 1970-01-01.
  category,  ///< A string that is compared as one value.
  text,      ///< Free text.
  /// One number of a column whose cells are lists. The column `name` supplies the features `name[0]`, `name[1]`, ...
  vector_element,
};

/// The name and type of a feature column.
struct Column {
  std::string name;                      ///< The name in the table's header.
  ColumnType type = ColumnType::number;  ///< The type of the column's values.

  /// Returns true if the column is stored in Item::numbers, and false if it is stored in Item::string_features.
  bool is_numeric() const { return type != ColumnType::category && type != ColumnType::text; }
  /// Saves or loads the name and the type.
  void archive(Archive& archive);
  /// Compares the name and the type.
  bool operator==(const Column&) const = default;
};

/// The columns of a learner's items and labels. The schema is fixed when the learner is constructed.
struct Schema {
  std::vector<Column> features;        ///< The columns that the model predicts from.
  std::vector<std::string> labels;     ///< The names of the label columns.
  std::optional<std::string> id;       ///< The name of the column that identifies an item, if any.
  std::optional<std::string> context;  ///< The name of the column that groups the items, if any.

  /// Returns a schema for numeric arrays: `feature_count` number columns x_0, x_1, ... and `label_column_count` label
  /// columns y_0, y_1, ...
  static Schema numeric(std::size_t feature_count, std::size_t label_column_count);

  /// Returns the number of features that are stored in Item::numbers.
  std::size_t count_numeric_columns() const;
  /// Saves or loads every member.
  void archive(Archive& archive);
  /// Compares every member.
  bool operator==(const Schema&) const = default;
};

/// One row of features.
struct Item {
  /// The values of the number and date columns, in schema order. NaN is a missing value, and a date is the number of
  /// days since 1970-01-01.
  Vector numbers;
  /// The values of the category and text columns, in schema order and in UTF-8.
  std::vector<std::string> string_features;
  std::string id;       ///< The value of the Schema::id column, or empty.
  std::string context;  ///< The value of the Schema::context column, or empty.

  /// Saves or loads every member.
  void archive(Archive& archive);
};

/// The ground truth for an item: one number per label column, or a class name.
using Label = std::variant<Vector, std::string>;

/// Identifies a query, so that its label can be supplied later. Tickets are numbered from 1.
enum class Ticket : std::uint64_t {};

}  // namespace askwhen
