#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "learner/learner_recovery.h"

// The encoding of the item log, which has a record for each item observed since the checkpoint. Records are written
// without a sync, so they survive the writer's process, but not necessarily a reboot.
namespace askwhen {

/// The journal's reference to an item log. The note that stores it is committed before the log's first item is served.
struct ItemLogReference {
  /// A random id, which is also in the log's header. 0 means that no item was observed since the checkpoint.
  std::uint64_t log_id = 0;
  /// Under a loss limit, the maximum item count until the next commit. Empty after a crash of a format 1 writer, which
  /// wrote no log.
  std::optional<std::uint64_t> reserved_item_count = 0;

  static ItemLogReference parse_note(const std::optional<std::string>& note);
  std::string format_note() const;
};

struct LoggedItem {
  std::uint64_t item_number = 0;
  /// The id of the last event before the item. That event may be uncommitted.
  std::int64_t last_event_id = 0;
  ItemOutcome outcome;
  /// The id is stored only for a queried item.
  Item item;
  /// The file offset after the record.
  std::uint64_t end_offset = 0;
};

struct ItemLogContents {
  std::vector<LoggedItem> items;
  /// The file offset of the first of `items`.
  std::uint64_t start_offset = 0;
  /// False if served items may be missing: the log is absent, corrupt, or was written before a reboot.
  bool is_complete = true;
  /// Whether the log ends inside a record, whose item was therefore not served.
  bool has_partial_record = false;
};

std::string encode_log_header(std::uint64_t log_id);
/// Appends a record to `bytes`.
void encode_logged_item(std::string& bytes, std::uint64_t item_number, std::int64_t last_event_id,
                        const ItemOutcome& outcome, const Item& item);

/// Reads the records from `offset`, which is 0 or the `end_offset` of an item.
ItemLogContents read_item_log(const std::filesystem::path& path, std::uint64_t log_id, std::uint64_t offset);

}  // namespace askwhen
