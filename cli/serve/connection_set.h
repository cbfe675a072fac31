#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace askwhen::cli {

/// Serves each connection on its own thread, so an idle or slow client delays no other client.
class ConnectionSet {
 public:
  enum class Phase : std::uint8_t {
    idle,          ///< Waits for the next request.
    transferring,  ///< Reads a request or writes a response, at the client's pace.
    handling,      ///< Computes a response.
    closed,
  };

  /// Raises the soft limit on open files, from which the connection limit is derived.
  ConnectionSet();
  ConnectionSet(const ConnectionSet&) = delete;
  ConnectionSet& operator=(const ConnectionSet&) = delete;

  /// Takes ownership of `socket`, and calls `serve_socket` on a new thread. At the connection limit, it closes the
  /// connection that has waited longest for its client.
  void add_connection(int socket, std::function<void()> serve_socket);
  /// Sets the phase of the calling thread's connection. Returns false if that connection is closed.
  bool set_phase(Phase phase);
  /// Closes the idle connections, and waits for the requests in progress. A slow transfer is aborted.
  void close_all();

 private:
  using Clock = std::chrono::steady_clock;

  struct Connection {
    int socket = -1;
    Phase phase = Phase::idle;
    Clock::time_point phase_start_time = Clock::now();
    std::jthread thread{};

    void shut_down();
  };

  void evict_connection();

  static thread_local Connection* current_connection;

  std::size_t max_connection_count_;
  std::mutex mutex_;
  std::condition_variable connection_finished_;
  std::list<Connection> connections_;
  std::list<Connection> finished_connections_;  ///< Their threads are not yet joined.
};

}  // namespace askwhen::cli
