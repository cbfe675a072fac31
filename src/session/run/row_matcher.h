#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "askwhen/state.h"

namespace askwhen {

/// Matches the rows of one stream to a state's records, in memory proportional to the record count. To meet that bound,
/// duplicates of a row are counted only from the first queried one. The key of that record ends in "@" and its row
/// number, and the count restarts when a stream has the same content at that row number. A file therefore gets the same
/// keys each time that it is read.
class RowMatcher {
 public:
  explicit RowMatcher(const State& state);

  /// Makes `item` the current row, to which the other methods refer. Call once for each row, in order.
  void add_row(const Item& item);
  /// Returns the labeled or pending record of the current row. Files can reuse ids, so the features of `item` must
  /// match too.
  std::optional<Record> find_active_record(const Item& item) const;
  /// Returns whether the current row precedes the first queried row with the same content.
  bool is_before_first_query() const { return is_before_first_query_; }
  /// Returns the key under which a query for the current row is stored.
  const std::string& get_record_key() const { return record_key_; }
  void add_ticket(Ticket ticket);

 private:
  struct DuplicateCounter {
    std::size_t occurrence_count = 0;
    std::uint64_t first_row_number = 0;
  };
  /// The hash of a row's identity, and the row's duplicate index.
  using RowId = std::pair<std::uint64_t, std::size_t>;

  const State& state_;
  std::unordered_map<std::uint64_t, DuplicateCounter> duplicate_counters_;
  /// The ticket is empty for history. Records from other front ends, such as HTTP, can be found only by ticket.
  std::map<RowId, std::optional<Ticket>> tickets_;
  std::uint64_t row_number_ = 0;
  RowId row_id_;
  std::string record_key_;
  bool has_records_ = false;
  bool is_before_first_query_ = false;
};

}  // namespace askwhen
