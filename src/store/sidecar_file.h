#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "askwhen/item.h"

namespace askwhen {

/// A writer's descriptor of the `-log` file beside a state. The file stores the item log, and its byte-range locks
/// coordinate the writers. SQLite's locks last for one transaction only, and on a network file system any other lock on
/// the database file would conflict with them.
///
/// The locks belong to the open file description, so they also exclude other objects in the same process, and the
/// kernel releases them when the process exits. A forked child closes its copy of the descriptor.
class SidecarFile {
 public:
  /// Returns the path of the sidecar file. Symbolic links to one state share that file.
  static std::filesystem::path make_path(const std::filesystem::path& state_file);

  /// Throws InputError if `state_file` is not writable. The sidecar file is created by the first lock.
  explicit SidecarFile(std::filesystem::path state_file);
  SidecarFile(const SidecarFile&) = delete;
  SidecarFile& operator=(const SidecarFile&) = delete;
  /// Removes the file if it is empty and no other writer has a lock on it.
  ~SidecarFile();

  /// Excludes all other writers until destruction, after any current update has finished. Throws InputError if there is
  /// another exclusive writer.
  void lock_exclusively();
  /// Waits for the update lock. Throws InputError if there is an exclusive writer.
  void lock_for_update();
  /// Like `lock_for_update`, but returns false after a short timeout, or if there is an exclusive writer or no state.
  bool try_lock_for_update();
  void unlock_update() noexcept;

  /// Locks a byte that represents `ticket`, by which other writers detect that this process is alive.
  void acquire_lease(Ticket ticket);
  void release_lease(Ticket ticket);
  bool is_leased_by_other_writer(Ticket ticket) const;

  /// Returns true in a child of the process that took the locks. No other method may then be called.
  bool is_inherited() const { return is_inherited_; }

  void append_bytes(std::string_view bytes);
  void clear_contents();
  void sync_contents();

 private:
  enum class LockResult : std::uint8_t { acquired, busy, has_exclusive_writer, unlinked };

  static void close_inherited_descriptors();
  void open_descriptor();
  void close_descriptor();
  bool set_lock(short type, off_t offset, bool waits) const;
  bool has_conflicting_lock(off_t offset, off_t length) const;
  bool is_linked() const;
  LockResult acquire_update_lock(bool waits);
  void check_call(bool has_succeeded, std::string_view action) const;
  [[noreturn]] void throw_writer_conflict() const;

  /// Registered before `main`, so that it runs after any later `pthread_atfork` handler that waits for a writer.
  static const int fork_handler_status;

  std::filesystem::path state_file_;
  std::filesystem::path path_;
  int descriptor_ = -1;
  ino_t inode_ = 0;
  bool is_exclusive_ = false;
  bool is_inherited_ = false;
};

}  // namespace askwhen
