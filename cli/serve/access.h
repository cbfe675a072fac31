#pragma once

#include <string>
#include <vector>

#include "../arguments.h"
#include "http.h"

namespace askwhen::cli {

/// Authorizes requests by Host, Origin and bearer token. On loopback the threats are cross-site requests and DNS
/// rebinding from a page in the user's browser.
class AccessPolicy {
 public:
  /// Throws InputError if the token is invalid, or if there is none and a host is not a loopback address.
  explicit AccessPolicy(const ServeOptions& options);

  /// Throws HttpError unless the request, received on `local_address`, is authorized.
  void operator()(const FieldLookup& get_header, const std::string& local_address) const;

 private:
  std::string token_;
  std::vector<std::string> allowed_hosts_;
};

}  // namespace askwhen::cli
