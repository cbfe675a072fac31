#pragma once

#include <bitset>
#include <optional>
#include <string>

#include "askwhen/table.h"
#include "table/date_parser.h"
#include "table/row.h"

namespace askwhen {

/// Parses the cells of one date column, which has one field order. Errors are thrown as InputError, and the caller adds
/// the source location.
class DateColumnParser {
 public:
  DateColumnParser(const std::optional<std::string>& date_order, const CellFormat& earlier_format);

  /// Excludes the orders under which a lookahead `cell` is invalid, which disambiguates the preceding cells.
  void infer_format(Cell cell);
  /// Returns the days since the Unix epoch, or NaN for a missing value.
  double parse_cell(Cell cell);
  /// Merges the inferred order into `format`.
  void update_format(CellFormat& format) const;

 private:
  /// A set of orders, indexed by DateOrder.
  using OrderSet = std::bitset<3>;

  /// Returns the orders that remain plausible for `text`, after the earlier inputs and the common conventions.
  OrderSet list_plausible_orders(std::string_view text) const;
  bool is_year_first_plausible() const;

  OrderSet possible_orders_ = OrderSet().set();
  OrderSet earlier_orders_;
  bool is_order_explicit_ = false;
  bool has_dashes_ = false;  ///< Whether a date has the form 24-01-31.
  /// The values of the first and the last field of the dates with three fields of two digits.
  std::bitset<100> first_field_values_;
  std::bitset<100> last_field_values_;
};

}  // namespace askwhen
