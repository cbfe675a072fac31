#include <malloc.h>

#include <atomic>
#include <csignal>

#include "../progress.h"
#include "../solver_interrupt.h"
#include "access.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "routes.h"

namespace askwhen::cli {
namespace {

/// The interval between calls of `Session::run_maintenance`. It is below the 1 s resolution of ticket expiry.
constexpr timespec maintenance_interval{0, 500'000'000};

/// Blocks the stop signals in this thread and the threads that it starts, so that sigtimedwait receives them.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Under nohup, SIGHUP stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// Set when the main thread has received a stop signal, which is then no longer pending.
std::atomic<bool> has_received_stop_signal = false;

/// The main thread cannot receive a signal while it waits for the session, so the pending signals are checked too.
bool is_server_stopping() {
  sigset_t signals;
  sigpending(&signals);
  return has_received_stop_signal || sigismember(&signals, SIGINT) == 1 || sigismember(&signals, SIGTERM) == 1 ||
         sigismember(&signals, SIGHUP) == 1;
}

void print_server_url(const Arguments& arguments, int port) {
  const std::string& host = arguments.serve_options.host;
  const std::string url = std::format("http://{}:{}", host.contains(':') ? '[' + host + ']' : host, port);
  if (arguments.prints_json) {
    JsonWriter json;
    std::println("{}", json.begin_object().add_member("url", url).add_member("port", port).end_object().get_text());
  } else {
    std::println("Listening on {}", url);
  }
  std::fflush(stdout);
}

void log_rollback(const std::string& cause) {
  // Unlike std::print, fprintf does not throw when the log is on the same full disk.
  std::fprintf(stderr, "askwhen: %s; rolling back to the last commit\n", cause.c_str());
}

void serve_until_stopped(const Arguments& arguments, const AccessPolicy& access_policy, Session& session) {
  const ServeOptions& options = arguments.serve_options;
  const sigset_t stop_signals = block_stop_signals();
  const SolverInterrupt solver_interrupt(is_server_stopping);
  StreamObserver observer(arguments.state_path);
  ReadFallback reader(session, arguments.state_path);
  HttpServer server(access_policy);
  add_post_routes(server, session, observer, reader);
  add_get_routes(server, session.get_schema(), reader, arguments.command_line);
  print_server_url(arguments, server.start_listening(options.host, options.port));
  const std::optional<std::chrono::seconds> ticket_lifetime(options.ticket_lifetime_seconds);
  while (sigtimedwait(&stop_signals, nullptr, &maintenance_interval) < 0) {
    if (!server.is_running()) throw std::runtime_error("the server stopped accepting connections");
    try {
      session.run_maintenance(ticket_lifetime);
    } catch (const StorageError&) {  // The error is already logged, and the next iteration retries.
    }
  }
  has_received_stop_signal = true;
}

}  // namespace

void execute_serve(const Arguments& arguments) {
  const AccessPolicy access_policy(arguments.serve_options);
  // Ignoring SIGXFSZ turns an exceeded file size limit into a write error, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // Any thread can update the model, and per-thread malloc arenas would each retain the model's scratch memory.
  mallopt(M_ARENA_MAX, 1);
  Session session = run_with_progress("opening the state", [&] {
    return Session(arguments.state_path, {.mode = Session::Mode::server, .on_rollback = log_rollback});
  });
  serve_until_stopped(arguments, access_policy, session);
  run_with_progress("saving", [&] { session.close(); });
}

}  // namespace askwhen::cli
