#pragma once

#include <optional>
#include <string_view>

#include "askwhen/table.h"
#include "table/row.h"

namespace askwhen {

/// The properties of an input that all of its number columns share.
struct InputConventions {
  char delimiter = 0;              ///< 0 for an input without delimiters.
  bool has_decimal_point = false;  ///< Whether a cell of any column requires a decimal point.
  bool has_decimal_comma = false;  ///< Whether a cell of any column requires a decimal comma.
};

/// Parses the cells of one number column, which has one decimal separator and one unit. Errors are thrown as
/// InputError, and the caller adds the source location.
class NumberColumnParser {
 public:
  NumberColumnParser(std::optional<char> decimal_separator, const CellFormat& earlier_format, char delimiter);

  /// Infers the format from a lookahead `cell`, which disambiguates the preceding cells.
  void infer_format(Cell cell, InputConventions& input);
  /// Returns a finite number, or NaN for a missing value.
  double parse_cell(Cell cell, InputConventions& input);

  /// Returns the separator for `parse_plain_numbers`. The byte 0xFF never occurs in UTF-8, so fractions fail to parse
  /// while the separator is unknown.
  char get_plain_separator() const { return separator_ == 0 ? '\xff' : separator_; }
  /// Returns whether even the plain numbers of the column require `parse_cell`.
  bool has_percentages() const { return unit_ == "%"; }
  /// Merges the inferred conventions into `format`.
  void update_format(CellFormat& format, char delimiter) const;

 private:
  /// Returns the separator for an ambiguous cell that contains `mark`, or 0 if the evidence is insufficient.
  char choose_separator(char mark, const InputConventions& input) const;
  void validate_unit(Cell cell, double value) const;

  char separator_ = 0;
  bool is_separator_explicit_ = false;
  bool is_separator_assumed_ = false;
  char earlier_separator_ = 0;  ///< The separator of earlier inputs with the same delimiter.
  bool had_decimal_comma_ = false;
  bool had_same_delimiter_ = false;
  std::string_view unit_;
  std::string_view earlier_currency_;
};

}  // namespace askwhen
