#include "table/byte_stream.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen {
namespace {

/// The buffer is large enough to amortize the cost of a system call.
constexpr std::size_t stream_buffer_size = 1U << 16U;

class FileStream final : public ByteStream {
 public:
  explicit FileStream(const std::filesystem::path& path) : display_name_(format_display_name(path)) {
    std::error_code ignored_error;
    if (path != "-" && std::filesystem::is_directory(path, ignored_error)) {
      throw InputError(std::format("{} is a directory. Specify a file.", display_name_));
    }
    descriptor_ = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) throw_read_error();
    struct stat file_status{};
    if (path != "-" && fstat(descriptor_, &file_status) == 0 && S_ISREG(file_status.st_mode))
      file_size_ = file_status.st_size;
  }
  ~FileStream() override { close(descriptor_); }

  /// Returns whether the file starts with `signature`. The next `read_bytes` call still returns the peeked bytes.
  bool has_signature(std::string_view signature) {
    for (char byte = 0; peeked_bytes_.size() < signature.size() && signature.starts_with(peeked_bytes_) &&
                        read_descriptor({&byte, 1}) > 0;) {
      peeked_bytes_ += byte;
    }
    return peeked_bytes_.starts_with(signature);
  }

  std::size_t read_bytes(std::span<char> buffer) override {
    if (peeked_bytes_.empty()) return read_descriptor(buffer);
    const std::size_t byte_count = peeked_bytes_.copy(buffer.data(), buffer.size());
    peeked_bytes_.clear();
    return byte_count;
  }

  std::optional<double> get_progress() const override {
    if (!file_size_) return std::nullopt;
    return read_byte_count_ >= *file_size_ ? 1
                                           : static_cast<double>(read_byte_count_) / static_cast<double>(*file_size_);
  }

 private:
  std::size_t read_descriptor(std::span<char> buffer) {
    ssize_t byte_count = 0;
    while ((byte_count = ::read(descriptor_, buffer.data(), buffer.size())) < 0) {
      if (errno != EINTR) throw_read_error();
    }
    read_byte_count_ += byte_count;
    return static_cast<std::size_t>(byte_count);
  }

  [[noreturn]] void throw_read_error() const {
    const std::string cause = std::generic_category().message(errno);
    throw InputError(std::format("Cannot read {}: {}. Check the path and its permissions.", display_name_, cause));
  }

  std::string display_name_;
  int descriptor_ = 0;
  std::string peeked_bytes_;
  std::optional<std::int64_t> file_size_;
  std::int64_t read_byte_count_ = 0;
};

class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(std::string text) : text_(std::move(text)) {}

  std::size_t read_bytes(std::span<char> buffer) override {
    const std::size_t byte_count = text_.copy(buffer.data(), buffer.size(), offset_);
    offset_ += byte_count;
    return byte_count;
  }

  std::optional<double> get_progress() const override {
    return offset_ == text_.size() ? 1 : static_cast<double>(offset_) / static_cast<double>(text_.size());
  }

 private:
  std::string text_;
  std::size_t offset_ = 0;
};

/// Decompresses with `inflate`, because `gzread` blocks until its buffer is full.
class GzipStream final : public ByteStream {
 public:
  GzipStream(std::unique_ptr<ByteStream> source, std::string display_name)
      : source_(std::move(source)), display_name_(std::move(display_name)) {
    constexpr int gzip_format_flag = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_format_flag) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&stream_); }

  std::size_t read_bytes(std::span<char> buffer) override {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = static_cast<uInt>(buffer.size());
    while (true) {
      if (is_member_complete_ && stream_.avail_in > 0) inflateReset(&stream_);
      const int status = inflate(&stream_, Z_SYNC_FLUSH);
      is_member_complete_ = status == Z_STREAM_END;
      if (!is_member_complete_ && status != Z_OK && status != Z_BUF_ERROR) throw_read_error("corrupt");
      if (stream_.avail_out < buffer.size()) return buffer.size() - stream_.avail_out;
      if (stream_.avail_in > 0) continue;
      stream_.next_in = reinterpret_cast<Bytef*>(compressed_buffer_.data());
      stream_.avail_in = static_cast<uInt>(source_->read_bytes(compressed_buffer_));
      if (stream_.avail_in > 0) continue;
      if (!is_member_complete_) throw_read_error("truncated");
      return 0;
    }
  }

  std::optional<double> get_progress() const override { return source_->get_progress(); }

 private:
  [[noreturn]] void throw_read_error(std::string_view description) const {
    throw InputError(
        std::format("{}: the gzip data is {}. Copy or compress the file again.", display_name_, description));
  }

  std::unique_ptr<ByteStream> source_;
  std::string display_name_;
  std::vector<char> compressed_buffer_ = std::vector<char>(stream_buffer_size);
  z_stream stream_{};
  bool is_member_complete_ = false;
};

/// Converts the bytes of `source` from `encoding` to UTF-8.
class TranscodingStream final : public ByteStream {
 public:
  TranscodingStream(std::unique_ptr<ByteStream> source, const std::string& encoding)
      : source_(std::move(source)), converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw InputError(std::format(
          "--encoding: '{}' is not a supported encoding. Try windows-1252, latin1, utf-16 or shift_jis.", encoding));
    }
  }
  ~TranscodingStream() override { iconv_close(converter_); }

  std::size_t read_bytes(std::span<char> buffer) override {
    char* output = buffer.data();
    std::size_t output_capacity = buffer.size();
    while (true) {
      char* input = input_buffer_.data();
      const bool is_invalid =
          iconv(converter_, &input, &pending_byte_count_, &output, &output_capacity) == SIZE_MAX && errno == EILSEQ;
      if (input != input_buffer_.data()) std::copy_n(input, pending_byte_count_, input_buffer_.data());
      if (output_capacity < buffer.size()) return buffer.size() - output_capacity;
      const std::size_t byte_count =
          is_invalid ? 0 : source_->read_bytes(std::span(input_buffer_).subspan(pending_byte_count_));
      if (byte_count == 0 && pending_byte_count_ == 0) return 0;
      if (byte_count == 0) {
        // The byte 0xFF is invalid UTF-8, so LineReader reports the encoding error with its line number.
        buffer[0] = '\xff';
        buffer[1] = '\n';
        return 2;
      }
      pending_byte_count_ += byte_count;
    }
  }

  std::optional<double> get_progress() const override { return source_->get_progress(); }

 private:
  std::unique_ptr<ByteStream> source_;
  iconv_t converter_;
  std::vector<char> input_buffer_ = std::vector<char>(stream_buffer_size);
  std::size_t pending_byte_count_ = 0;
};

}  // namespace

std::string format_display_name(const std::filesystem::path& path) {
  return path == "-" ? "standard input" : path.string();
}

std::unique_ptr<ByteStream> open_file_stream(const std::filesystem::path& path,
                                             const std::optional<std::string>& encoding) {
  auto file_stream = std::make_unique<FileStream>(path);
  if (file_stream->has_signature(zip_signature)) return file_stream;
  const bool is_compressed = file_stream->has_signature("\x1f\x8b");
  std::unique_ptr<ByteStream> stream = std::move(file_stream);
  if (is_compressed) stream = std::make_unique<GzipStream>(std::move(stream), format_display_name(path));
  if (encoding) stream = std::make_unique<TranscodingStream>(std::move(stream), *encoding);
  return stream;
}

std::unique_ptr<ByteStream> open_memory_stream(std::string text, const std::optional<std::string>& encoding) {
  std::unique_ptr<ByteStream> stream = std::make_unique<MemoryStream>(std::move(text));
  if (encoding) stream = std::make_unique<TranscodingStream>(std::move(stream), *encoding);
  return stream;
}

}  // namespace askwhen
