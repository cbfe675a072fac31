#include "table/workbook.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <map>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "table/csv_splitter.h"
#include "table/limits.h"

namespace askwhen {
namespace {

/// The last column of a sheet is XFD.
constexpr std::size_t max_sheet_column_count = 16'384;

struct Relationship {
  std::string type;
  std::string path;
};

/// Returns the integer at the start of `text`, or `default_value` if there is none.
std::size_t parse_xml_integer(std::string_view text, std::size_t default_value) {
  std::from_chars(text.data(), text.data() + text.size(), default_value);
  return default_value;
}

/// Decodes the escapes of the form _x000D_, by which a workbook stores control characters.
std::string decode_workbook_escapes(std::string_view text) {
  constexpr std::size_t escape_length = 7;
  std::string result;
  for (std::size_t offset = 0; (offset = text.find("_x")) != std::string_view::npos;) {
    result += text.substr(0, offset);
    text.remove_prefix(offset);
    std::uint16_t code_point = 0;
    const bool is_escape =
        text.size() >= escape_length && text[escape_length - 1] == '_' &&
        std::from_chars(&text[2], &text[escape_length - 1], code_point, 16).ptr == &text[escape_length - 1] &&
        code_point != 0 && utf8proc_codepoint_valid(code_point);
    std::array<utf8proc_uint8_t, 4> bytes{};
    result.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(is_escape ? code_point : '_', bytes.data()));
    text.remove_prefix(is_escape ? escape_length : 1);
  }
  return result.append(text);
}

/// Returns the relationships of the member at `source_path` by id. An empty `source_path` denotes the package.
std::map<std::string, Relationship> read_relationships(const XmlArchive& archive,
                                                       const std::filesystem::path& source_path) {
  std::map<std::string, Relationship> relationships;
  const std::string path = source_path.parent_path() / "_rels" / (source_path.filename().string() + ".rels");
  if (!archive.has_member(path)) return relationships;
  archive.parse_member(path, {.on_start = [&](const XmlElement& element) {
                         if (element.name != "Relationship") return;
                         const std::string_view type = element.get_attribute("Type");
                         const auto target = source_path.parent_path() / element.get_attribute("Target");
                         relationships[std::string(element.get_attribute("Id"))] = {
                             .type = std::string(type.substr(type.rfind('/') + 1)),
                             .path = target.lexically_normal().relative_path()};
                       }});
  return relationships;
}

std::vector<std::string> read_shared_strings(const XmlArchive& archive, const std::string& path) {
  std::vector<std::string> strings;
  std::string text;
  std::size_t byte_count = 0;
  bool is_inside_text = false;
  bool is_inside_phonetic_run = false;
  const auto add_byte_count = [&](std::size_t added_count) {
    if ((byte_count += added_count) <= table_limits::max_workbook_bytes) return;
    throw InputError(std::format("the text of the workbook exceeds the limit of {} MiB. Save the sheet as CSV.",
                                 table_limits::max_workbook_mebibytes));
  };
  const auto on_start = [&](const XmlElement& element) {
    if (element.name == "rPh") is_inside_phonetic_run = true;
    is_inside_text = element.name == "t" && !is_inside_phonetic_run;
  };
  const auto on_end = [&](std::string_view name) {
    is_inside_text = false;
    if (name == "rPh") is_inside_phonetic_run = false;
    if (name != "si") return;
    add_byte_count(sizeof(std::string));
    strings.push_back(decode_workbook_escapes(std::exchange(text, {})));
  };
  const auto on_text = [&](std::string_view fragment) {
    if (!is_inside_text) return;
    add_byte_count(fragment.size());
    text += fragment;
  };
  archive.parse_member(path, {.on_start = on_start, .on_end = on_end, .on_text = on_text});
  return strings;
}

std::vector<WorkbookNumberFormat> read_style_formats(const XmlArchive& archive, const std::string& path) {
  std::map<std::size_t, WorkbookNumberFormat> custom_formats;
  std::vector<WorkbookNumberFormat> formats;
  bool is_inside_cell_styles = false;
  const auto on_start = [&](const XmlElement& element) {
    const std::size_t format_id = parse_xml_integer(element.get_attribute("numFmtId"), 0);
    if (element.name == "cellXfs") is_inside_cell_styles = true;
    if (element.name == "numFmt") custom_formats[format_id] = parse_number_format(element.get_attribute("formatCode"));
    if (element.name == "xf" && is_inside_cell_styles) {
      formats.push_back(custom_formats.contains(format_id) ? custom_formats[format_id]
                                                           : get_builtin_number_format(format_id));
    }
  };
  const auto on_end = [&](std::string_view name) {
    if (name == "cellXfs") is_inside_cell_styles = false;
  };
  archive.parse_member(path, {.on_start = on_start, .on_end = on_end});
  return formats;
}

/// Returns the 1-based column number of a reference such as AB12, or 0 if `reference` is empty.
std::size_t parse_column_number(std::string_view reference) {
  std::size_t number = 0;
  for (const char c : reference) {
    if (c < 'A' || c > 'Z' || number > max_sheet_column_count) break;
    number = (26 * number) + static_cast<std::size_t>(c - 'A' + 1);
  }
  return number;
}

}  // namespace

Workbook::Workbook(std::string bytes) : archive(std::move(bytes)) {
  std::string path;
  for (const auto& [id, relationship] : read_relationships(archive, "")) {
    if (relationship.type == "officeDocument" && relationship.path.ends_with(".xml")) path = relationship.path;
  }
  std::map<std::string, Relationship> relationships = read_relationships(archive, path);
  const auto on_start = [&](const XmlElement& element) {
    if (element.name == "workbookPr" && !element.get_attribute("date1904").empty())
      has_1904_epoch = element.get_attribute("date1904") == "1" || element.get_attribute("date1904") == "true";
    if (element.name != "sheet") return;
    const Relationship& relationship = relationships[std::string(element.get_attribute("id"))];
    const std::string_view state = element.get_attribute("state");
    if (relationship.type != "worksheet") return;
    sheets.push_back({.name = std::string(element.get_attribute("name")),
                      .path = relationship.path,
                      .is_visible = state.empty() || state == "visible"});
  };
  if (!path.empty()) archive.parse_member(path, {.on_start = on_start});
  if (sheets.empty()) {
    throw InputError(
        "the file is a zip archive, or a workbook in a format other than xlsx, such as ods or xlsb. Unzip it, or save "
        "it as xlsx or CSV.");
  }
  for (const auto& [id, relationship] : relationships) {
    // Some writers declare these members and omit them if they would be empty.
    if (!archive.has_member(relationship.path)) continue;
    if (relationship.type == "sharedStrings") shared_strings = read_shared_strings(archive, relationship.path);
    if (relationship.type == "styles") formats_by_style = read_style_formats(archive, relationship.path);
  }
}

SheetReader::SheetReader(const Workbook& workbook, const Workbook::Sheet& sheet)
    : workbook_(workbook),
      parser_(workbook.archive, sheet.path,
              {.on_start = [this](const XmlElement& element) { start_element(element); },
               .on_end = [this](std::string_view name) { end_element(name); },
               .on_text =
                   [this](std::string_view text) {
                     if (is_inside_value_ && cell_text_.size() <= table_limits::max_row_bytes) cell_text_ += text;
                   }}) {}

const OwnedRow* SheetReader::peek_row(std::size_t offset) {
  while (rows_.size() <= offset) {
    if (!parser_.parse_chunk()) return nullptr;
  }
  return &rows_[offset];
}

void SheetReader::start_element(const XmlElement& element) {
  if (element.name == "row") {
    row_number_ = parse_xml_integer(element.get_attribute("r"), row_number_ + 1);
    column_number_ = 0;
  } else if (element.name == "c") {
    const std::size_t column_number = parse_column_number(element.get_attribute("r"));
    column_number_ = column_number > 0 ? column_number : column_number_ + 1;
    cell_type_ = element.get_attribute("t");
    style_index_ = parse_xml_integer(element.get_attribute("s"), 0);
    cell_text_.clear();
    has_formula_ = false;
  } else if (element.name == "f") {
    has_formula_ = true;
  } else if (element.name == "rPh") {
    is_inside_phonetic_run_ = true;
  }
  is_inside_value_ = (element.name == "v" || element.name == "t") && !is_inside_phonetic_run_;
}

void SheetReader::end_element(std::string_view name) {
  is_inside_value_ = false;
  if (name == "c") finish_cell();
  if (name == "row") finish_row();
  if (name == "rPh") is_inside_phonetic_run_ = false;
}

void SheetReader::finish_cell() {
  const auto throw_cell_error = [&](std::string_view message) {
    throw InputError(std::format("the cell in row {}, column {} {}", row_number_, column_number_, message));
  };
  if (cell_text_.empty()) {
    if (has_formula_ && cell_type_ != "str")
      throw_cell_error("has a formula but no value. Open the workbook in a spreadsheet program, and save it.");
    return;
  }
  if (column_number_ == 0 || column_number_ > max_sheet_column_count) throw_cell_error("is outside the sheet.");
  Cell::Kind kind = Cell::Kind::text;
  if (cell_type_ == "s") {
    const std::size_t string_index = parse_xml_integer(cell_text_, workbook_.shared_strings.size());
    if (string_index >= workbook_.shared_strings.size())
      throw_cell_error("refers to text that the workbook lacks. Save the workbook again.");
    cell_text_ = workbook_.shared_strings[string_index];
  } else if (cell_type_ == "b") {
    cell_text_ = cell_text_ == "0" || cell_text_ == "false" ? "false" : "true";
  } else if (cell_type_.empty() || cell_type_ == "n") {
    const auto& formats = workbook_.formats_by_style;
    kind = convert_workbook_number(cell_text_,
                                   style_index_ < formats.size() ? formats[style_index_] : WorkbookNumberFormat{},
                                   workbook_.has_1904_epoch);
  } else {
    cell_text_ = decode_workbook_escapes(cell_text_);
  }
  if ((row_byte_count_ += cell_text_.size() + sizeof(Cell)) > table_limits::max_row_bytes)
    throw_cell_error(std::format("exceeds the limit of {} MiB for a row.", table_limits::max_row_mebibytes));
  std::string_view text = trim_whitespace(cell_text_);
  // A spreadsheet that opens the output of CsvWriter keeps the apostrophe that escapes a formula.
  if (text.starts_with('\'') && needs_formula_escape(text)) text.remove_prefix(1);
  if (!text.empty())
    parsed_cells_.push_back({.column_index = column_number_ - 1, .text = std::string(text), .kind = kind});
}

void SheetReader::finish_row() {
  std::vector<Cell> cells;
  for (const ParsedCell& cell : parsed_cells_) {
    cells.resize(std::max(cells.size(), cell.column_index + 1));
    cells[cell.column_index] = {.text = cell.text, .kind = cell.kind};
  }
  if (!cells.empty()) rows_.emplace_back(Row{.cells = cells, .line_number = row_number_});
  parsed_cells_.clear();
  row_byte_count_ = 0;
}

}  // namespace askwhen
