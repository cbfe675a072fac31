#include "access.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen::cli {
namespace {

/// The minimum rejects trivially guessable tokens, and the maximum bounds the read of the token file.
constexpr std::size_t min_token_length = 8;
constexpr std::size_t max_token_length = 4096;

std::string convert_to_lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

bool is_loopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET;
  return host == "localhost" || host == "::1";
}

/// Returns the host part of "name", "name:port" or "[address]:port".
std::string strip_port(const std::string& host) {
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
}

std::optional<std::string> read_token(const std::optional<std::string>& path) {
  if (!path) {
    const char* environment_value = std::getenv("ASKWHEN_TOKEN");
    return environment_value == nullptr ? std::nullopt : std::optional<std::string>(environment_value);
  }
  std::ifstream file(*path);
  if (!file) throw InputError(std::format("cannot read the token file {}; check the path", *path));
  std::string token(max_token_length + 3, '\0');
  token.resize(static_cast<std::size_t>(file.read(token.data(), std::ssize(token)).gcount()));
  return token.erase(token.find_last_not_of("\r\n") + 1);
}

/// Compares in constant time: the duration depends only on the length of `candidate`.
bool matches_secret(std::string_view candidate, std::string_view secret) {
  volatile std::size_t difference = candidate.size() ^ secret.size();
  for (std::size_t i = 0; i < candidate.size(); ++i) {
    difference = difference | static_cast<unsigned char>(candidate[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

}  // namespace

AccessPolicy::AccessPolicy(const ServeOptions& options) : allowed_hosts_{convert_to_lower_case(options.host)} {
  for (const std::string& host : options.allowed_hosts)
    allowed_hosts_.push_back(strip_port(convert_to_lower_case(host)));
  const std::optional<std::string> token = read_token(options.token_file);
  if (!token && std::ranges::all_of(allowed_hosts_, is_loopback)) return;
  if (!token) {
    throw InputError(
        "other machines could reach this server, so it requires a token; set ASKWHEN_TOKEN or --token-file");
  }
  token_ = *token;
  const auto is_visible_ascii = [](char c) { return c > ' ' && c <= '~'; };
  if (token_.size() < min_token_length || token_.size() > max_token_length ||
      !std::ranges::all_of(token_, is_visible_ascii)) {
    throw InputError(
        std::format("the token must be {} to {} ASCII characters with no spaces; `openssl rand -hex 16` makes one",
                    min_token_length, max_token_length));
  }
}

void AccessPolicy::operator()(const FieldLookup& get_header, const std::string& local_address) const {
  const std::string host = convert_to_lower_case(get_header("Host"));
  const std::string host_name = strip_port(host);
  // A dual-stack socket reports an IPv4 address in its IPv4-mapped form.
  const bool is_local_address =
      host_name == local_address || "::ffff:" + host_name == local_address || is_loopback(host_name);
  if (!is_local_address && !std::ranges::contains(allowed_hosts_, host_name)) {
    throw HttpError(403, "the Host header is not a name of this server; if it should be, pass it to --allow-host");
  }
  const std::string origin = convert_to_lower_case(get_header("Origin"));
  const std::string fetch_site = get_header("Sec-Fetch-Site");
  if ((!origin.empty() && origin != "http://" + host && origin != "https://" + host) ||
      (!fetch_site.empty() && fetch_site != "same-origin" && fetch_site != "none")) {
    throw HttpError(403, "cross-site requests are rejected; use an HTTP client, or enter the URL directly");
  }
  if (token_.empty()) return;
  const std::string credentials = get_header("Authorization");
  constexpr std::string_view scheme = "bearer ";
  if (!convert_to_lower_case(credentials).starts_with(scheme) ||
      !matches_secret(credentials.substr(scheme.size()), token_)) {
    throw HttpError(401, "the token is missing or invalid; send the header Authorization: Bearer TOKEN");
  }
}

}  // namespace askwhen::cli
