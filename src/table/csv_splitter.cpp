#include "table/csv_splitter.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.h"
#include "table/limits.h"

namespace askwhen {
namespace {

/// The number of bytes that one 64-bit delimiter mask covers.
constexpr std::size_t mask_block_size = 64;

/// Returns true for ASCII characters above the apostrophe, which excludes whitespace and both quote characters.
bool is_literal_character(char c) { return static_cast<signed char>(c) > '\''; }

/// Returns a mask whose bit i is set if `text[i] == delimiter`, for at most 64 bytes. This SWAR scan is faster than one
/// search per cell when cells are short.
std::uint64_t compute_delimiter_mask(std::string_view text, char delimiter) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t low_bit_mask = 0x0101010101010101;
  constexpr std::uint64_t low_seven_bits_mask = 0x7f * low_bit_mask;
  std::uint64_t mask = 0;
  std::size_t i = 0;
  for (std::uint64_t chunk = 0; i + sizeof chunk <= text.size(); i += sizeof chunk) {
    std::memcpy(&chunk, text.data() + i, sizeof chunk);
    chunk ^= low_bit_mask * static_cast<unsigned char>(delimiter);
    // `zero_flags` has the high bit of each zero byte set. The multiplication packs those eight bits into the top byte.
    const std::uint64_t zero_flags =
        ~(((chunk & low_seven_bits_mask) + low_seven_bits_mask) | chunk | low_seven_bits_mask);
    mask |= ((zero_flags * 0x0002040810204081) >> 56U) << i;
  }
  for (; i < text.size(); ++i) mask |= static_cast<std::uint64_t>(text[i] == delimiter) << i;
  return mask;
}

/// Trims `raw_text`, and removes the apostrophe that escapes a formula.
std::string_view unescape_cell(std::string_view raw_text, bool is_quoted) {
  const std::string_view text = trim_whitespace(raw_text);
  const std::string_view escaped_text = is_quoted && raw_text.starts_with('\'') ? raw_text : text;
  return escaped_text.starts_with('\'') && needs_formula_escape(escaped_text) ? escaped_text.substr(1) : text;
}

}  // namespace

bool needs_formula_escape(std::string_view text) {
  const std::size_t first_index = text.find_first_not_of("' ");
  return first_index != std::string_view::npos && std::string_view("=+-@\t\r\n").contains(text[first_index]);
}

CsvSplitter::Status CsvSplitter::start_row(const Line& line) {
  if (!line.text.contains('"')) return split_unquoted_line(line.text);
  cell_buffer_.clear();
  cell_ends_.clear();
  return split_quoted_line(line, false);
}

CsvSplitter::Status CsvSplitter::continue_row(const Line& line) {
  if (cell_buffer_.size() + line.text.size() > table_limits::max_row_bytes) return Status::byte_limit_exceeded;
  cell_buffer_ += line.previous_terminator;
  return split_quoted_line(line, true);
}

CsvSplitter::Status CsvSplitter::split_unquoted_line(std::string_view text) {
  const std::size_t max_cell_count = std::min(text.size() + 1, table_limits::max_column_count);
  if (cells_.size() < max_cell_count) cells_.resize(max_cell_count);
  Cell* const cells = cells_.data();
  std::size_t cell_count = 0;
  std::size_t start_offset = 0;
  const auto append_cell = [&](std::size_t end_offset) {
    const std::string_view raw_text(text.data() + start_offset, end_offset - start_offset);
    const bool is_verbatim =
        raw_text.empty() || (is_literal_character(raw_text.front()) && is_literal_character(raw_text.back()));
    cells[cell_count++].text = is_verbatim ? raw_text : unescape_cell(raw_text, false);
    start_offset = end_offset + 1;
  };
  for (std::size_t block_offset = 0; block_offset < text.size(); block_offset += mask_block_size) {
    for (std::uint64_t mask = compute_delimiter_mask(text.substr(block_offset, mask_block_size), delimiter_); mask != 0;
         mask &= mask - 1) {
      append_cell(block_offset + static_cast<std::size_t>(std::countr_zero(mask)));
      if (cell_count == max_cell_count) return Status::column_limit_exceeded;
    }
  }
  append_cell(text.size());
  cell_count_ = cell_count;
  return Status::complete;
}

std::string_view CsvSplitter::skip_padding(std::string_view text) const {
  while (!text.empty() && is_space(text[0]) && text[0] != delimiter_) text.remove_prefix(1);
  return text;
}

/// Appends the text before the closing quote to `cell_buffer_`. Returns false if the line has no closing quote.
bool CsvSplitter::consume_quoted_text(std::string_view& remaining_text) {
  while (true) {
    const std::size_t quote_offset = remaining_text.find('"');
    cell_buffer_ += remaining_text.substr(0, quote_offset);
    if (quote_offset == std::string_view::npos) return false;
    remaining_text.remove_prefix(quote_offset + 1);
    if (!consume_prefix(remaining_text, "\"")) return true;
    cell_buffer_ += '"';
  }
}

CsvSplitter::Status CsvSplitter::split_quoted_line(const Line& line, bool is_continuation) {
  for (std::string_view remaining_text = line.text;; is_continuation = false) {
    if (cell_ends_.size() == table_limits::max_column_count) return Status::column_limit_exceeded;
    const std::string_view cell_source = remaining_text;
    const std::size_t cell_offset = cell_buffer_.size();
    bool is_quoted = is_continuation;
    if (!is_continuation) {
      remaining_text = skip_padding(remaining_text);
      is_quoted = consume_prefix(remaining_text, "\"");
      if (is_quoted) quote_line_number_ = line.number;
    }
    if (is_quoted) {
      if (!consume_quoted_text(remaining_text)) return Status::unterminated_quote;
      remaining_text = skip_padding(remaining_text);
      is_quoted = remaining_text.empty() || remaining_text[0] == delimiter_;
      if (!is_quoted && is_continuation) return Status::invalid_quote;
    }
    if (!is_quoted) {
      // The quotes in a cell such as `"Stop" she said` are literal characters, so the cell is copied verbatim.
      remaining_text.remove_prefix(std::min(remaining_text.find(delimiter_), remaining_text.size()));
      cell_buffer_.resize(cell_offset);
      cell_buffer_ += cell_source.substr(0, cell_source.size() - remaining_text.size());
    }
    cell_ends_.push_back({.offset = cell_buffer_.size(), .is_quoted = is_quoted});
    if (remaining_text.empty()) return finish_row();
    remaining_text.remove_prefix(1);
  }
}

CsvSplitter::Status CsvSplitter::finish_row() {
  cell_count_ = 0;
  cells_.resize(std::max(cells_.size(), cell_ends_.size()));
  std::size_t start_offset = 0;
  for (const CellEnd& cell_end : cell_ends_) {
    cells_[cell_count_++].text = unescape_cell(
        std::string_view(cell_buffer_).substr(start_offset, cell_end.offset - start_offset), cell_end.is_quoted);
    start_offset = cell_end.offset;
  }
  return Status::complete;
}

std::size_t CsvSplitter::get_trimmed_cell_count() const {
  std::size_t cell_count = cell_count_;
  while (cell_count > 0 && cells_[cell_count - 1].text.empty()) --cell_count;
  return cell_count;
}

bool CsvSplitter::is_unquoted_row(std::string_view line) const {
  return !line.contains('"') &&
         std::ranges::any_of(line, [this](char c) { return is_literal_character(c) && c != delimiter_; });
}

}  // namespace askwhen
