#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "askwhen/item.h"

namespace askwhen {

/// The conventions of a number or date column, as far as the inputs so far determine them. An empty member is unknown.
struct CellFormat {
  std::string decimal_separator;  ///< ".", ",", or "mixed" if inputs with the same delimiter disagreed.
  std::string delimiter;          ///< The delimiter of the input that determined `decimal_separator`.
  std::string date_order;         ///< "dmy", "mdy", "ymd", or "mixed" if inputs disagreed.
  std::string currency;           ///< The currency symbol.

  /// Compares every member.
  bool operator==(const CellFormat&) const = default;
};

/// The conventions of each column, by name.
using CellFormats = std::map<std::string, CellFormat>;

/// Format options that cannot always be detected from a file's content.
struct ReadOptions {
  std::optional<std::string> encoding;    ///< An iconv encoding name. The default is UTF-8.
  std::optional<char> decimal_separator;  ///< '.' or ','. Disambiguates numbers such as 1,234.
  std::optional<std::string> date_order;  ///< "dmy", "mdy" or "ymd". Disambiguates dates such as 01/02/24.
  /// The name of a workbook's sheet. The default is the first visible sheet that contains a table.
  std::optional<std::string> sheet = std::nullopt;
  /// The conventions of earlier inputs. They disambiguate a column for which the options and its own cells do not.
  CellFormats earlier_formats{};
  /// Whether `Table::infer_schema` samples an entire file even if its first rows show that every feature is numeric.
  bool samples_all_rows = false;
};

/// Assigns roles and types to columns. Each list entry is a column name or a glob.
struct ColumnRoles {
  std::vector<std::string> label;        ///< The label columns.
  std::vector<std::string> features;     ///< The feature columns. If empty, all columns without another role.
  std::vector<std::string> ignore;       ///< The columns to exclude.
  std::vector<std::string> text;         ///< The columns to read as free text, overriding type inference.
  std::vector<std::string> categorical;  ///< The columns to read as categories, overriding type inference.
  std::optional<std::string> id;         ///< The column that identifies an item.
  std::optional<std::string> context;    ///< The column that contains an item's context.
};

/// The result of `Table::infer_schema`.
struct InferredSchema {
  Schema schema;             ///< The columns, with their roles and types.
  std::string problem_kind;  ///< The kind that the caller passed, or else "classification" or "regression".
};

/// A callback that returns the variable names of a linear program.
using VariableNameProvider = std::function<std::vector<std::string>()>;

/// Streams the rows of a CSV, TSV or JSON Lines input in constant memory, or those of an xlsx workbook.
/// Invalid input throws InputError, whose message gives the file name, the line, the column and a remedy.
class Table {
 public:
  /// Opens `path`, or standard input if `path` is "-". Input that is compressed with gzip is decompressed.
  explicit Table(const std::filesystem::path& path, const ReadOptions& options = {});
  /// Creates a table that reads `text` from memory. Error messages use `display_name` as the file name.
  static Table make_from_text(std::string text, std::string display_name, const ReadOptions& options = {});
  Table(Table&&) noexcept;
  Table& operator=(Table&&) noexcept;
  ~Table();

  /// Assigns `roles` to the columns and infers their types without consuming rows. The types come from a sample of each
  /// column of a file, or from the first 1,000 rows of a pipe.
  /// If `problem_kind` is unset, it is inferred from the labels; otherwise label columns listed by name may be absent.
  /// A label glob that matches no column is matched against the result of `get_variable_names`, if that is set.
  InferredSchema infer_schema(const ColumnRoles& roles, const std::optional<std::string>& problem_kind = {},
                              const VariableNameProvider& get_variable_names = {});

  /// Specifies how `read_row` parses the label columns.
  enum class LabelMode : std::uint8_t {
    ignored,  ///< Labels are not parsed, and the label columns may be absent.
    numbers,  ///< Every label cell must contain a finite number.
    classes,  ///< Every label cell must contain a class name.
  };
  /// Looks up the columns of `schema` by name. Must be called once, before `read_row`.
  void bind_schema(const Schema& schema, LabelMode label_mode);

  /// Returns whether the input has a column called `name`. Must be called after `bind_schema`.
  bool has_column(std::string_view name) const;

  /// Reads the next row into `item` and `label`, reusing their storage. Returns false at the end of the input.
  bool read_row(Item& item, Label& label);

  /// Returns `ReadOptions::earlier_formats`, updated from the options and the cells that have been read or sampled.
  CellFormats get_cell_formats() const;

  /// Returns the location of the row that `read_row` last read, in the form "file, line 12".
  std::string get_source_location() const;
  /// Returns the fraction of the input that has been read, in [0, 1], or nullopt for a pipe.
  std::optional<double> get_progress() const;

 private:
  class Impl;
  explicit Table(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

/// Returns the number of rows that a Table would read from `path`, or nullopt for a pipe, which can be read only once.
std::optional<std::uint64_t> count_rows(const std::filesystem::path& path, const ReadOptions& options = {});

/// Formats CSV rows, quoting cells where necessary. Text that a spreadsheet would evaluate as a formula is escaped with
/// a leading apostrophe, which Table removes when it reads the cell.
class CsvWriter {
 public:
  /// Appends a text cell.
  CsvWriter& write_text(std::string_view value);
  /// Appends the shortest representation that parses back to `value`, or an empty cell if `value` is NaN.
  CsvWriter& write_number(double value);
  /// Appends an integer cell.
  CsvWriter& write_integer(std::uint64_t value);
  /// Terminates the row and returns it with its line break. The view is valid until the next call on this writer.
  std::string_view end_row();

 private:
  void start_cell();

  std::string row_;
  std::size_t cell_count_ = 0;
};

}  // namespace askwhen
