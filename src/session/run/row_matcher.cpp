#include "session/run/row_matcher.h"

#include <cstdlib>

#include "askwhen/row_key.h"
#include "session/stored_labels.h"

namespace askwhen {
namespace {

std::uint64_t compute_identity_hash(const std::string& identity) { return std::hash<std::string>()(identity); }

}  // namespace

RowMatcher::RowMatcher(const State& state) : state_(state) {
  const RecordIndex record_index(state);
  state.for_each_record([&](const Record& record) {
    const std::string identity = make_row_identity(record.item);
    const auto [counter, is_new] = duplicate_counters_.try_emplace(compute_identity_hash(identity));
    if (!is_new) return;
    if (const std::size_t separator_index = record.key.find('@');
        record.item.id.empty() && separator_index != std::string::npos) {
      counter->second.first_row_number = std::strtoull(&record.key[separator_index + 1], nullptr, 10);
    }
    for (const auto& [duplicate_index, duplicate] : record_index.find_records(identity)) {
      tickets_[{counter->first, duplicate_index}] = duplicate.ticket;
    }
  });
}

void RowMatcher::add_row(const Item& item) {
  ++row_number_;
  const std::string identity = make_row_identity(item);
  row_id_ = {compute_identity_hash(identity), item.id.empty() ? 0 : compute_content_hash(item)};
  const auto counter_entry = duplicate_counters_.find(row_id_.first);
  has_records_ = counter_entry != duplicate_counters_.end();
  is_before_first_query_ = false;
  if (has_records_ && item.id.empty()) {
    DuplicateCounter& counter = counter_entry->second;
    if (row_number_ == counter.first_row_number) counter.occurrence_count = 0;
    is_before_first_query_ = row_number_ < counter.first_row_number;
    row_id_.second = counter.occurrence_count++;
  }
  record_key_ = make_row_key(identity, row_id_.second);
  if (!has_records_ && item.id.empty()) (record_key_ += '@') += std::to_string(row_number_);
}

std::optional<Record> RowMatcher::find_active_record(const Item& item) const {
  // An id can recur any number of times, so only an exact match justifies comparing all of its records.
  if (has_records_ && !item.id.empty())
    return tickets_.contains(row_id_) ? find_item_record(state_, item) : find_item_record(state_, item, 1);
  const auto ticket_entry = has_records_ ? tickets_.find(row_id_) : tickets_.end();
  if (ticket_entry == tickets_.end()) return std::nullopt;
  const std::optional<Ticket> ticket = ticket_entry->second;
  std::optional<Record> record = ticket ? state_.find_record(*ticket) : state_.find_record(record_key_);
  if (record && (record->is_cancelled || compute_content_hash(record->item) != compute_content_hash(item)))
    record.reset();
  return record;
}

void RowMatcher::add_ticket(Ticket ticket) {
  duplicate_counters_.try_emplace(row_id_.first, DuplicateCounter{.occurrence_count = 1});
  tickets_[row_id_] = ticket;
}

}  // namespace askwhen
