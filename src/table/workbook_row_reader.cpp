#include "table/workbook_row_reader.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "table/csv_layout.h"
#include "table/total_row_detector.h"
#include "table/workbook.h"

namespace askwhen {
namespace {

/// Equals the lookahead of `detect_csv_layout`.
constexpr std::size_t max_sheet_lookahead_row_count = 100;

/// Returns the number of title rows above the header, by applying the rules for CSV to the first rows.
std::size_t count_title_rows(SheetReader& sheet) {
  std::vector<Row> rows;
  std::size_t column_count = 0;
  while (rows.size() < max_sheet_lookahead_row_count && sheet.peek_row(rows.size()) != nullptr) {
    rows.push_back(sheet.peek_row(rows.size())->get_view());
    column_count = std::max(column_count, rows.back().cells.size());
  }
  std::string text = "sep=|\n";
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < column_count; ++i) {
      std::string cell_text = replace_control_characters(row[i].text);
      std::ranges::replace_if(cell_text, [](char c) { return c == '|' || c == '"'; }, '_');
      text += cell_text + (i + 1 < column_count ? '|' : '\n');
    }
  }
  LineReader line_reader(open_memory_stream(std::move(text), {}), "the sheet");
  return detect_csv_layout(line_reader, {}).preamble_line_count;
}

/// A sheet whose reader is positioned at its header row.
struct OpenSheet {
  OpenSheet(const Workbook& workbook, const Workbook::Sheet& sheet)
      : name(sheet.name), reader(std::make_unique<SheetReader>(workbook, sheet)) {
    for (std::size_t i = count_title_rows(*reader); i > 0; --i) reader->pop_row();
    if (reader->peek_row(0) == nullptr) return;
    for (const Cell& cell : reader->peek_row(0)->get_view().cells) {
      if (!cell.text.empty()) column_names.push_back(to_ascii_lowercase(cell.text));
    }
  }

  /// Distinguishes data from an empty sheet and from lines of instructions.
  bool has_table() const { return column_names.size() > 1 && reader->peek_row(1) != nullptr; }

  std::string name;
  std::unique_ptr<SheetReader> reader;
  std::vector<std::string> column_names;
};

OpenSheet open_named_sheet(const Workbook& workbook, const std::string& name) {
  std::string listed_names;
  for (const Workbook::Sheet& sheet : workbook.sheets) {
    if (to_ascii_lowercase(sheet.name) == to_ascii_lowercase(name)) return {workbook, sheet};
    listed_names += (listed_names.empty() ? "" : ", ") + quote_text(sheet.name);
  }
  throw InputError(std::format("there is no sheet {}. The sheets are {}.", quote_text(name), listed_names));
}

OpenSheet open_default_sheet(const Workbook& workbook) {
  std::optional<OpenSheet> selected_sheet;
  for (const Workbook::Sheet& sheet : workbook.sheets) {
    if (!sheet.is_visible) continue;
    std::optional<OpenSheet> readable_sheet;
    try {
      readable_sheet.emplace(workbook, sheet);
    } catch (const InputError&) {
      // An error in a later sheet, such as a summary whose formulas have no values, does not affect the table.
      if (selected_sheet && selected_sheet->has_table()) continue;
      throw;
    }
    OpenSheet& candidate = *readable_sheet;
    if (!selected_sheet || selected_sheet->column_names.empty() ||
        (!selected_sheet->has_table() && candidate.has_table())) {
      selected_sheet = std::move(candidate);
      continue;
    }
    // A sheet with mostly the same columns is a copy or a continuation, and reading only one could lose labels.
    const auto shared_name_count = std::ranges::count_if(selected_sheet->column_names, [&](const std::string& name) {
      return std::ranges::contains(candidate.column_names, name);
    });
    if (candidate.has_table() && std::cmp_greater(2 * shared_name_count, selected_sheet->column_names.size())) {
      throw InputError(std::format("the sheets {} and {} have similar columns. Select one with --sheet.",
                                   quote_text(selected_sheet->name), quote_text(candidate.name)));
    }
  }
  return selected_sheet ? std::move(*selected_sheet) : OpenSheet(workbook, workbook.sheets[0]);
}

class WorkbookRowReader final : public RowReader {
 public:
  WorkbookRowReader(LineReader& line_reader, std::string bytes, const std::optional<std::string>& sheet_name)
      : line_reader_(line_reader),
        workbook_(std::move(bytes)),
        sheet_(sheet_name ? open_named_sheet(workbook_, *sheet_name) : open_default_sheet(workbook_)) {
    delimiter = ',';
    if (workbook_.sheets.size() > 1)
      line_reader.set_display_name(
          std::format("{} (--sheet {})", line_reader.get_display_name(), quote_text(sheet_.name)));
    if (sheet_.column_names.empty()) throw InputError("the sheet is empty. Expected a header row followed by rows.");
    const Row header_row = sheet_.reader->peek_row(0)->get_view();
    header_line_number = header_row.line_number;
    for (const Cell& cell : header_row.cells) header.add_column(cell.text);
  }

  bool read_row(Row& row) override {
    while (const OwnedRow* next_row = advance_row()) {
      row = next_row->get_view();
      // Cells to the right of the header are notes. Unlike in CSV, they cannot result from a shifted cell.
      row.cells = row.cells.first(std::min(row.cells.size(), header.get_names().size()));
      if (std::ranges::any_of(row.cells, [](const Cell& cell) { return !cell.text.empty(); }) && !is_total_row(row))
        return true;
    }
    return false;
  }

  bool skip_row() override {
    Row row;
    return read_row(row);
  }

 private:
  bool is_total_row(const Row& row) {
    const TotalRowDetector::RowKind kind = total_detector_.classify_row(row);
    return kind == TotalRowDetector::RowKind::total ||
           (kind == TotalRowDetector::RowKind::total_if_last && sheet_.reader->peek_row(1) == nullptr);
  }

  /// Discards the current row, which is initially the header, and returns the next one or null.
  const OwnedRow* advance_row() {
    try {
      if (sheet_.reader->peek_row(0) != nullptr) sheet_.reader->pop_row();
      line_reader_.set_progress(sheet_.reader->get_progress());
      return sheet_.reader->peek_row(0);
    } catch (const InputError& error) {
      throw InputError(std::format("{}: {}", line_reader_.get_display_name(), error.what()));
    }
  }

  LineReader& line_reader_;
  Workbook workbook_;
  OpenSheet sheet_;
  TotalRowDetector total_detector_;
};

}  // namespace

std::unique_ptr<RowReader> open_workbook_row_reader(LineReader& line_reader,
                                                    const std::optional<std::string>& sheet_name) {
  std::string bytes = line_reader.read_workbook_bytes();
  try {
    return std::make_unique<WorkbookRowReader>(line_reader, std::move(bytes), sheet_name);
  } catch (const InputError& error) {
    throw InputError(std::format("{}: {}", line_reader.get_display_name(), error.what()));
  }
}

}  // namespace askwhen
