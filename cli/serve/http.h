#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "askwhen/error.h"

// Wraps cpp-httplib, which is slow to compile and is therefore included only by http.cpp.
namespace askwhen::cli {

struct HttpResponse {
  std::string body;
  const char* content_type = "application/json";
};

/// A client error with a specific 4xx status. Any other InputError gives status 400, a StorageError 503, and any other
/// exception 500.
class HttpError : public InputError {
 public:
  HttpError(int code, const std::string& message) : InputError(message), status_code(code) {}
  int status_code;
};

/// Returns the value of a header or query parameter, or an empty string if it is absent.
using FieldLookup = std::function<std::string(const char* name)>;

class HttpServer {
 public:
  static constexpr std::size_t max_body_mebibytes = 16;
  static constexpr std::size_t max_body_bytes = max_body_mebibytes << 20U;

  /// Called before a request's body is read. Throws HttpError to reject the request.
  using Authorizer = std::function<void(const FieldLookup& get_header, const std::string& local_address)>;

  explicit HttpServer(Authorizer authorize);
  /// Waits for the requests in progress.
  ~HttpServer();

  void add_get_route(const std::string& path, std::function<HttpResponse(const FieldLookup& get_parameter)> handler);
  void add_post_route(const std::string& path, std::function<HttpResponse(std::string_view body)> handler);
  /// Starts serving on background threads, and returns the bound port. A `port` of 0 selects an unused port.
  int start_listening(const std::string& host, int port);
  bool is_running() const;
  /// Return the numbers of the responses with a 4xx and a 5xx status.
  std::uint64_t get_client_error_count() const;
  std::uint64_t get_server_error_count() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace askwhen::cli
