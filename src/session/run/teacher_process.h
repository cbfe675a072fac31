#pragma once

#include <chrono>
#include <optional>
#include <reproc++/reproc.hpp>
#include <stdexcept>
#include <string>

namespace askwhen {

/// The teacher process exited, timed out or violated the protocol. The state remains consistent.
class TeacherError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A child process that exchanges lines over its standard input and output, and inherits standard error. No method
/// blocks longer than its `timeout`.
class TeacherProcess {
 public:
  /// Throws InputError if the command cannot be started.
  explicit TeacherProcess(const std::string& command);
  TeacherProcess(const TeacherProcess&) = delete;
  TeacherProcess& operator=(const TeacherProcess&) = delete;
  /// Ends the teacher and its descendants.
  ~TeacherProcess();

  void send_line(std::string_view line) { write_buffer_.append(line) += '\n'; }
  /// Returns the next line if one arrives within `timeout`. Throws TeacherError after the output has ended.
  std::optional<std::string> receive_line(std::chrono::milliseconds timeout);
  /// Closes the teacher's standard input, which signals the teacher to exit.
  void close_stdin();

 private:
  std::optional<std::string> pop_buffered_line();
  void write_available_bytes();
  void read_available_bytes();

  reproc::process process_;
  std::string write_buffer_;
  std::string read_buffer_;
  std::size_t scanned_size_ = 0;  ///< The length of the `read_buffer_` prefix that has no line break.
  bool has_output_ended_ = false;
};

}  // namespace askwhen
