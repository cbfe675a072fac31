#include "base/staged_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <random>
#include <system_error>
#include <tuple>

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen {
namespace {

/// The registry has a fixed capacity because a signal handler cannot allocate or lock.
constexpr std::size_t max_registered_paths = 16;

/// The paths of the existing staging files, for `remove_all_staging_files`. A null entry is unused.
std::array<std::atomic<const char*>, max_registered_paths> staging_paths;

void replace_registered_path(const char* old_path, const char* new_path) {
  for (auto& entry : staging_paths) {
    const char* expected = old_path;
    if (entry.compare_exchange_strong(expected, new_path)) return;
  }
}

std::string get_errno_message() { return std::generic_category().message(errno); }

void sync_to_disk(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = descriptor >= 0 && ::fsync(descriptor) != 0 && errno != EINVAL ? errno : 0;
  if (descriptor >= 0) ::close(descriptor);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
}

}  // namespace

StagedFile::StagedFile(std::filesystem::path destination, Visibility visibility)
    : destination_(std::move(destination)) {
  if (std::filesystem::is_directory(destination_) || !destination_.has_filename()) {
    throw InputError(std::format("{} is a directory; specify a file name", destination_.string()));
  }
  staging_path_ = destination_.parent_path() / std::format(".askwhen-{:08x}.part", std::random_device()());
  // The staging file of an existing destination is private until it gets that file's mode.
  const bool is_private = visibility == Visibility::owner || ::access(destination_.c_str(), F_OK) == 0;
  const int descriptor =
      ::open(staging_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666);
  if (descriptor < 0) {
    throw InputError(
        std::format("cannot write {}: {}; check its directory", destination_.string(), get_errno_message()));
  }
  ::close(descriptor);
  replace_registered_path(nullptr, staging_path_.c_str());
}

StagedFile::~StagedFile() {
  ::unlink(staging_path_.c_str());
  replace_registered_path(staging_path_.c_str(), nullptr);
}

void StagedFile::replace_destination() {
  sync_to_disk(staging_path_);
  if (struct stat status{}; ::stat(destination_.c_str(), &status) == 0) {
    // Only root can change the owner. The group's permissions are dropped if they would apply to another group.
    std::ignore = ::chown(staging_path_.c_str(), status.st_uid, static_cast<gid_t>(-1));
    const bool has_same_group = ::chown(staging_path_.c_str(), static_cast<uid_t>(-1), status.st_gid) == 0;
    ::chmod(staging_path_.c_str(), status.st_mode & (S_IRWXU | (has_same_group ? S_IRWXG : 0) | S_IRWXO));
  }
  std::filesystem::rename(staging_path_, destination_);
}

void StagedFile::create_destination() {
  sync_to_disk(staging_path_);
  // Both calls fail if the destination exists. Network file systems lack RENAME_NOREPLACE, and FAT lacks hard links.
  if (::renameat2(AT_FDCWD, staging_path_.c_str(), AT_FDCWD, destination_.c_str(), RENAME_NOREPLACE) != 0 &&
      ::link(staging_path_.c_str(), destination_.c_str()) != 0) {
    throw InputError(
        std::format("cannot create {}: {}; choose another name", destination_.string(), get_errno_message()));
  }
  ::unlink(staging_path_.c_str());
  sync_to_disk(std::filesystem::absolute(destination_).parent_path());
}

void StagedFile::remove_all_staging_files() noexcept {
  for (auto& entry : staging_paths) {
    if (const char* path = entry.load()) ::unlink(path);
  }
}

}  // namespace askwhen
