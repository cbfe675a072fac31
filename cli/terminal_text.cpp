#include "terminal_text.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/text.h"

namespace askwhen::cli {

std::string sanitize_terminal_text(std::string_view text) {
  std::string sanitized_text;
  for (std::size_t line_end = 0; (line_end = text.find('\n')) != std::string_view::npos;
       text.remove_prefix(line_end + 1)) {
    sanitized_text += replace_control_characters(text.substr(0, line_end)) + '\n';
  }
  return sanitized_text + replace_control_characters(text);
}

void flush_stdout() {
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

}  // namespace askwhen::cli
