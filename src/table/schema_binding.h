#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "askwhen/table.h"
#include "table/date_column_parser.h"
#include "table/number_column_parser.h"
#include "table/row.h"

namespace askwhen {

/// Returns the label names of `schema`, unless `label_mode` is `ignored`, followed by its feature names.
std::vector<std::string> get_required_column_names(const Schema& schema, Table::LabelMode label_mode);

/// Converts rows of text cells to the items and labels of one schema.
class SchemaBinding {
 public:
  /// Throws InputError, without a source location, if `header` lacks a column of `schema` other than the id column.
  SchemaBinding(const Schema& schema, Table::LabelMode label_mode, const Header& header,
                const ReadOptions& options = {}, std::optional<char> delimiter = {});

  /// Discards the formats inferred from earlier rows.
  void reset_formats();
  /// Merges the formats of the numeric columns into `formats`.
  void update_formats(CellFormats& formats) const;
  /// Infers the decimal separator and the date order from a lookahead row.
  void infer_formats(const Row& row);

  /// Parses `row` into `item`, reusing its storage. Throws InputError with the prefix "column 'name': ".
  void read_item(const Row& row, Item& item);
  /// Parses `row` into `label`, reusing its storage. Throws InputError with the prefix "column 'name': ".
  void read_label(const Row& row, Label& label);

 private:
  /// A schema column and its index in the header.
  struct BoundColumn {
    std::size_t index = 0;
    Column column;
  };

  using ColumnParser = std::variant<NumberColumnParser, DateColumnParser>;

  /// A group of number and date columns. Each member has one entry per column.
  struct NumericColumns {
    std::vector<BoundColumn> columns;
    std::vector<ColumnParser> initial_parsers;
    std::vector<ColumnParser> parsers;
    /// The arguments of `parse_plain_numbers`.
    std::vector<std::size_t> fast_path_indices;
    std::string fast_path_separators;

    void add_column(BoundColumn bound_column, const ReadOptions& options, char delimiter);
    /// Derives the fast path's arguments for column `i` from its parser.
    void update_fast_path(std::size_t i);
  };

  struct VectorColumn {
    BoundColumn bound_column;
    std::size_t offset = 0;  ///< The index of the first element in Item::numbers.
    std::size_t element_count = 0;
  };

  /// Inserts the elements of the vector columns among `numbers`, the values of the other numeric columns.
  void insert_vectors(const Row& row, Vector& numbers);
  void read_numbers(const Row& row, NumericColumns& numeric_columns, Vector& values);
  static std::string_view read_string(const Row& row, const BoundColumn& bound_column);

  InputConventions input_;
  bool has_inferred_formats_ = false;
  Table::LabelMode label_mode_;
  NumericColumns numeric_features_;
  std::vector<BoundColumn> string_features_;
  std::vector<VectorColumn> vector_features_;
  Vector vector_elements_;  ///< A buffer that `insert_vectors` reuses.
  NumericColumns labels_;
  std::optional<BoundColumn> id_column_;
  std::optional<BoundColumn> context_column_;
};

}  // namespace askwhen
