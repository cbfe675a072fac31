#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "table/row.h"
#include "table/workbook_number.h"
#include "table/xml_archive.h"

namespace askwhen {

/// The parts of an xlsx workbook that its sheets share. Errors are thrown as InputError, without the file name.
struct Workbook {
  struct Sheet {
    std::string name;
    std::string path;  ///< The sheet's member of `archive`.
    bool is_visible = true;
  };

  explicit Workbook(std::string bytes);

  XmlArchive archive;
  std::vector<Sheet> sheets;  ///< The worksheets in tab order, without chart sheets.
  std::vector<std::string> shared_strings;
  std::vector<WorkbookNumberFormat> formats_by_style;
  bool has_1904_epoch = false;
};

/// Streams the non-empty rows of one sheet. A row's `line_number` is the row number that a spreadsheet displays.
class SheetReader {
 public:
  /// `workbook` must outlive the reader.
  SheetReader(const Workbook& workbook, const Workbook::Sheet& sheet);
  SheetReader(const SheetReader&) = delete;
  SheetReader& operator=(const SheetReader&) = delete;
  ~SheetReader() = default;

  /// Returns the row `offset` rows after the next one, or null if the sheet ends earlier. It is valid until popped.
  const OwnedRow* peek_row(std::size_t offset);
  /// Discards the next row, which must have been peeked.
  void pop_row() { rows_.pop_front(); }
  double get_progress() const { return parser_.get_progress(); }

 private:
  struct ParsedCell {
    std::size_t column_index = 0;
    std::string text;
    Cell::Kind kind = Cell::Kind::text;
  };

  void start_element(const XmlElement& element);
  void end_element(std::string_view name);
  void finish_cell();
  void finish_row();

  const Workbook& workbook_;
  XmlMemberParser parser_;
  std::deque<OwnedRow> rows_;
  std::uint64_t row_number_ = 0;
  std::vector<ParsedCell> parsed_cells_;
  std::size_t row_byte_count_ = 0;

  // The state of the cell that is being parsed.
  std::size_t column_number_ = 0;
  std::string cell_type_;
  std::size_t style_index_ = 0;
  std::string cell_text_;
  bool has_formula_ = false;
  bool is_inside_value_ = false;
  bool is_inside_phonetic_run_ = false;
};

}  // namespace askwhen
