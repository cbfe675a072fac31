#include "http.h"

// The default listen backlog of 5 drops connections when many clients start at once.
#define CPPHTTPLIB_LISTEN_BACKLOG 512
#include <httplib.h>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "connection_set.h"
#include "session/session.h"

namespace askwhen::cli {
namespace {

/// Closes idle keep-alive connections, each of which occupies a thread.
constexpr int keep_alive_timeout_seconds = 60;
/// The timeout for receiving one entire request. It allows the largest body at about 2 Mbit/s.
constexpr int request_timeout_milliseconds = 60'000;

}  // namespace

/// Replaces the library's fixed thread pool, which idle connections can exhaust, with a ConnectionSet.
class ThreadPerConnectionServer : public httplib::Server {
 public:
  ThreadPerConnectionServer() {
    new_task_queue = [] { return new InlineTaskQueue; };
  }

  /// Returns the result of `handler`. While it runs, the connection is neither evicted nor aborted.
  HttpResponse run_handler(const std::function<HttpResponse()>& handler) {
    if (!connections_.set_phase(Phase::handling)) throw HttpError(408, "the connection is closed");
    try {
      HttpResponse response = handler();
      connections_.set_phase(Phase::transferring);
      return response;
    } catch (...) {
      connections_.set_phase(Phase::transferring);
      throw;
    }
  }

  void close_connections() { connections_.close_all(); }

 private:
  using Phase = ConnectionSet::Phase;

  struct InlineTaskQueue : httplib::TaskQueue {
    bool enqueue(std::function<void()> task) override { return task(), true; }
    void shutdown() override {}
  };

  bool process_and_close_socket(socket_t socket) override {
    connections_.add_connection(socket, [this, socket] { serve_socket(socket); });
    return true;
  }

  void serve_socket(socket_t socket) {
    std::string remote_address;
    std::string local_address;
    int remote_port = 0;
    int local_port = 0;
    httplib::detail::get_remote_ip_and_port(socket, remote_address, remote_port);
    httplib::detail::get_local_ip_and_port(socket, local_address, local_port);
    bool is_closed = false;
    while (httplib::detail::select_read(socket, keep_alive_timeout_seconds, 0) > 0 &&
           connections_.set_phase(Phase::transferring)) {
      httplib::detail::SocketStream stream(socket, read_timeout_sec_, read_timeout_usec_, write_timeout_sec_,
                                           write_timeout_usec_, request_timeout_milliseconds,
                                           std::chrono::steady_clock::now());
      const bool is_processed =
          process_request(stream, remote_address, remote_port, local_address, local_port, false, is_closed, nullptr);
      if (!is_processed || is_closed || svr_sock_ == INVALID_SOCKET || !connections_.set_phase(Phase::idle)) return;
    }
  }

  ConnectionSet connections_;
};

namespace {

HttpError make_body_size_error() {
  return {413,
          std::format("the body exceeds the limit of {} MiB; send smaller batches", HttpServer::max_body_mebibytes)};
}

void write_error(httplib::Response& response, int status, std::string_view message) {
  JsonWriter json;
  json.begin_object().add_member("error", message).end_object().end_line();
  response.status = status;
  response.set_content(json.get_text(), "application/json");
  if (status == 401) response.set_header("WWW-Authenticate", "Bearer");
  if (status == 503) response.set_header("Retry-After", "1");
}

void write_exception(const httplib::Request& /*request*/, httplib::Response& response,
                     const std::exception_ptr& exception_pointer) {
  try {
    std::rethrow_exception(exception_pointer);
  } catch (const HttpError& error) {
    write_error(response, error.status_code, error.what());
  } catch (const InputError& error) {
    write_error(response, 400, error.what());
  } catch (const StorageError& error) {
    write_error(response, 503, std::format("the request was not stored ({}); send it again", error.what()));
  } catch (const std::exception& error) {
    write_error(response, 500, error.what());
  }
}

void write_response(httplib::Response& response, HttpResponse result) {
  response.status = 200;
  response.set_content(std::move(result.body), result.content_type);
}

}  // namespace

struct HttpServer::Impl {
  std::map<std::string, std::string> methods_by_path;
  std::thread listener_thread;
  std::atomic<std::uint64_t> client_error_count = 0;
  std::atomic<std::uint64_t> server_error_count = 0;
  ThreadPerConnectionServer server;

  void validate_request(const httplib::Request& request, httplib::Response& response) const {
    const auto route = methods_by_path.find(request.path);
    if (route == methods_by_path.end()) throw HttpError(404, "there is no such route; /openapi.json lists them");
    if (route->second != (request.method == "HEAD" ? "GET" : request.method)) {
      response.set_header("Allow", route->second);
      throw HttpError(405, std::format("{} requires the method {}", route->first, route->second));
    }
    if (request.get_header_value_u64("Content-Length") > max_body_bytes) throw make_body_size_error();
    if (request.is_multipart_form_data()) throw HttpError(415, "send the JSON as the body itself, not in a form");
    // An unsatisfiable range would turn the response into an error after the state had changed.
    if (request.method == "POST" && !request.ranges.empty()) throw HttpError(416, "omit the Range header");
  }
};

HttpServer::HttpServer(Authorizer authorize) : impl_(std::make_unique<Impl>()) {
  httplib::Server& server = impl_->server;
  // The default, SO_REUSEPORT, would let a second server bind the same port and receive half of the requests.
  server.set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  server.set_tcp_nodelay(true);
  server.set_keep_alive_max_count(std::numeric_limits<int>::max());
  server.set_keep_alive_timeout(keep_alive_timeout_seconds);
  server.set_payload_max_length(max_body_bytes);
  server.set_default_headers({{"X-Content-Type-Options", "nosniff"}, {"Cache-Control", "no-store"}});
  server.set_exception_handler(write_exception);
  server.set_pre_routing_handler(
      [this, authorize = std::move(authorize)](const httplib::Request& request, httplib::Response& response) {
        try {
          authorize([&](const char* name) { return request.get_header_value(name); }, request.local_addr);
          impl_->validate_request(request, response);
          return httplib::Server::HandlerResponse::Unhandled;
        } catch (const HttpError& error) {
          write_error(response, error.status_code, error.what());
          return httplib::Server::HandlerResponse::Handled;
        }
      });
  server.set_error_handler([this](const httplib::Request& /*request*/, httplib::Response& response) {
    ++(response.status < 500 ? impl_->client_error_count : impl_->server_error_count);
    if (response.body.empty()) write_error(response, response.status, httplib::status_message(response.status));
  });
}

HttpServer::~HttpServer() {
  impl_->server.stop();
  if (impl_->listener_thread.joinable()) impl_->listener_thread.join();
  impl_->server.close_connections();
}

void HttpServer::add_get_route(const std::string& path, std::function<HttpResponse(const FieldLookup&)> handler) {
  impl_->methods_by_path[path] = "GET";
  impl_->server.Get(
      path, [this, handler = std::move(handler)](const httplib::Request& request, httplib::Response& response) {
        response.set_header("Content-Security-Policy",
                            "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'");
        const auto get_parameter = [&](const char* name) { return request.get_param_value(name); };
        write_response(response, impl_->server.run_handler([&] { return handler(get_parameter); }));
      });
}

void HttpServer::add_post_route(const std::string& path, std::function<HttpResponse(std::string_view)> handler) {
  impl_->methods_by_path[path] = "POST";
  // The handler reads the body itself, because the library would parse a plain `curl -d` body as a form and limit it to
  // 8 KiB.
  impl_->server.Post(
      path, [this, handler = std::move(handler)](const httplib::Request& /*request*/, httplib::Response& response,
                                                 const httplib::ContentReader& read_content) {
        std::string body;
        const bool is_complete = read_content(
            [&](const char* bytes, std::size_t size) { return body.append(bytes, size).size() <= max_body_bytes; });
        if (response.status == 413 || body.size() > max_body_bytes) throw make_body_size_error();
        if (!is_complete)
          throw HttpError(400, "the body is truncated or compressed; send it complete and uncompressed");
        write_response(response, impl_->server.run_handler([&] { return handler(body); }));
      });
}

int HttpServer::start_listening(const std::string& host, int port) {
  httplib::Server& server = impl_->server;
  const int bound_port = port == 0 ? server.bind_to_any_port(host) : (server.bind_to_port(host, port) ? port : -1);
  if (bound_port < 0) {
    throw InputError(
        std::format("cannot listen on port {} of {}: the port is in use or reserved, or the address is not this "
                    "machine's; change --port or --host",
                    port, host));
  }
  impl_->listener_thread = std::thread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return bound_port;
}

bool HttpServer::is_running() const { return impl_->server.is_running(); }
std::uint64_t HttpServer::get_client_error_count() const { return impl_->client_error_count; }
std::uint64_t HttpServer::get_server_error_count() const { return impl_->server_error_count; }

}  // namespace askwhen::cli
