#include "session/run/resume_cursor.h"

#include <xxhash.h>

#include <array>
#include <sstream>

#include "askwhen/error.h"
#include "askwhen/row_key.h"
#include "base/format.h"

namespace askwhen {
namespace {

/// This note stores the `note_name` of the latest run's cursor.
constexpr std::string_view latest_run_note = "run";

std::uint64_t compute_chained_hash(const Item& item, std::uint64_t previous_hash) {
  const std::array<std::uint64_t, 2> hashes{previous_hash, compute_content_hash(item)};
  return XXH3_64bits_withSeed(item.id.data(), item.id.size(), XXH3_64bits(hashes.data(), sizeof hashes));
}

std::optional<ResumeCursor> read_resume_cursor(const State& state, const std::string& note_name) {
  ResumeCursor cursor{.note_name = note_name};
  std::istringstream fields(state.get_note(note_name).value_or(""));
  fields >> cursor.row_count >> cursor.snapshot_row_count >> cursor.snapshot_item_count >> cursor.prefix_hash >>
      cursor.flushed_row_count;
  return fields ? std::optional(cursor) : std::nullopt;
}

}  // namespace

void ResumeCursor::add_row(const Item& item) {
  ++row_count;
  prefix_hash = compute_chained_hash(item, prefix_hash);
}

void write_resume_cursor(State& state, const ResumeCursor& cursor) {
  state.set_note(latest_run_note, cursor.note_name);
  if (cursor.note_name.empty()) return;
  state.set_note(cursor.note_name,
                 std::format("{} {} {} {} {}", cursor.row_count, cursor.snapshot_row_count, cursor.snapshot_item_count,
                             cursor.prefix_hash, cursor.flushed_row_count));
}

ResumeCursor find_resume_cursor(const State& state, const ItemSource& source) {
  ResumeCursor initial_cursor{.note_name = "", .snapshot_item_count = state.get_learner().get_item_count()};
  if (source.is_pipe()) return initial_cursor;
  ItemReader reader(source, state);
  Item item;
  if (!reader.read_item(item)) return initial_cursor;
  std::uint64_t hash = compute_chained_hash(item, 0);
  initial_cursor.note_name = std::format("run {:016x}", hash);

  const ResumeCursor cursor = read_resume_cursor(state, initial_cursor.note_name).value_or(initial_cursor);
  for (std::uint64_t i = 1; i < cursor.row_count && reader.read_item(item); ++i)
    hash = compute_chained_hash(item, hash);
  return cursor.row_count > 0 && hash != cursor.prefix_hash ? initial_cursor : cursor;
}

void RecoverySource::seek_to_snapshot(const State& state, std::uint64_t item_number) {
  has_started_ = true;
  const ResumeCursor cursor = find_resume_cursor(state, source_);
  if (cursor.note_name.empty() || state.get_note(latest_run_note) != cursor.note_name) return;
  if (cursor.snapshot_item_count + 1 != item_number) return;
  // A cursor at row 0 means either a crash before the first query, or a different file with the same first row. Only
  // in the first case is the stored cursor at row 0 too.
  const std::optional<ResumeCursor> stored_cursor = read_resume_cursor(state, cursor.note_name);
  if (!stored_cursor || stored_cursor->row_count != cursor.row_count) return;
  matcher_.emplace(state);
  reader_.emplace(source_, state);
  for (std::uint64_t i = 0; i < cursor.snapshot_row_count && reader_->read_item(item_); ++i) matcher_->add_row(item_);
}

const Item* RecoverySource::read_item(const State& state, std::uint64_t item_number) {
  try {
    if (!has_started_) seek_to_snapshot(state, item_number);
    while (reader_ && matcher_ && reader_->read_item(item_)) {
      matcher_->add_row(item_);
      const std::optional<Record> record = matcher_->find_active_record(item_);
      // The crashed run skipped each row whose record predates `item_number`.
      if (!record || record->item_number >= item_number) return &item_;
    }
  } catch (const InputError&) {
    reader_.reset();  // LiveRun reports the invalid row when it reads that row.
  }
  return nullptr;
}

}  // namespace askwhen
