#pragma once

#include <utility>
#include <vector>

namespace askwhen {

/// Acquires a buffer from a thread-local pool for the lifetime of the object. Repeated use does not allocate, and
/// reentrant calls receive distinct buffers.
template <class Storage>
class ScratchBuffer {
 public:
  ScratchBuffer() {
    if (get_pool().empty()) return;
    storage_ = std::move(get_pool().back());
    get_pool().pop_back();
  }
  ScratchBuffer(const ScratchBuffer&) = delete;
  ScratchBuffer& operator=(const ScratchBuffer&) = delete;
  ~ScratchBuffer() { get_pool().push_back(std::move(storage_)); }

  Storage& get() { return storage_; }

 private:
  static std::vector<Storage>& get_pool() {
    thread_local std::vector<Storage> pool;
    return pool;
  }

  Storage storage_;
};

}  // namespace askwhen
