#pragma once

#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "arguments.h"
#include "base/staged_file.h"

namespace askwhen::cli {

/// A log or report file. `commit_file` atomically replaces an existing file. The constructor rejects a path that is a
/// state or another of the command's files.
class OutputFile {
 public:
  OutputFile(const std::string& path, const Arguments& arguments);

  void write_text(std::string_view text) { stream_.write(text.data(), static_cast<std::streamsize>(text.size())); }
  void commit_file();

 private:
  std::string path_;
  std::optional<StagedFile> staged_file_;  // Empty for a device or a pipe, which is written directly.
  std::ofstream stream_;
};

}  // namespace askwhen::cli
