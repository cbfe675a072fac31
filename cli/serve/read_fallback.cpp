#include "read_fallback.h"

namespace askwhen::cli {

HttpResponse ReadFallback::read_state(const Renderer& render) {
  try {
    return session_.read_state(render);
  } catch (const StorageError&) {
    return read_last_commit(render);
  }
}

HttpResponse ReadFallback::read_committed_state(const Renderer& render) {
  try {
    HttpResponse response;
    session_.update_state([&](const State& state) {
      response = render(state);
      return Durability::committed;
    });
    return response;
  } catch (const StorageError&) {
    return read_last_commit(render);
  }
}

HttpResponse ReadFallback::read_last_commit(const Renderer& render) {
  const std::scoped_lock lock(mutex_);
  try {
    const std::filesystem::file_time_type write_time = std::filesystem::last_write_time(state_path_);
    if (!read_only_state_ || write_time != loaded_write_time_) read_only_state_.emplace(state_path_, State::Opening{});
    loaded_write_time_ = write_time;
  } catch (const std::exception& error) {
    throw StorageError(error.what());
  }
  return render(read_only_state_.value());
}

}  // namespace askwhen::cli
