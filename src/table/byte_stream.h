#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace askwhen {

/// The first bytes of a zip archive, and therefore of an xlsx workbook.
constexpr std::string_view zip_signature = "PK\x03\x04";

/// An input stream whose reads return as soon as any data is available, so that a pipe can be read incrementally.
class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// Reads into `buffer`, whose size must be at least 16. Returns the byte count, which is 0 at the end of the stream.
  virtual std::size_t read_bytes(std::span<char> buffer) = 0;
  /// Returns the fraction of the input that has been read, or nullopt for a pipe.
  virtual std::optional<double> get_progress() const = 0;
};

/// Returns the name of `path` for error messages, which is "standard input" for "-".
std::string format_display_name(const std::filesystem::path& path);

/// Opens `path`, or standard input for "-". Decompresses gzip, and transcodes from `encoding` to UTF-8 if it is set.
std::unique_ptr<ByteStream> open_file_stream(const std::filesystem::path& path,
                                             const std::optional<std::string>& encoding);

/// Opens a stream over `text`. Transcodes from `encoding` to UTF-8 if it is set.
std::unique_ptr<ByteStream> open_memory_stream(std::string text, const std::optional<std::string>& encoding);

}  // namespace askwhen
