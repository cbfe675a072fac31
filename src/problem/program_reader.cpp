#include <string>
#include <string_view>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "problem/program.h"
#include "problem/program_builder.h"

namespace askwhen {
namespace {

/// Removes the byte order mark, and converts CR LF and CR to LF.
std::string normalize_line_ends(std::string_view text) {
  consume_prefix(text, "\xEF\xBB\xBF");
  std::string result;
  result.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) result += text[i] == '\r' ? '\n' : text[i];
  }
  return result;
}

}  // namespace

MixedIntegerProgram read_program(const problems::ProgramFile& file) {
  const std::string lowercase_name = to_ascii_lowercase(file.name);
  std::string_view name = lowercase_name;
  consume_suffix(name, ".gz");
  if (!name.ends_with(".lp") && !name.ends_with(".mps")) {
    throw InputError(std::format(
        "{}: the file extension must be .lp or .mps, which determines the format, and may be followed by .gz",
        file.name));
  }
  const std::string text = normalize_line_ends(file.text);
  if (trim_whitespace(text).empty()) throw InputError(std::format("{}: the file is empty", file.name));
  return name.ends_with(".lp") ? parse_lp(file.name, text) : parse_mps(file.name, text);
}

}  // namespace askwhen
