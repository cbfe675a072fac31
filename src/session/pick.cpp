#include <algorithm>
#include <cmath>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/pick_parts.h"
#include "base/format.h"
#include "rule/reference_set.h"
#include "session/notes.h"

namespace askwhen {
namespace {

// These limits bound the memory of the rows that are scored together.
constexpr std::size_t max_chunk_rows = 65'536;
constexpr std::size_t max_chunk_bytes = std::size_t{64} << 20U;
/// Separates the reservoir's random stream from the other streams of the same seed.
constexpr std::uint64_t reservoir_stream_id = 0x91d;

/// A reservoir sample of a pool. The sampled row numbers depend on the row count but not on the rows' content.
template <class Entry>
class PoolReservoir {
 public:
  explicit PoolReservoir(const State& state)
      : random_(state.get_task().settings.seed, reservoir_stream_id + state.get_learner().get_status().query_count) {}

  void add_entry(const Entry& entry) {
    if (++entry_count_ <= Picker::max_sample_size) {
      entries_.push_back(entry);
    } else if (const std::size_t slot_index = random_.draw_index(entry_count_); slot_index < entries_.size()) {
      entries_[slot_index] = entry;
    }
  }

  const std::vector<Entry>& shuffle_entries() {
    random_.shuffle_range(entries_);
    return entries_;
  }

 private:
  Random random_;
  std::uint64_t entry_count_ = 0;
  std::vector<Entry> entries_;
};

std::size_t estimate_item_bytes(const Item& item) {
  std::size_t byte_count = sizeof(double) * item.numbers.size() + item.id.size();
  for (const std::string& text : item.string_features) byte_count += sizeof(std::string) + text.size();
  return byte_count;
}

}  // namespace

std::size_t limit_batch_size(const State& state, std::size_t batch_size) {
  const std::optional<std::uint64_t> budget = state.get_task().settings.goal.get_label_count_budget();
  if (!budget) return batch_size;
  const std::uint64_t query_count = state.get_learner().get_status().query_count;
  if (query_count >= *budget) {
    throw InputError(
        std::format("the state's budget of {} labels is used up; pick --pending writes the pending tickets", *budget));
  }
  return std::min<std::uint64_t>(batch_size, *budget - query_count);
}

std::vector<std::uint64_t> sample_row_numbers(const State& state, std::uint64_t row_count) {
  PoolReservoir<std::uint64_t> reservoir(state);
  for (std::uint64_t row_number = 1; row_number <= row_count; ++row_number) reservoir.add_entry(row_number);
  return reservoir.shuffle_entries();
}

std::vector<PoolRow> make_partition_shortlist(const Picker& picker, const Pool& partition,
                                              std::uint64_t preceding_row_count, RecordIndex& record_index,
                                              unsigned thread_count) {
  std::vector<PoolRow> shortlist;
  std::vector<PoolRow> chunk;
  std::size_t byte_count = 0;
  const auto flush_chunk = [&] {
    picker.merge_shortlists(shortlist, picker.make_shortlist(std::exchange(chunk, {}), thread_count));
    byte_count = 0;
  };
  std::uint64_t row_number = preceding_row_count;
  partition([&](const Item& item) {
    ++row_number;
    if (record_index.match_next_row(item)) return;
    chunk.push_back({item, row_number});
    byte_count += estimate_item_bytes(item);
    if (chunk.size() == max_chunk_rows || byte_count >= max_chunk_bytes) flush_chunk();
  });
  flush_chunk();
  return shortlist;
}

void issue_tickets(State& state, const Picker& picker, std::vector<PoolRow> shortlist, PickedBatch& batch,
                   unsigned thread_count) {
  const std::vector<PoolRow> selected_rows = picker.select_batch(std::move(shortlist), thread_count);
  RecordIndex record_index(state);
  state.get_state_id();
  for (const PoolRow& row : selected_rows) {
    batch.tickets.push_back(state.ask(row.item, record_index.reserve_key(row.item)));
    batch.row_numbers.push_back(row.row_number);
  }
  const std::uint64_t label_count = state.get_learner().get_status().label_count;
  if (label_count >= ReferenceSet::min_label_count && std::isfinite(picker.get_excess_loss())) {
    write_pool_learning_curve(state, {.scale = picker.get_excess_loss() * static_cast<double>(label_count)});
  }
  state.commit();
}

PickedBatch pick_batch(State& state, const Pool& pool, std::size_t batch_size, unsigned thread_count) {
  PickedBatch batch;
  const std::size_t allowed_count = limit_batch_size(state, batch_size);
  RecordIndex record_index(state);

  // The sample includes labeled rows, because it represents the distribution of the items to be decided.
  PoolReservoir<Item> sample(state);
  pool([&](const Item& item) {
    state.get_learner().validate_input(item);
    if (record_index.match_next_row(item)) ++batch.skipped_row_count;
    ++batch.pool_row_count;
    sample.add_entry(item);
  });
  const std::uint64_t candidate_count = batch.pool_row_count - batch.skipped_row_count;
  batch.is_capped = allowed_count < std::min<std::uint64_t>(batch_size, candidate_count);
  if (candidate_count == 0 || allowed_count == 0) return batch;
  record_index.reset_occurrence_counts();

  const Picker picker(state, sample.shuffle_entries(), std::min<std::uint64_t>(allowed_count, candidate_count));
  issue_tickets(state, picker, make_partition_shortlist(picker, pool, 0, record_index, thread_count), batch,
                thread_count);
  return batch;
}

}  // namespace askwhen
