#include "store/sidecar_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen {
namespace {

// The offsets of the locked bytes. The locks are advisory, and independent of the file's contents.
constexpr off_t update_lock_offset = 0;
constexpr off_t exclusive_lock_offset = 1;
constexpr off_t first_lease_offset = 2;

/// Exceeds the duration of a typical update, and bounds the delay of a process that is exiting.
constexpr std::chrono::seconds try_lock_timeout(2);
constexpr std::chrono::milliseconds try_lock_interval(1);

/// The objects with an open descriptor.
struct SidecarRegistry {
  std::mutex mutex;
  std::set<SidecarFile*> files;
};

// The registry is never destroyed, because a state with static storage duration may outlive it.
SidecarRegistry& get_sidecar_registry() {
  static auto* const registry = new SidecarRegistry;
  return *registry;
}

off_t get_lease_offset(Ticket ticket) { return first_lease_offset + static_cast<off_t>(std::to_underlying(ticket)); }

struct flock make_byte_range(short type, off_t offset, off_t length) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = length, .l_pid = 0};
}

}  // namespace

const int SidecarFile::fork_handler_status =
    ::pthread_atfork([] { get_sidecar_registry().mutex.lock(); }, [] { get_sidecar_registry().mutex.unlock(); },
                     close_inherited_descriptors);

// An inherited descriptor would keep the parent's locks after the parent has exited.
void SidecarFile::close_inherited_descriptors() {
  SidecarRegistry& registry = get_sidecar_registry();
  for (SidecarFile* file : registry.files) {
    if (!std::exchange(file->is_inherited_, true)) ::close(std::exchange(file->descriptor_, -1));
  }
  registry.mutex.unlock();
}

std::filesystem::path SidecarFile::make_path(const std::filesystem::path& state_file) {
  std::error_code error;
  std::filesystem::path path = std::filesystem::canonical(state_file, error);
  if (error) path = std::filesystem::absolute(state_file);
  return path += "-log";
}

SidecarFile::SidecarFile(std::filesystem::path state_file)
    : state_file_(std::move(state_file)), path_(make_path(state_file_)) {
  const bool is_writable = ::faccessat(AT_FDCWD, state_file_.c_str(), R_OK | W_OK, AT_EACCESS) == 0;
  const int error = is_writable ? EISDIR : errno;
  if (is_writable && !std::filesystem::is_directory(state_file_)) return;
  throw InputError(
      std::format("cannot write to the state {}: {}; check its name and permissions, or make one with init",
                  state_file_.string(), std::generic_category().message(error)));
}

SidecarFile::~SidecarFile() {
  try {
    struct stat status{};
    if (descriptor_ >= 0 && (is_exclusive_ ? is_linked() : acquire_update_lock(false) == LockResult::acquired) &&
        ::fstat(descriptor_, &status) == 0 && status.st_size == 0 && !has_conflicting_lock(first_lease_offset, 0)) {
      ::unlink(path_.c_str());
    }
  } catch (const std::exception&) {  // An empty file that remains has no effect.
  }
  close_descriptor();
}

void SidecarFile::check_call(bool has_succeeded, std::string_view action) const {
  if (has_succeeded) return;
  const int error = errno;
  const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw std::runtime_error(
      std::format("cannot {} {}: {}{}", action, path_.string(), std::generic_category().message(error),
                  is_full ? "; check the space on its disk. The state still holds every label committed" : ""));
}

void SidecarFile::throw_writer_conflict() const {
  throw InputError(state_file_.string() + " is being written by another askwhen; wait for it, or stop it");
}

// The file contains items, so it gets the state's owner and permissions.
void SidecarFile::open_descriptor() {
  close_descriptor();
  const std::filesystem::path state_path = path_.native().substr(0, path_.native().rfind('-'));
  struct stat state_status{};
  check_call(::stat(state_path.c_str(), &state_status) == 0, "find the state of");
  const mode_t mode = state_status.st_mode & DEFFILEMODE;
  SidecarRegistry& registry = get_sidecar_registry();
  const std::scoped_lock lock(registry.mutex);
  descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, mode);
  check_call(descriptor_ >= 0, "open");
  registry.files.insert(this);
  // These calls fail if another user owns the file, in which case that user has already made them.
  std::ignore =
      ::fchown(descriptor_, ::geteuid() == 0 ? state_status.st_uid : static_cast<uid_t>(-1), state_status.st_gid);
  ::fchmod(descriptor_, mode);
  struct stat status{};
  check_call(::fstat(descriptor_, &status) == 0, "open");
  inode_ = status.st_ino;
}

void SidecarFile::close_descriptor() {
  SidecarRegistry& registry = get_sidecar_registry();
  const std::scoped_lock lock(registry.mutex);
  registry.files.erase(this);
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

/// Returns false if `waits` is false and another writer has the lock.
bool SidecarFile::set_lock(short type, off_t offset, bool waits) const {
  struct flock range = make_byte_range(type, offset, 1);
  while (::fcntl(descriptor_, waits ? F_OFD_SETLKW : F_OFD_SETLK, &range) != 0) {
    if (!waits && (errno == EAGAIN || errno == EACCES)) return false;
    check_call(errno == EINTR, "lock");
  }
  return true;
}

/// A `length` of 0 covers every offset from `offset` on.
bool SidecarFile::has_conflicting_lock(off_t offset, off_t length) const {
  struct flock range = make_byte_range(F_WRLCK, offset, length);
  check_call(::fcntl(descriptor_, F_OFD_GETLK, &range) == 0, "lock");
  return range.l_type != F_UNLCK;
}

/// A lock excludes other writers only if the previous holder has not removed the file.
bool SidecarFile::is_linked() const {
  struct stat status{};
  return ::stat(path_.c_str(), &status) == 0 && status.st_ino == inode_;
}

// An exclusive writer releases the update lock, so that other writers fail instead of waiting for it.
void SidecarFile::lock_exclusively() {
  do {
    open_descriptor();
    if (!set_lock(F_WRLCK, exclusive_lock_offset, false)) throw_writer_conflict();
    set_lock(F_WRLCK, update_lock_offset, true);
  } while (!is_linked());
  is_exclusive_ = true;
  unlock_update();
}

// An exclusive writer removes the file before it releases its lock, so that lock is tested before the link.
SidecarFile::LockResult SidecarFile::acquire_update_lock(bool waits) {
  if (descriptor_ < 0) return LockResult::unlinked;
  if (!set_lock(F_WRLCK, update_lock_offset, waits)) return LockResult::busy;
  const bool has_exclusive_writer = has_conflicting_lock(exclusive_lock_offset, 1);
  if (!has_exclusive_writer && is_linked()) return LockResult::acquired;
  unlock_update();
  return has_exclusive_writer ? LockResult::has_exclusive_writer : LockResult::unlinked;
}

void SidecarFile::lock_for_update() {
  for (LockResult result{}; (result = acquire_update_lock(true)) != LockResult::acquired; open_descriptor()) {
    if (result == LockResult::has_exclusive_writer) throw_writer_conflict();
  }
}

bool SidecarFile::try_lock_for_update() {
  const auto deadline = std::chrono::steady_clock::now() + try_lock_timeout;
  while (std::filesystem::exists(state_file_) && std::chrono::steady_clock::now() < deadline) {
    const LockResult result = acquire_update_lock(false);
    if (result == LockResult::unlinked) {
      open_descriptor();
    } else if (result == LockResult::busy) {
      std::this_thread::sleep_for(try_lock_interval);
    } else {
      return result == LockResult::acquired;
    }
  }
  return false;
}

void SidecarFile::unlock_update() noexcept {
  struct flock range = make_byte_range(F_UNLCK, update_lock_offset, 1);
  ::fcntl(descriptor_, F_OFD_SETLK, &range);
}

void SidecarFile::acquire_lease(Ticket ticket) { set_lock(F_RDLCK, get_lease_offset(ticket), false); }
void SidecarFile::release_lease(Ticket ticket) { set_lock(F_UNLCK, get_lease_offset(ticket), false); }

bool SidecarFile::is_leased_by_other_writer(Ticket ticket) const {
  return has_conflicting_lock(get_lease_offset(ticket), 1);
}

void SidecarFile::append_bytes(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t byte_count = ::write(descriptor_, bytes.data(), bytes.size());
    check_call(byte_count >= 0 || errno == EINTR, "write");
    if (byte_count > 0) bytes.remove_prefix(static_cast<std::size_t>(byte_count));
  }
}

void SidecarFile::clear_contents() { check_call(::ftruncate(descriptor_, 0) == 0, "truncate"); }
void SidecarFile::sync_contents() { check_call(::fdatasync(descriptor_) == 0 || errno == EINVAL, "write"); }

}  // namespace askwhen
