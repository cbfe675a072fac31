#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "http.h"
#include "session/session.h"

namespace askwhen::cli {

/// Serves reads from a session or, while the session cannot write its file, from the last commit.
class ReadFallback {
 public:
  using Renderer = std::function<HttpResponse(const State&)>;

  ReadFallback(Session& session, std::filesystem::path state_path)
      : session_(session), state_path_(std::move(state_path)) {}

  HttpResponse read_state(const Renderer& render);
  /// Waits for a commit before returning, so the response never shows a ticket that a crash could discard.
  HttpResponse read_committed_state(const Renderer& render);

 private:
  HttpResponse read_last_commit(const Renderer& render);

  Session& session_;
  std::filesystem::path state_path_;
  std::mutex mutex_;
  std::optional<State> read_only_state_;
  std::filesystem::file_time_type loaded_write_time_;
};

}  // namespace askwhen::cli
