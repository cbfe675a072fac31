#include "session/run/query_dispatcher.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "learner/outlier_notices.h"
#include "session/item_json.h"
#include "session/ticket_numbering.h"

namespace askwhen {
namespace {

/// Limits the teacher output that an error message quotes.
constexpr std::size_t max_excerpt_bytes = 200;
/// This many consecutive failed queries indicate a persistent teacher failure, so the run stops even with --keep-going.
constexpr unsigned max_consecutive_failures = 10;
// The retry delay doubles from the initial value up to the maximum.
constexpr double initial_backoff_seconds = 0.25;
constexpr double max_backoff_seconds = 60;
/// Trades the shutdown latency against the loss of labels that the teacher is still computing.
constexpr double drain_timeout_seconds = 2;
constexpr std::chrono::milliseconds drain_poll_timeout(50);

std::string make_excerpt(std::string_view text) {
  return std::string(text.substr(0, max_excerpt_bytes)) + (text.size() > max_excerpt_bytes ? "..." : "");
}

std::chrono::steady_clock::time_point compute_deadline(double seconds) {
  return std::chrono::steady_clock::now() + std::chrono::microseconds(std::llround(seconds * 1e6));
}

}  // namespace

void QueryDispatcher::send_due_requests() {
  std::size_t request_count = 0;
  for (auto& [ticket, request] : requests_) {
    if (++request_count > options_.max_concurrent_queries) return;
    if (Clock::now() < request.deadline) continue;
    if (request.is_sent) {
      handle_failure(ticket, std::format("no reply in {} s (--timeout); the teacher must flush each line",
                                         options_.timeout_seconds));
      return;
    }
    JsonWriter json;
    json.begin_object().add_member("ticket", TicketNumbering(state_).get_number(ticket)).add_key("item");
    write_item(json, state_.get_learner().get_schema(), state_.get_learner().get_pending_queries().at(ticket).item);
    teacher_.send_line(json.end_object().get_text());
    request.is_sent = true;
    request.deadline =
        options_.timeout_seconds > 0 ? compute_deadline(options_.timeout_seconds) : Clock::time_point::max();
  }
}

void QueryDispatcher::handle_failure(Ticket ticket, std::string_view reason) {
  const auto entry = requests_.find(ticket);
  if (entry == requests_.end() || !entry->second.is_sent || is_draining_) return;
  Request& request = entry->second;
  request.is_sent = false;
  const auto ticket_number = TicketNumbering(state_).get_number(ticket);
  if (request.retry_count < options_.max_retries) {
    const double backoff_seconds =
        std::min(max_backoff_seconds, initial_backoff_seconds * std::exp2(request.retry_count++));
    on_notice_(std::format("Ticket {}: {}. Retrying in {} s.", ticket_number, reason, backoff_seconds));
    request.deadline = compute_deadline(backoff_seconds);
    return;
  }
  const std::string message = std::format("the teacher failed on ticket {}: {}", ticket_number, reason);
  if (!options_.cancels_failed_queries)
    throw TeacherError(message + ". --keep-going would cancel the ticket and continue");
  if (++consecutive_failure_count_ == max_consecutive_failures) {
    throw TeacherError(std::format("{}. There were {} consecutive failures", message, max_consecutive_failures));
  }
  on_notice_(std::format("Ticket {} is cancelled: {}.", ticket_number, reason));
  state_.cancel(ticket);
  commit_state_();
  requests_.erase(entry);
  ++failure_count_;
}

void QueryDispatcher::handle_reply(std::string_view line) {
  if (line.find_first_not_of(" \t\r") == std::string_view::npos) return;
  Ticket ticket{};
  try {
    auto members = split_json_object(line);
    std::erase_if(members, [](const auto& member) { return member.second == "null"; });
    if (!members.contains("ticket") || members.contains("label") == members.contains("error")) {
      throw InputError(R"(a reply requires "ticket", and either "label" or "error".)");
    }
    const std::uint64_t ticket_number = std::to_underlying(parse_ticket_json(members["ticket"]));
    const std::optional<Record> record = find_numbered_record(state_, ticket_number);
    if (!record) throw InputError(format_unknown_ticket_error(ticket_number));
    ticket = record->ticket.value_or(Ticket{});
    if (members.contains("error")) {
      handle_failure(ticket, make_excerpt(members["error"]));
      return;
    }
    // A retried query can be answered twice. The first label may already have been served, so it is kept.
    if (record->label) return;
    const std::vector<LabelOutlier> known_outliers = state_.get_learner().get_model().list_outliers();
    state_.answer(ticket, parse_label_json(members["label"], state_.get_learner()));
    for (const std::string& notice : format_new_outlier_notices(state_.get_learner(), known_outliers))
      on_notice_("Warning: " + notice);
  } catch (const InputError& error) {
    std::string_view cause = error.what();
    if (cause.ends_with('.')) cause.remove_suffix(1);
    throw TeacherError(std::format("the teacher wrote `{}`: {}", make_excerpt(line), cause));
  }
  commit_state_();
  requests_.erase(ticket);
  consecutive_failure_count_ = 0;
  ++answer_count_;
}

void QueryDispatcher::poll_replies(std::chrono::milliseconds timeout) {
  // Buffered replies are read before deadlines are checked, so time spent on other work causes no timeout.
  std::optional<std::string> line = teacher_.receive_line({});
  if (!line) {
    send_due_requests();
    if (!requests_.empty()) line = teacher_.receive_line(timeout);
  }
  if (line) handle_reply(*line);
}

void QueryDispatcher::drain_replies() {
  is_draining_ = true;
  teacher_.close_stdin();
  try {
    for (const auto drain_deadline = compute_deadline(drain_timeout_seconds); Clock::now() < drain_deadline;) {
      const auto line = teacher_.receive_line(drain_poll_timeout);
      try {
        if (line) handle_reply(*line);
      } catch (const TeacherError&) {
        continue;  // The invalid reply is skipped, because a later line may be valid.
      }
    }
  } catch (const TeacherError&) {
    return;  // The teacher's output normally ends during shutdown, so this error is ignored.
  }
}

}  // namespace askwhen
