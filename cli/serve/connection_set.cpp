#include "connection_set.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace askwhen::cli {
namespace {

/// Bounds the memory of the threads' stacks.
constexpr rlim_t connection_limit = 4096;
/// The file descriptors that remain for the state, and for evicted connections that are still closing.
constexpr rlim_t reserved_descriptor_count = 64;
/// The time for which a transfer may delay the shutdown. It is well below a container's usual 10 s until SIGKILL.
constexpr std::chrono::seconds shutdown_transfer_timeout(1);
constexpr std::chrono::milliseconds shutdown_poll_interval(20);

std::size_t reserve_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, connection_limit + reserved_descriptor_count));
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return std::min(connection_limit, limit.rlim_cur - std::min(reserved_descriptor_count, limit.rlim_cur / 2));
}

}  // namespace

thread_local ConnectionSet::Connection* ConnectionSet::current_connection = nullptr;

void ConnectionSet::Connection::shut_down() {
  phase = Phase::closed;
  ::shutdown(socket, SHUT_RDWR);
}

ConnectionSet::ConnectionSet() : max_connection_count_(reserve_descriptors()) {}

void ConnectionSet::close_all() {
  const Clock::time_point stop_time = Clock::now();
  std::unique_lock lock(mutex_);
  while (!connections_.empty()) {
    for (Connection& connection : connections_) {
      const bool is_overdue =
          Clock::now() > std::max(stop_time, connection.phase_start_time) + shutdown_transfer_timeout;
      if (connection.phase == Phase::idle || (connection.phase == Phase::transferring && is_overdue))
        connection.shut_down();
    }
    connection_finished_.wait_for(lock, shutdown_poll_interval, [&] { return connections_.empty(); });
  }
}

void ConnectionSet::evict_connection() {
  Connection* oldest = nullptr;
  for (Connection& connection : connections_) {
    const bool waits_for_client = connection.phase == Phase::idle || connection.phase == Phase::transferring;
    if (waits_for_client && (oldest == nullptr || connection.phase_start_time < oldest->phase_start_time))
      oldest = &connection;
  }
  if (oldest != nullptr) oldest->shut_down();
}

void ConnectionSet::add_connection(int socket, std::function<void()> serve_socket) {
  const std::scoped_lock lock(mutex_);
  finished_connections_.clear();
  if (connections_.size() >= max_connection_count_) evict_connection();
  const auto connection = connections_.insert(connections_.end(), {.socket = socket});
  try {
    connection->thread = std::jthread([this, connection, serve = std::move(serve_socket)] {
      current_connection = &*connection;
      serve();
      const std::scoped_lock thread_lock(mutex_);
      connection->shut_down();
      ::close(connection->socket);
      finished_connections_.splice(finished_connections_.end(), connections_, connection);
      connection_finished_.notify_one();
    });
  } catch (const std::system_error&) {
    // The system's thread limit is lower than the connection limit. An eviction lets the client's retry succeed.
    ::close(socket);
    connections_.erase(connection);
    evict_connection();
  }
}

bool ConnectionSet::set_phase(Phase phase) {
  const std::scoped_lock lock(mutex_);
  if (current_connection->phase == Phase::closed) return false;
  current_connection->phase = phase;
  current_connection->phase_start_time = Clock::now();
  return true;
}

}  // namespace askwhen::cli
