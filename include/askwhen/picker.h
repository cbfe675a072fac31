#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "askwhen/state.h"

// Pool-based batch selection: chooses the rows whose labels have the highest expected value.
namespace askwhen {

/// A candidate row of a pool.
struct PoolRow {
  Item item;
  /// The row's position in the pool, or any other number that is unique to the row.
  std::uint64_t row_number = 0;
  /// The value of the row's label if no other row were picked. `Picker::make_shortlist` sets it.
  double value = 0;
};

/// Selects a batch in three stages: shortlist each chunk, merge the shortlists, and select greedily. The result is
/// independent of the thread count and of the chunk boundaries.
class Picker {
 public:
  /// The maximum size of the pool sample from which the reference set is drawn.
  static constexpr std::size_t max_sample_size = 2048;

  /// Prepares to pick `batch_size` rows, given a random `sample` of the pool. `state` is not modified, and must outlive
  /// the picker. Construction is deterministic, so each worker can construct an identical picker.
  Picker(const State& state, std::span<const Item> sample, std::size_t batch_size);
  Picker(Picker&&) noexcept;
  Picker& operator=(Picker&&) noexcept;
  ~Picker();

  /// Scores `chunk` and returns its candidates: a few thousand rows, or a small multiple of `batch_size`.
  std::vector<PoolRow> make_shortlist(std::vector<PoolRow> chunk, unsigned thread_count = 0) const;
  /// Replaces `destination` with the shortlist of the rows in `destination` and `source`.
  void merge_shortlists(std::vector<PoolRow>& destination, std::vector<PoolRow> source) const;
  /// Repeatedly selects the highest-valued row and conditions the posterior on it. The posterior is first conditioned
  /// on the pending queries.
  std::vector<PoolRow> select_batch(std::vector<PoolRow> shortlist, unsigned thread_count = 0) const;

  /// Returns the component of the pool's mean loss that more labels could remove.
  double get_excess_loss() const;

 private:
  class Impl;
  std::unique_ptr<const Impl> impl_;
};

/// A function that calls `visit` for every row of a pool, in the same order on each call.
using Pool = std::function<void(const std::function<void(const Item&)>& visit)>;

/// The tickets that `pick_batch` issued, with statistics of the pool.
struct PickedBatch {
  std::vector<Ticket> tickets;             ///< The tickets in descending order of value.
  std::vector<std::uint64_t> row_numbers;  ///< The 1-based row number of each ticket.
  std::uint64_t pool_row_count = 0;        ///< The number of rows in the pool.
  std::uint64_t skipped_row_count = 0;     ///< The number of rows that were already labeled or pending.
  bool is_capped = false;                  ///< Whether the remaining label budget reduced the batch size.
};

/// Reads `pool` twice, issues tickets for up to `batch_size` rows, and commits them. Throws InputError if the budget is
/// a count and is exhausted.
PickedBatch pick_batch(State& state, const Pool& pool, std::size_t batch_size, unsigned thread_count = 0);

}  // namespace askwhen
