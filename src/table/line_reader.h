#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "table/byte_stream.h"

namespace askwhen {

struct Line {
  std::string_view text;
  std::string_view previous_terminator;  ///< The terminator of the previous line.
  std::uint64_t number = 0;              ///< The 1-based line number.
};

/// Reads lines that end in LF, CRLF or CR, and validates them as UTF-8.
class LineReader {
 public:
  LineReader(const std::filesystem::path& path, const std::optional<std::string>& encoding);
  LineReader(std::unique_ptr<ByteStream> stream, std::string display_name);

  /// Returns false at the end of the input. `line.text` is valid until the next call of `read_line` or `peek_line`.
  bool read_line(Line& line);
  /// Returns the line `offset` lines after the next one without consuming it, or nullopt if the input ends earlier.
  std::optional<Line> peek_line(std::size_t offset);

  /// Returns whether the input is a zip archive. Throws InputError if it has another binary format that is recognized.
  /// Must be called before any line is read.
  bool detect_workbook();
  /// Returns the whole input, after `detect_workbook` has returned true.
  std::string read_workbook_bytes();

  const std::string& get_display_name() const { return display_name_; }
  void set_display_name(std::string display_name) { display_name_ = std::move(display_name); }
  std::optional<double> get_progress() const {
    return workbook_progress_ ? workbook_progress_ : stream_->get_progress();
  }
  /// Overrides the stream's progress, which is already complete while the rows of a workbook are read.
  void set_progress(double fraction) { workbook_progress_ = fraction; }
  bool is_pipe() const { return !get_progress(); }
  /// Returns text of the form "file, line 12".
  std::string format_source_location(std::uint64_t line_number) const;
  /// Throws InputError with `message`, prefixed by the source location of `line_number`.
  [[noreturn]] void throw_input_error(std::uint64_t line_number, std::string_view message) const;

 private:
  struct OwnedLine {
    std::string text;
    std::string_view previous_terminator;
    std::uint64_t number = 0;
  };

  bool read_stream_line(Line& line);
  bool refill_buffer();
  bool has_signature(std::string_view signature);
  std::size_t find_byte(char byte, std::size_t start_offset) const;
  void validate_line(std::string_view text, bool is_known_ascii) const;

  std::string display_name_;
  std::unique_ptr<ByteStream> stream_;
  std::optional<double> workbook_progress_;
  std::vector<char> buffer_;
  std::size_t read_offset_ = 0;  ///< The unread bytes of `buffer_` are [read_offset_, end_offset_).
  std::size_t end_offset_ = 0;
  std::size_t lf_search_offset_ = 0;     ///< There is no LF between `read_offset_` and this offset.
  std::size_t cr_search_offset_ = 0;     ///< There is no CR between `read_offset_` and this offset.
  std::size_t ascii_suffix_length_ = 0;  ///< This many bytes before `end_offset_` are known to be non-NUL ASCII.
  bool is_at_end_ = false;
  std::string_view last_terminator_;
  std::uint64_t line_count_ = 0;
  std::deque<OwnedLine> lookahead_lines_;
  OwnedLine current_line_;  ///< Owns the text of the last line that `read_line` removed from `lookahead_lines_`.
};

}  // namespace askwhen
