#pragma once

#include "http.h"
#include "read_fallback.h"
#include "session/session.h"
#include "session/stream_observer.h"

namespace askwhen::cli {

/// Bounds the time for which one request holds the session's mutex.
constexpr std::size_t max_batch_size = 10'000;

/// Adds POST /observe, /decide, /answer and /cancel.
void add_post_routes(HttpServer& server, Session& session, StreamObserver& observer, ReadFallback& reader);

/// Adds GET /, /status, /pending, /metrics and /openapi.json. The report at / displays `command_line`.
void add_get_routes(HttpServer& server, const Schema& schema, ReadFallback& reader, const std::string& command_line);

/// Formats the status of `state` and the error counts of `server` in the Prometheus text format.
std::string format_prometheus_metrics(const State& state, const HttpServer& server);

/// Returns the OpenAPI 3.1 description, with the columns of `schema` as the properties of an item.
std::string format_openapi_json(const Schema& schema, const Task& task);

}  // namespace askwhen::cli
