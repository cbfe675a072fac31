#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "askwhen/state.h"

// Keys that match the rows of a file to a state's records.
namespace askwhen {

/// Hashes the features and the context of `item`. Numbers are rounded to about 12 digits, because spreadsheets discard
/// the remaining digits.
std::uint64_t compute_content_hash(const Item& item);

/// Returns whether two items have the same features and context, apart from the rounding of a spreadsheet.
bool has_same_features(const Item& left, const Item& right);

/// Returns the identity of `item`: its id if it has one, and otherwise its content hash.
std::string make_row_identity(const Item& item);
/// Returns the identity of a row without an id, given the row's content `hash`.
std::string make_row_identity(std::uint64_t hash);

/// Returns the record key of the row with this `identity` and 0-based `duplicate_index`. For a row with an id, the
/// duplicate index is its content hash, so the items that reuse an id have different keys.
std::string make_row_key(std::string_view identity, std::size_t duplicate_index);

/// An index of a state's labeled and pending records by row identity. Records without an id omit their items.
class RecordIndex {
 public:
  /// The records of one identity, by duplicate index.
  using DuplicateRecords = std::map<std::size_t, Record>;
  /// The number of rows visited so far, for each indexed identity.
  using OccurrenceCounts = std::unordered_map<std::string, std::size_t>;

  /// Indexes the records of `state`.
  explicit RecordIndex(const State& state);

  /// Returns the records with this `identity`, or an empty result if there are none.
  const DuplicateRecords& find_records(const std::string& identity) const;
  /// Returns whether `item`, the next row of a pool, has a record with the same id and features. For an item without
  /// an id, each call increments the occurrence count of its identity.
  bool match_next_row(const Item& item);
  /// Replaces the occurrence counts, to start another pass over a pool or a partition.
  void reset_occurrence_counts(OccurrenceCounts occurrence_counts = {}) {
    occurrence_counts_ = std::move(occurrence_counts);
  }
  /// Returns the occurrence counts of the current pass.
  const OccurrenceCounts& get_occurrence_counts() const { return occurrence_counts_; }
  /// Reserves and returns the key of a new record for `item`.
  std::string reserve_key(const Item& item);

 private:
  std::unordered_map<std::string, DuplicateRecords> records_by_identity_;
  OccurrenceCounts occurrence_counts_;
};

/// Formats the ticket of `record` for an annotation file, such as t12-kqzmwb, which spreadsheets do not convert to a
/// number or a date. The letters are a checksum of `state_id` and the row identity.
std::string format_ticket(std::uint64_t state_id, const Record& record);

/// Returns the record for `text`, a formatted ticket or a bare number. Throws InputError unless `state` issued the
/// ticket.
Record find_ticket_record(const State& state, std::string_view text);

/// Returns whether `text` is a bare ticket number, which has no checksum.
bool is_bare_ticket(std::string_view text);

/// Returns the state's random identifier without generating one, or 0 if the state has none yet.
std::uint64_t read_state_id(const State& state);

}  // namespace askwhen
