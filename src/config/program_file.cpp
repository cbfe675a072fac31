#include "config/program_file.h"

#include <memory>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "table/byte_stream.h"

namespace askwhen {
namespace {

/// Bounds the size of the text, which a state stores inside its task.
constexpr std::size_t max_program_mebibytes = 64;
/// The size of one read, which amortizes the cost of a system call.
constexpr std::size_t program_buffer_size = std::size_t{1} << 16;

std::string read_program_stream(const std::unique_ptr<ByteStream>& stream) {
  std::string text;
  std::string buffer(program_buffer_size, '\0');
  while (const std::size_t byte_count = stream->read_bytes(buffer)) {
    text.append(buffer, 0, byte_count);
    if (text.size() > max_program_mebibytes << 20)
      throw InputError(std::format("the file exceeds the limit of {} MiB", max_program_mebibytes));
  }
  return text;
}

}  // namespace

std::string read_program_text(const std::filesystem::path& path, std::string_view location) try {
  std::string text = read_program_stream(open_file_stream(path, std::nullopt));
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    text = read_program_stream(open_memory_stream(std::move(text), "UTF-16"));
  }
  // CPLEX and Gurobi write Latin-1.
  return is_utf8(text) ? text : read_program_stream(open_memory_stream(std::move(text), "ISO-8859-1"));
} catch (const InputError& error) {
  throw InputError(std::format("{}: {}", location, error.what()));
}

}  // namespace askwhen
