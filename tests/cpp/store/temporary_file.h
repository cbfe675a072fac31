#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace askwhen::testing {

/// A path for a state file. The destructor removes the file and its item log.
struct TemporaryFile {
  TemporaryFile() = default;
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    std::filesystem::remove(path);
    std::filesystem::remove(get_log_path());
  }

  std::filesystem::path get_log_path() const { return path.string() + "-log"; }

  std::string read_bytes() const {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return content.str();
  }
  void write_bytes(const std::string& content) const { std::ofstream(path, std::ios::binary) << content; }

  std::filesystem::path path = ::testing::TempDir() + "askwhen-" + std::to_string(getpid()) + ".db";
};

}  // namespace askwhen::testing
