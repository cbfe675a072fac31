#include <algorithm>
#include <utility>

#include "askwhen/error.h"
#include "base/class_counter.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "learner/outlier_notices.h"
#include "report/output.h"
#include "routes.h"
#include "session/atomic_batch.h"
#include "session/item_json.h"

namespace askwhen::cli {
namespace {

using EntryVisitor = std::function<void(std::size_t entry_index)>;
/// Writes the members of one entry's result object.
using ResultWriter = std::function<void(std::size_t entry_index, JsonWriter& json)>;

/// The entries of a request body, which holds either a single entry or an array of entries.
class RequestBatch {
 public:
  enum class SingleEntry : std::uint8_t { member_value, entire_body };

  /// A body with the key `single_key` holds one entry, which `single_entry` locates. An array is under `array_key`.
  RequestBatch(std::string_view body, const char* single_key, const char* array_key,
               SingleEntry single_entry = SingleEntry::member_value) {
    const auto members = split_json_object(body);
    const auto array_member = members.find(array_key);
    const auto single_member = members.find(single_key);
    if ((array_member == members.end()) == (single_member == members.end())) {
      throw InputError(std::format(R"(the body requires either "{}" or "{}")", single_key, array_key));
    }
    if (single_member != members.end()) {
      entries_ = {single_entry == SingleEntry::entire_body ? body : single_member->second};
      return;
    }
    array_key_ = array_key;
    entries_ = split_json_array(array_member->second);
    if (entries_.size() > max_batch_size) {
      throw HttpError(413, std::format("the batch exceeds the limit of {} entries; split it", max_batch_size));
    }
  }

  std::string_view operator[](std::size_t i) const { return entries_[i]; }

  std::vector<Item> parse_items(const Schema& schema) const {
    std::vector<Item> items;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      visit_entry(i, [&](std::size_t) { items.push_back(parse_item_json(entries_[i], schema)); });
    }
    return items;
  }

  /// Processes the entries as an atomic batch, and returns their results.
  HttpResponse process_entries(const EntryVisitor& validate_entry, const ResultWriter& apply_entry) const {
    JsonWriter json;
    if (array_key_ != nullptr) json.begin_object().add_key("results").begin_array();
    const auto write_result = [&](std::size_t i) {
      apply_entry(i, json.begin_object());
      json.end_object();
    };
    apply_atomic_batch(
        entries_.size(), [&](std::size_t i) { visit_entry(i, validate_entry); },
        [&](std::size_t i) { visit_entry(i, write_result); });
    if (array_key_ != nullptr) json.end_array().end_object();
    return {json.end_line().get_text()};
  }

 private:
  /// Calls `visit`, and prefixes the message of an InputError with the entry's location in the array.
  template <class Visitor>
  void visit_entry(std::size_t i, const Visitor& visit) const {
    const auto add_location = [&](const char* message) {
      return array_key_ == nullptr ? message : std::format("{}[{}]: {}", array_key_, i, message);
    };
    try {
      visit(i);
    } catch (const HttpError& error) {
      throw HttpError(error.status_code, add_location(error.what()));
    } catch (const InputError& error) {
      throw InputError(add_location(error.what()));
    }
  }

  const char* array_key_ = nullptr;  ///< Null for a single entry.
  std::vector<std::string_view> entries_;
};

/// Returns the record of the ticket with the number in `json`.
Record get_issued_record(const State& state, std::string_view json) {
  const std::uint64_t number = std::to_underlying(parse_ticket_json(json));
  std::optional<Record> record = find_numbered_record(state, number);
  if (!record) throw HttpError(404, format_unknown_ticket_error(number));
  return std::move(*record);
}

const char* get_receipt_name(LabelOutcome outcome) {
  if (outcome == LabelOutcome::added) return "fresh";
  return outcome == LabelOutcome::duplicate ? "repeated" : "corrected";
}

HttpResponse handle_observe(Session& session, StreamObserver& observer, std::string_view body) {
  const RequestBatch batch(body, "item", "items");
  const std::vector<Item> items = batch.parse_items(session.get_schema());
  HttpResponse response;
  std::uint64_t max_ticket_number = 0;
  session.update_state([&](State& state) {
    Durability durability = Durability::deferred;
    const auto validate_item = [&](std::size_t i) { state.get_learner().validate_input(items[i]); };
    response = batch.process_entries(validate_item, [&](std::size_t i, JsonWriter& json) {
      const ServedStep step = observer.observe_item(state, items[i]);
      json.add_member("ask", step.ticket_number.has_value()).add_member("probability", step.probability);
      if (step.ticket_number) {
        json.add_member("ticket", *step.ticket_number);
        max_ticket_number = std::max(max_ticket_number, *step.ticket_number);
        durability = Durability::committed;
      }
      write_decision_members(json, state.get_learner(), items[i].id, step.decision);
      json.add_member("source", get_source_name(step.source));
    });
    return durability;
  });
  if (max_ticket_number > 0) observer.confirm_ticket(max_ticket_number);
  return response;
}

HttpResponse handle_decide(Session& session, ReadFallback& reader, std::string_view body) {
  const RequestBatch batch(body, "item", "items");
  const std::vector<Item> items = batch.parse_items(session.get_schema());
  return reader.read_state([&](const State& state) {
    const Learner& learner = state.get_learner();
    // `Learner::decide` validates its item and changes nothing, so no separate validation pass is needed.
    const auto skip_validation = [](std::size_t) {};
    StoredLabelFinder stored_labels(state);
    return batch.process_entries(skip_validation, [&](std::size_t i, JsonWriter& json) {
      Decision decision = learner.decide(items[i]);
      const DecisionSource source = stored_labels.apply_stored_label(items[i], decision);
      write_decision_members(json, learner, items[i].id, decision);
      json.add_member("source", get_source_name(source));
    });
  });
}

HttpResponse handle_answer(Session& session, std::string_view body) {
  const RequestBatch batch(body, "ticket", "answers", RequestBatch::SingleEntry::entire_body);
  HttpResponse response;
  session.update_state([&](State& state) {
    const TicketNumbering numbering(state);
    std::vector<std::pair<Ticket, Label>> answers;
    const Learner& learner = state.get_learner();
    ClassCounter class_counter(learner.get_classes());
    const auto parse_answer = [&](std::size_t i) {
      const auto members = split_json_object(batch[i]);
      if (!members.contains("ticket") || !members.contains("label")) {
        throw InputError(R"(an answer requires "ticket" and "label")");
      }
      const Ticket ticket = get_issued_record(state, members.at("ticket")).ticket.value_or(Ticket{});
      answers.emplace_back(ticket, parse_label_json(members.at("label"), learner));
      class_counter.add_label(answers.back().second);
    };
    response = batch.process_entries(parse_answer, [&](std::size_t i, JsonWriter& json) {
      const auto& [ticket, label] = answers[i];
      json.add_member("ticket", numbering.get_number(ticket));
      const std::vector<LabelOutlier> known_outliers = learner.get_model().list_outliers();
      json.add_member("receipt", get_receipt_name(state.answer(ticket, label)));
      if (const auto notices = format_new_outlier_notices(learner, known_outliers); !notices.empty())
        json.add_member("warnings", notices);
    });
    // A repeated answer also waits for the commit, because the original answer may still be uncommitted.
    return Durability::committed;
  });
  return response;
}

HttpResponse handle_cancel(Session& session, std::string_view body) {
  const RequestBatch batch(body, "ticket", "tickets");
  const auto members = split_json_object(body);
  const std::string_view served_json = members.contains("served") ? members.at("served") : "true";
  if (served_json != "true" && served_json != "false") throw InputError(R"("served" must be true or false)");
  const auto close_ticket = served_json == "true" ? &State::cancel : &State::withdraw;
  HttpResponse response;
  session.update_state([&](State& state) {
    const TicketNumbering numbering(state);
    std::vector<Ticket> tickets;
    const auto parse_unlabeled_ticket = [&](std::size_t i) {
      const Record record = get_issued_record(state, batch[i]);
      tickets.push_back(record.ticket.value_or(Ticket{}));
      if (record.label) {
        throw HttpError(409, std::format("ticket {} already has a label; to correct it, answer again", batch[i]));
      }
    };
    response = batch.process_entries(parse_unlabeled_ticket, [&](std::size_t i, JsonWriter& json) {
      (state.*close_ticket)(tickets[i]);
      json.add_member("ticket", numbering.get_number(tickets[i])).add_member("cancelled", true);
    });
    return Durability::committed;
  });
  return response;
}

}  // namespace

void add_post_routes(HttpServer& server, Session& session, StreamObserver& observer, ReadFallback& reader) {
  server.add_post_route("/observe", std::bind_front(handle_observe, std::ref(session), std::ref(observer)));
  server.add_post_route("/decide", std::bind_front(handle_decide, std::ref(session), std::ref(reader)));
  server.add_post_route("/answer", std::bind_front(handle_answer, std::ref(session)));
  server.add_post_route("/cancel", std::bind_front(handle_cancel, std::ref(session)));
}

}  // namespace askwhen::cli
