#pragma once

#include <cstdint>
#include <filesystem>

namespace askwhen {

/// Writes a file atomically: the caller writes a staging file in the destination's directory, which is then renamed.
class StagedFile {
 public:
  /// Who may access a new destination: anyone whom the umask permits, or its owner alone.
  enum class Visibility : std::uint8_t { umask, owner };

  /// Creates an empty staging file. Throws InputError if `destination` is a directory or its parent is not writable.
  explicit StagedFile(std::filesystem::path destination, Visibility visibility = Visibility::umask);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  /// Removes the staging file unless it has been renamed.
  ~StagedFile();

  /// Returns the path that the caller writes to.
  const std::filesystem::path& get_staging_path() const { return staging_path_; }
  /// Renames the staging file to the destination, overwriting any existing file but keeping its mode.
  void replace_destination();
  /// Renames the staging file to the destination. Throws InputError if the destination exists.
  void create_destination();

  /// Removes every staging file of this process. This function is async-signal-safe.
  static void remove_all_staging_files() noexcept;

 private:
  std::filesystem::path destination_;
  std::filesystem::path staging_path_;
};

}  // namespace askwhen
