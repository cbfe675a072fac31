#include "table/line_reader.h"

#include <algorithm>
#include <array>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "table/limits.h"

namespace askwhen {
namespace {

/// The number of bytes requested per read, large enough to amortize the cost of a system call.
constexpr std::size_t read_size = 1U << 16U;

struct BinaryFormat {
  std::string_view signature;
  std::string_view description;
};

constexpr auto unsupported_formats = std::to_array<BinaryFormat>({
    // The last byte starts a Thrift structure, and distinguishes the signature from a column called PAR1.
    {"PAR1\x15", "a Parquet file. Convert it to CSV or JSON Lines, or read it into a frame in Python."},
    {{"ARROW1\0", 7}, "an Arrow (Feather) file. Convert it to CSV or JSON Lines, or read it into a frame in Python."},
    {"\x93NUMPY", "a NumPy array file. Convert it to CSV, or load it in Python."},
    {{"SQLite format 3\0", 16},
     "an SQLite database, such as a state. Check the order of the arguments, or export it as CSV."},
    {"\xd0\xcf\x11\xe0", "an xls workbook, or has a password. Save it as xlsx without a password, or as CSV."},
    {"\x28\xb5\x2f\xfd", "compressed with Zstandard. Decompress it, or compress it with gzip."},
    {"\xfd\x37zXZ", "compressed with xz. Decompress it, or compress it with gzip."},
    {"BZh91AY&SY", "compressed with bzip2. Decompress it, or compress it with gzip."},
});

bool is_ascii_without_nul(std::string_view text) { return is_ascii(text) && !text.contains('\0'); }

}  // namespace

LineReader::LineReader(const std::filesystem::path& path, const std::optional<std::string>& encoding)
    : LineReader(open_file_stream(path, encoding), format_display_name(path)) {}

LineReader::LineReader(std::unique_ptr<ByteStream> stream, std::string display_name)
    : display_name_(std::move(display_name)), stream_(std::move(stream)), buffer_(2 * read_size) {}

std::string LineReader::format_source_location(std::uint64_t line_number) const {
  return std::format("{}, line {}", display_name_, line_number);
}

void LineReader::throw_input_error(std::uint64_t line_number, std::string_view message) const {
  throw InputError(std::format("{}: {}", format_source_location(line_number), message));
}

bool LineReader::has_signature(std::string_view signature) {
  // A pipe is read further only while its bytes match, so a short first line does not block.
  while (end_offset_ < signature.size() && signature.starts_with({buffer_.data(), end_offset_}) && refill_buffer()) {
  }
  return std::string_view(buffer_.data(), end_offset_).starts_with(signature);
}

bool LineReader::detect_workbook() {
  for (const auto& [signature, description] : unsupported_formats) {
    if (has_signature(signature)) throw InputError(std::format("{} is {}", display_name_, description));
  }
  return has_signature(zip_signature);
}

std::string LineReader::read_workbook_bytes() {
  while (refill_buffer()) {
    if (end_offset_ <= table_limits::max_workbook_bytes) continue;
    throw InputError(std::format("{} exceeds the limit of {} MiB for a workbook. Save the sheet as CSV.", display_name_,
                                 table_limits::max_workbook_mebibytes));
  }
  std::string bytes(buffer_.data(), std::exchange(end_offset_, 0));
  buffer_ = std::vector<char>();
  workbook_progress_ = 0;
  return bytes;
}

bool LineReader::read_line(Line& line) {
  if (lookahead_lines_.empty()) return read_stream_line(line);
  current_line_ = std::move(lookahead_lines_.front());
  lookahead_lines_.pop_front();
  line = {.text = current_line_.text,
          .previous_terminator = current_line_.previous_terminator,
          .number = current_line_.number};
  return true;
}

std::optional<Line> LineReader::peek_line(std::size_t offset) {
  for (Line line; lookahead_lines_.size() <= offset;) {
    if (!read_stream_line(line)) return std::nullopt;
    lookahead_lines_.push_back(
        {.text = std::string(line.text), .previous_terminator = line.previous_terminator, .number = line.number});
  }
  const OwnedLine& owned_line = lookahead_lines_[offset];
  return Line{
      .text = owned_line.text, .previous_terminator = owned_line.previous_terminator, .number = owned_line.number};
}

std::size_t LineReader::find_byte(char byte, std::size_t start_offset) const {
  return std::min(std::string_view(buffer_.data(), end_offset_).find(byte, std::max(start_offset, read_offset_)),
                  end_offset_);
}

bool LineReader::refill_buffer() {
  if (is_at_end_) return false;
  if (read_offset_ > 0) {
    std::copy(buffer_.data() + read_offset_, buffer_.data() + end_offset_, buffer_.data());
    lf_search_offset_ -= std::min(lf_search_offset_, read_offset_);
    cr_search_offset_ -= std::min(cr_search_offset_, read_offset_);
    end_offset_ -= read_offset_;
    read_offset_ = 0;
  }
  if (buffer_.size() < end_offset_ + read_size) buffer_.resize(2 * buffer_.size());
  const std::size_t byte_count = stream_->read_bytes(std::span(buffer_).subspan(end_offset_, read_size));
  ascii_suffix_length_ =
      is_ascii_without_nul({buffer_.data() + end_offset_, byte_count}) ? ascii_suffix_length_ + byte_count : 0;
  end_offset_ += byte_count;
  is_at_end_ = byte_count == 0;
  return !is_at_end_;
}

bool LineReader::read_stream_line(Line& line) {
  // The LF of a CRLF is consumed by the following call, so that reading a pipe never blocks after a CR.
  if (last_terminator_ == "\r" && (read_offset_ < end_offset_ || refill_buffer()) && buffer_[read_offset_] == '\n') {
    ++read_offset_;
    last_terminator_ = "\r\n";
  }
  std::size_t length = 0;
  while (true) {
    lf_search_offset_ = find_byte('\n', lf_search_offset_);
    cr_search_offset_ = find_byte('\r', cr_search_offset_);
    length = std::min(lf_search_offset_, cr_search_offset_) - read_offset_;
    if (length > table_limits::max_row_bytes || read_offset_ + length < end_offset_ || !refill_buffer()) break;
  }
  if (read_offset_ == end_offset_) return false;
  line = {.text = {buffer_.data() + read_offset_, length},
          .previous_terminator = last_terminator_,
          .number = ++line_count_};
  const bool is_known_ascii = end_offset_ - read_offset_ <= ascii_suffix_length_;
  read_offset_ += length;
  if (read_offset_ < end_offset_) last_terminator_ = buffer_[read_offset_++] == '\r' ? "\r" : "\n";
  validate_line(line.text, is_known_ascii);
  if (line_count_ == 1) consume_prefix(line.text, "\ufeff");
  return true;
}

void LineReader::validate_line(std::string_view text, bool is_known_ascii) const {
  if (text.size() > table_limits::max_row_bytes) {
    throw_input_error(
        line_count_, std::format("the line exceeds the limit of {} MiB. Shorten it.", table_limits::max_row_mebibytes));
  }
  if (is_known_ascii) return;
  if (text.contains('\0')) {
    throw_input_error(
        line_count_,
        "the input is binary data or UTF-16 text. Save the file as CSV in UTF-8, or pass --encoding utf-16.");
  }
  if (!is_utf8(text)) {
    throw_input_error(
        line_count_,
        "the text is invalid in its encoding, which defaults to UTF-8. Save the file as CSV in UTF-8, or specify "
        "its encoding, such as --encoding windows-1252.");
  }
}

}  // namespace askwhen
