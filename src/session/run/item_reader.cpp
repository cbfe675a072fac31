#include "session/run/item_reader.h"

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <mutex>
#include <thread>

#include "session/notes.h"

namespace askwhen {

struct ItemReader::PipeQueue {
  /// Bounds the read-ahead. The reading thread is woken when half of this capacity is free.
  static constexpr std::size_t max_queued_items = 64;

  void read_pipe(const ItemSource& source, const Schema& schema) {
    std::exception_ptr read_error;
    try {
      Table table(source.path, source.read_options);
      table.bind_schema(schema, Table::LabelMode::ignored);
      Item item;
      for (Label unused_label; table.read_row(item, unused_label);) {
        std::unique_lock lock(mutex);
        queue_changed.wait(lock, [&] { return items.size() < max_queued_items; });
        items.push_back(item);
        queue_changed.notify_one();
      }
    } catch (...) {
      read_error = std::current_exception();
    }
    const std::scoped_lock lock(mutex);
    error = read_error;
    is_closed = true;
    queue_changed.notify_one();
  }

  std::mutex mutex;
  std::condition_variable queue_changed;
  std::deque<Item> items;
  std::exception_ptr error;
  bool is_closed = false;
};

bool ItemSource::is_pipe() const {
  std::error_code ignored_error;
  return path == "-" || std::filesystem::is_other(path, ignored_error);
}

ItemReader::ItemReader(ItemSource source, const State& state) {
  source.read_options = add_stored_formats(state, source.read_options);
  const Schema& schema = state.get_learner().get_schema();
  if (!source.is_pipe()) {
    table_.emplace(source.path, source.read_options).bind_schema(schema, Table::LabelMode::ignored);
    return;
  }
  queue_ = std::make_shared<PipeQueue>();
  // A blocked read cannot be interrupted, so the detached thread owns copies of its arguments and may run until the
  // process exits.
  std::thread(&PipeQueue::read_pipe, queue_, source, schema).detach();
}

bool ItemReader::read_item(Item& item, std::chrono::milliseconds timeout) {
  if (has_ended_) return false;
  if (table_) {
    Label unused_label;
    has_ended_ = !table_->read_row(item, unused_label);
    return !has_ended_;
  }
  std::unique_lock lock(queue_->mutex);
  queue_->queue_changed.wait_for(lock, timeout, [&] { return !queue_->items.empty() || queue_->is_closed; });
  if (queue_->items.empty()) {
    if (queue_->error) std::rethrow_exception(queue_->error);
    has_ended_ = queue_->is_closed;
    return false;
  }
  item = std::move(queue_->items.front());
  queue_->items.pop_front();
  if (queue_->items.size() == PipeQueue::max_queued_items / 2) queue_->queue_changed.notify_one();
  return true;
}

}  // namespace askwhen
