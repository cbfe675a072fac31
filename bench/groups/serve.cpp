#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>

#include "driver.h"

// HTTP load generator. It shares CPU cores with the server, so it uses one thread and preformatted requests.
namespace askwhen::bench {
namespace {

using LoadClock = std::chrono::steady_clock;

std::string format_post_request(const std::string& path, const std::string& body) {
  return "POST " + path + " HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: " +
         std::to_string(body.size()) + "\r\n\r\n" + body;
}

/// A loopback HTTP connection with at most one request in flight.
class Connection {
 public:
  std::size_t row_index = 0;
  bool is_answer_request = false;

  explicit Connection(std::uint16_t port) : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    const int option_enabled = 1;
    if (socket_ < 0 || setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &option_enabled, sizeof option_enabled) != 0 ||
        connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw std::runtime_error("cannot connect to the server");
    }
  }

  pollfd make_pollfd() const { return {socket_, POLLIN, 0}; }
  double get_elapsed_seconds() const { return std::chrono::duration<double>(LoadClock::now() - send_time_).count(); }

  void send_request(const std::string& request) {
    reply_.clear();
    send_time_ = LoadClock::now();
    if (::write(socket_, request.data(), request.size()) != std::ssize(request))
      throw std::runtime_error("send failed");
  }

  /// Reads the available bytes, and returns the reply if it is complete or nullptr otherwise. A reply body is one line
  /// of JSON.
  const std::string* receive_reply() {
    std::array<char, 4096> buffer{};
    const ssize_t byte_count = ::read(socket_, buffer.data(), buffer.size());
    if (byte_count <= 0) throw std::runtime_error("the server closed a connection");
    return reply_.append(buffer.data(), static_cast<std::size_t>(byte_count)).ends_with("}\n") ? &reply_ : nullptr;
  }

 private:
  int socket_;
  std::string reply_;
  LoadClock::time_point send_time_;
};

/// Formats one /observe request per row. The last column of `rows` is the class, and is omitted.
std::vector<std::string> make_observe_requests(const Matrix& rows) {
  std::vector<std::string> requests;
  for (std::size_t i = 0; i < rows.get_row_count(); ++i) {
    std::string item;
    for (std::size_t j = 0; j + 1 < rows.get_column_count(); ++j) {
      item += (j == 0 ? "\"x" : ",\"x") + std::to_string(j) + "\":" + std::to_string(rows(i, j));
    }
    requests.push_back(format_post_request("/observe", "{\"item\":{" + item + "}}"));
  }
  return requests;
}

const Case serve_case("serve", [] {
  const Matrix rows = read_matrix("rows");
  const std::vector<std::string> requests = make_observe_requests(rows);
  const auto port = static_cast<std::uint16_t>(read_matrix("port")(0, 0));
  const auto connection_count = static_cast<std::size_t>(read_matrix("connection_count")(0, 0));
  const auto deadline = LoadClock::now() + std::chrono::duration<double>(read_matrix("seconds")(0, 0));
  std::vector<Connection> connections;
  std::vector<pollfd> poll_descriptors;
  std::size_t request_count = 0;
  const auto send_observe_request = [&](Connection& connection) {
    connection.row_index = request_count++ % requests.size();
    connection.send_request(requests[connection.row_index]);
  };
  while (connections.size() < connection_count) {
    poll_descriptors.push_back(connections.emplace_back(port).make_pollfd());
    send_observe_request(connections.back());
  }

  Matrix observe_latencies;
  Matrix answer_latencies;
  double error_count = 0;
  for (std::size_t active_count = connection_count; active_count > 0;) {
    if (poll(poll_descriptors.data(), connection_count, 60'000) <= 0)
      throw std::runtime_error("timed out waiting for a reply");
    for (std::size_t k = 0; k < connection_count; ++k) {
      Connection& connection = connections[k];
      const std::string* reply = poll_descriptors[k].revents == 0 ? nullptr : connection.receive_reply();
      if (reply == nullptr) continue;
      (connection.is_answer_request ? answer_latencies : observe_latencies)
          .append_row(Vector{connection.get_elapsed_seconds()});
      error_count += !reply->starts_with("HTTP/1.1 200");
      constexpr std::string_view ticket_key = "\"ticket\":";
      const std::size_t ticket_offset = reply->find(ticket_key);
      connection.is_answer_request = !connection.is_answer_request && ticket_offset != std::string::npos;
      if (connection.is_answer_request) {
        const std::string ticket_field = reply->substr(ticket_offset, reply->find(',', ticket_offset) - ticket_offset);
        const char* label = rows(connection.row_index, rows.get_column_count() - 1) > 0 ? "yes" : "no";
        connection.send_request(format_post_request("/answer", "{" + ticket_field + R"(,"label":")" + label + "\"}"));
      } else if (LoadClock::now() < deadline) {
        send_observe_request(connection);
      } else {
        poll_descriptors[k].fd = -1;
        --active_count;
      }
    }
  }
  write_result("observe_latencies", observe_latencies);
  write_result("answer_latencies", answer_latencies);
  write_result("error_count", error_count);
});

}  // namespace
}  // namespace askwhen::bench
