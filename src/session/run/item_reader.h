#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "askwhen/state.h"
#include "askwhen/table.h"

namespace askwhen {

/// A file of items, or "-" for standard input, with the options for parsing it.
struct ItemSource {
  std::string path;
  ReadOptions read_options;

  bool is_pipe() const;
};

/// Reads the items of a file or a pipe. A pipe is read on a separate thread, so a blocked read delays no teacher reply.
class ItemReader {
 public:
  ItemReader(ItemSource source, const State& state);

  /// Returns false at the end of the input, or if a pipe yields no item within `timeout`. Throws InputError for an
  /// invalid row.
  bool read_item(Item& item, std::chrono::milliseconds timeout = {});
  void stop_reading() { has_ended_ = true; }
  bool has_ended() const { return has_ended_; }
  std::optional<double> get_progress() const { return table_ ? table_->get_progress() : std::nullopt; }

 private:
  struct PipeQueue;

  std::optional<Table> table_;
  std::shared_ptr<PipeQueue> queue_;
  bool has_ended_ = false;
};

}  // namespace askwhen
