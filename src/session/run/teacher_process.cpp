#include "session/run/teacher_process.h"

#include <wordexp.h>

#include <array>
#include <vector>

#include "askwhen/error.h"
#include "base/format.h"
#include "session/run/process_supervisor.h"

namespace askwhen {
namespace {

/// Bounds the read buffer if the teacher writes no line break.
constexpr std::size_t max_line_bytes = 16U << 20U;
constexpr std::size_t read_chunk_bytes = 16384;
/// The timeout for the teacher to exit before SIGTERM is sent.
constexpr std::chrono::milliseconds exit_timeout(200);

std::vector<std::string> split_command(const std::string& command) {
  wordexp_t expansion{};
  std::vector<std::string> argv;
  if (wordexp(command.c_str(), &expansion, WRDE_NOCMD) == 0) {
    argv.assign(expansion.we_wordv, expansion.we_wordv + expansion.we_wordc);
    wordfree(&expansion);
  }
  if (argv.empty()) {
    throw InputError("--teacher must be one command with balanced quotes; for shell syntax, use sh -c '...'");
  }
  return argv;
}

}  // namespace

TeacherProcess::TeacherProcess(const std::string& command) {
  const std::vector<std::string> argv = split_command(command);
  reproc::options options;
  options.nonblocking = true;
  options.redirect.err.type = reproc::redirect::parent;
  // The supervisor bounds its own shutdown time.
  options.stop.first = {reproc::stop::wait, reproc::infinite};
  if (const std::error_code error = start_supervised_process(process_, argv, options)) {
    throw InputError(std::format("cannot start the teacher '{}': {}; check --teacher", argv[0], error.message()));
  }
}

TeacherProcess::~TeacherProcess() {
  if (!wait_for_exit(process_, exit_timeout)) process_.terminate();
}

std::optional<std::string> TeacherProcess::pop_buffered_line() {
  const std::size_t line_end = read_buffer_.find('\n', scanned_size_);
  if (line_end == std::string::npos) {
    scanned_size_ = read_buffer_.size();
    if (scanned_size_ > max_line_bytes) throw TeacherError("the teacher wrote a line that exceeds the limit of 16 MiB");
    return std::nullopt;
  }
  std::string line = read_buffer_.substr(0, line_end);
  read_buffer_.erase(0, line_end + 1);
  scanned_size_ = 0;
  return line;
}

void TeacherProcess::write_available_bytes() {
  const auto [byte_count, error] =
      process_.write(reinterpret_cast<const std::uint8_t*>(write_buffer_.data()), write_buffer_.size());
  if (!error) write_buffer_.erase(0, byte_count);
  // A teacher that has closed its standard input can still write replies.
  if (error == std::errc::broken_pipe) write_buffer_.clear();
}

void TeacherProcess::read_available_bytes() {
  std::array<char, read_chunk_bytes> buffer{};
  const auto [byte_count, error] =
      process_.read(reproc::stream::out, reinterpret_cast<std::uint8_t*>(buffer.data()), buffer.size());
  if (!error) read_buffer_.append(buffer.data(), byte_count);
  if (error != std::errc::broken_pipe) return;
  has_output_ended_ = true;
  if (!read_buffer_.empty()) read_buffer_ += '\n';
}

std::optional<std::string> TeacherProcess::receive_line(std::chrono::milliseconds timeout) {
  if (!write_buffer_.empty()) write_available_bytes();
  if (auto line = pop_buffered_line()) return line;
  if (has_output_ended_) {
    if (!wait_for_exit(process_, exit_timeout)) throw TeacherError("the teacher closed its output");
    throw TeacherError(std::format("the teacher exited with status {}", process_.wait(reproc::infinite).first));
  }
  const auto [events, error] =
      process_.poll(reproc::event::out | (write_buffer_.empty() ? 0 : reproc::event::in), timeout);
  if (!error && (events & reproc::event::out) != 0) read_available_bytes();
  return pop_buffered_line();
}

void TeacherProcess::close_stdin() {
  write_buffer_.clear();
  process_.close(reproc::stream::in);
}

}  // namespace askwhen
