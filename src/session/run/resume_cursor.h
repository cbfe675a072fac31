#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "askwhen/state.h"
#include "session/run/item_reader.h"
#include "session/run/row_matcher.h"

namespace askwhen {

/// The position of a run in its input file. A state stores one cursor for each distinct first row.
struct ResumeCursor {
  /// The name of the cursor's note, derived from the first row. Empty for a pipe, which cannot be resumed.
  std::string note_name;
  std::uint64_t row_count = 0;            ///< The rows that were processed.
  std::uint64_t snapshot_row_count = 0;   ///< `row_count` at the last snapshot.
  std::uint64_t snapshot_item_count = 0;  ///< The learner's item count at the last snapshot.
  std::uint64_t prefix_hash = 0;          ///< The chained hash of the first `row_count` rows.
  std::uint64_t flushed_row_count = 0;    ///< The rows whose output was flushed.

  /// Moves the cursor past the row that holds `item`.
  void add_row(const Item& item);
};

/// Returns the stored cursor if `source` still starts with that cursor's rows, and otherwise a cursor at row 0.
ResumeCursor find_resume_cursor(const State& state, const ItemSource& source);

/// Stores `cursor`, and marks it as the cursor of the latest run.
void write_resume_cursor(State& state, const ResumeCursor& cursor);

/// A `State::ItemProvider` that rereads, from the input of a crashed run, the items observed after the last snapshot.
class RecoverySource {
 public:
  explicit RecoverySource(ItemSource source) : source_(std::move(source)) {}

  /// Returns the stream item with the 1-based `item_number`, or null if the input does not provide it.
  const Item* read_item(const State& state, std::uint64_t item_number);

 private:
  void seek_to_snapshot(const State& state, std::uint64_t item_number);

  ItemSource source_;
  bool has_started_ = false;
  std::optional<ItemReader> reader_;
  std::optional<RowMatcher> matcher_;
  Item item_;
};

}  // namespace askwhen
