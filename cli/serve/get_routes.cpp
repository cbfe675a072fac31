#include <algorithm>
#include <chrono>
#include <utility>

#include "base/format.h"
#include "base/json_writer.h"
#include "report/status.h"
#include "routes.h"
#include "session/item_json.h"

namespace askwhen::cli {
namespace {

/// Bounds the size of a /pending response, together with `HttpServer::max_body_bytes`.
constexpr std::size_t max_tickets_per_page = 1000;

/// Formats one page of the pending tickets whose numbers exceed `previous_number`, in ascending order.
std::string format_pending_page(const State& state, std::uint64_t previous_number) {
  const auto& pending_queries = state.get_learner().get_pending_queries();
  JsonWriter json;
  json.begin_object().add_key("tickets").begin_array();
  const TicketNumbering numbering(state);
  auto entry = std::ranges::upper_bound(pending_queries, previous_number, {},
                                        [&](const auto& query) { return numbering.get_number(query.first); });
  for (std::size_t i = 0; entry != pending_queries.end() && i < max_tickets_per_page; ++entry, ++i) {
    if (json.get_text().size() >= HttpServer::max_body_bytes) break;
    const auto& [ticket, query] = *entry;
    const Record record = state.find_record(ticket).value_or(Record{});
    json.begin_object().add_member("ticket", numbering.get_number(ticket));
    json.add_member("asked_at",
                    std::format("{:%FT%T}Z", std::chrono::sys_seconds(std::chrono::seconds(record.query_time))));
    json.add_member("probability", record.query_probability).add_key("item");
    write_item(json, state.get_learner().get_schema(), query.item);
    json.end_object();
  }
  json.end_array().add_member("pending", pending_queries.size()).add_member("more", entry != pending_queries.end());
  return json.end_object().end_line().get_text();
}

}  // namespace

void add_get_routes(HttpServer& server, const Schema& schema, ReadFallback& reader, const std::string& command_line) {
  server.add_get_route("/", [&reader, command_line](const FieldLookup& /*get_parameter*/) {
    return reader.read_committed_state([&](const State& state) {
      Report report = make_status_report(state);
      report.command = command_line;
      return HttpResponse{render_html(report), "text/html; charset=utf-8"};
    });
  });
  server.add_get_route("/status", [&reader](const FieldLookup& /*get_parameter*/) {
    return reader.read_committed_state(
        [](const State& state) { return HttpResponse{format_status_json(state) + '\n'}; });
  });
  server.add_get_route("/pending", [&reader](const FieldLookup& get_parameter) {
    const std::string text = get_parameter("after");
    const std::uint64_t previous_number = text.empty() || text == "0" ? 0 : std::to_underlying(parse_ticket_json(text));
    return reader.read_committed_state(
        [&](const State& state) { return HttpResponse{format_pending_page(state, previous_number)}; });
  });
  server.add_get_route("/metrics", [&reader, &server](const FieldLookup& /*get_parameter*/) {
    return reader.read_committed_state([&](const State& state) {
      return HttpResponse{format_prometheus_metrics(state, server), "text/plain; version=0.0.4; charset=utf-8"};
    });
  });
  server.add_get_route("/openapi.json", [&reader, schema](const FieldLookup& /*get_parameter*/) {
    return reader.read_committed_state(
        [&](const State& state) { return HttpResponse{format_openapi_json(schema, state.get_task())}; });
  });
}

}  // namespace askwhen::cli
