#include <algorithm>
#include <sstream>

#include "base/format.h"
#include "base/text.h"
#include "report/report.h"

namespace askwhen {
namespace {

/// The conventional width of a terminal.
constexpr std::size_t max_line_width = 80;

/// Counts the bytes of `text` that are not UTF-8 continuation bytes.
std::size_t count_code_points(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](unsigned char byte) { return byte >> 6 != 2; }));
}

std::string wrap_text(const std::string& text) {
  std::istringstream word_stream(replace_control_characters(text));
  std::string wrapped_text;
  std::size_t line_length = 0;
  for (std::string word; word_stream >> word;) {
    if (line_length > 0) {
      const bool is_within_line = line_length + 1 + count_code_points(word) <= max_line_width;
      wrapped_text += is_within_line ? ' ' : '\n';
      line_length = is_within_line ? line_length + 1 : 0;
    }
    wrapped_text += word;
    line_length += count_code_points(word);
  }
  return wrapped_text + '\n';
}

std::string render_text_block(const Report::Heading& heading) { return '\n' + wrap_text(heading.text); }
std::string render_text_block(const Report::Paragraph& paragraph) { return '\n' + wrap_text(paragraph.text); }
std::string render_text_block(const Report::Chart& /*chart*/) { return {}; }
std::string render_text_block(const Report::BarChart& /*bar_chart*/) { return {}; }

std::string render_text_block(const Report::KeyValueList& list) {
  std::string text = "\n";
  for (const auto& [name, value] : list.entries)
    text += std::format("  {}: {}\n", replace_control_characters(name), replace_control_characters(value));
  return text;
}

std::string render_text_block(const Report::Table& table) {
  std::vector<std::vector<std::string>> rows{table.header};
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  std::vector<std::size_t> column_widths(table.header.size());
  for (const auto& row : rows) {
    for (std::size_t j = 0; j < column_widths.size(); ++j)
      column_widths[j] = std::max(column_widths[j], count_code_points(row.at(j)));
  }
  std::string text = "\n";
  for (const auto& row : rows) {
    for (std::size_t j = 0; j < column_widths.size(); ++j) {
      text += j == 0 ? std::format("  {:<{}}", replace_control_characters(row[j]), column_widths[j])
                     : std::format("   {:>{}}", replace_control_characters(row[j]), column_widths[j]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string render_text(const Report& report) {
  std::string text = wrap_text(report.headline);
  for (const Report::Block& block : report.blocks) {
    text += std::visit([](const auto& content) { return render_text_block(content); }, block);
  }
  return text;
}

}  // namespace askwhen
