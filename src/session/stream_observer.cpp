#include "session/stream_observer.h"

#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "askwhen/row_key.h"
#include "learner/decision_value.h"

namespace askwhen {
namespace {

/// Holds about 100,000 results of two classes, which outlasts a client's retries at thousands of requests a second.
constexpr std::size_t max_recent_result_bytes = std::size_t{16} << 20U;
/// Bounds the cost of an item whose id recurs with other features, such as a customer's id.
constexpr std::size_t max_compared_record_count = 16;

std::uint64_t compute_item_hash(const Item& item) {
  return XXH3_64bits_withSeed(item.id.data(), item.id.size(), compute_content_hash(item));
}

Decision make_decision(const Vector& mean, const Vector& solution) {
  Decision decision;
  decision.prediction.mean = mean;
  decision.solution = solution;
  return decision;
}

}  // namespace

std::size_t StreamObserver::RecentResult::get_byte_count() const {
  // The approximate size of an index entry and of the allocator's headers.
  constexpr std::size_t overhead_bytes = 64;
  return sizeof(RecentResult) + overhead_bytes + sizeof(double) * (mean.size() + solution.size());
}

std::optional<ServedStep> StreamObserver::find_earlier_result(const State& state, const Item& item) {
  const Learner& learner = state.get_learner();
  if (const std::optional<Record> record = find_item_record(state, item, max_compared_record_count)) {
    if (record->label) {
      ServedStep step{.decision = learner.decide(item)};
      if (serves_stored_labels(learner) || state.get_task().settings.goal.cascade == true) {
        step.decision.solution = solve_for_label(learner, *record->label);
        step.source = DecisionSource::stored;
      }
      return step;
    }
    const PendingQuery& query = learner.get_pending_queries().at(record->ticket.value_or(Ticket{}));
    return ServedStep{make_decision(query.prediction, query.solution), query.probability,
                      TicketNumbering(state).get_number(query.ticket)};
  }
  // A rollback discards the latest items, which must then be observed again.
  for (; !results_.empty() && results_.back().item_number > learner.get_item_count(); results_.pop_back())
    remove_from_index(results_.back());
  const auto entry = results_by_hash_.find(compute_item_hash(item));
  if (entry == results_by_hash_.end()) return std::nullopt;
  const RecentResult& result = *entry->second;
  if (!validate_result_classes(learner.get_classes())) return std::nullopt;
  return ServedStep{make_decision(result.mean, result.solution), result.probability};
}

bool StreamObserver::validate_result_classes(const std::vector<std::string>& classes) {
  const bool is_valid = std::ranges::starts_with(classes, result_classes_);
  if (!is_valid) clear_results();
  result_classes_ = classes;
  return is_valid;
}

void StreamObserver::invalidate_cache() { std::atomic_ref(is_invalidated_).store(true); }

void StreamObserver::apply_invalidation() {
  const std::atomic_ref is_invalidated(is_invalidated_);
  if (!is_invalidated.load() || !is_invalidated.exchange(false) || !watermark_) return;
  clear_results();
  watermark_->require_verification();
}

void StreamObserver::remove_from_index(const RecentResult& result) {
  byte_count_ -= result.get_byte_count();
  results_by_hash_.erase(result.item_hash);
}

void StreamObserver::add_result(RecentResult result) {
  const RecentResult& stored_result = results_.emplace_back(std::move(result));
  results_by_hash_[stored_result.item_hash] = &stored_result;
  byte_count_ += stored_result.get_byte_count();
  for (; byte_count_ > max_recent_result_bytes; results_.pop_front()) remove_from_index(results_.front());
}

ServedStep StreamObserver::observe_item(State& state, const Item& item) {
  apply_invalidation();
  if (!item.id.empty()) {
    if (std::optional<ServedStep> step = find_earlier_result(state, item)) return std::move(*step);
  }
  prepare_tickets(state);
  const Step& step = state.observe(item);
  ServedStep served_step{make_decision(step.prediction.mean, step.solution), step.probability};
  if (step.ticket) {
    served_step.ticket_number = TicketNumbering(state).get_number(*step.ticket);
  } else if (!item.id.empty()) {
    const std::vector<std::string>& classes = state.get_learner().get_classes();
    if (classes.size() != result_classes_.size()) validate_result_classes(classes);
    add_result({compute_item_hash(item), state.get_learner().get_item_count(), step.prediction.mean, step.solution,
                step.probability});
  }
  return served_step;
}

void StreamObserver::prepare_tickets(State& state) {
  apply_invalidation();
  if (watermark_) watermark_->skip_issued_numbers(state);
}

void StreamObserver::confirm_ticket(std::uint64_t ticket_number) const {
  if (watermark_) watermark_->store_number(ticket_number);
}

void StreamObserver::clear_results() {
  results_.clear();
  results_by_hash_.clear();
  byte_count_ = 0;
}

}  // namespace askwhen
