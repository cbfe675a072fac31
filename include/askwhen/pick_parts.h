#pragma once

#include "askwhen/picker.h"
#include "askwhen/row_key.h"

// The steps of `pick_batch`, for a pool whose partitions are read by different workers. The steps produce the same
// batch as `pick_batch`.
namespace askwhen {

/// Returns `batch_size`, reduced to the remaining label budget if the budget is a count. Throws InputError if that
/// budget is exhausted.
std::size_t limit_batch_size(const State& state, std::size_t batch_size);

/// Returns the 1-based row numbers of the picker's sample from a pool of `row_count` rows, in sample order.
std::vector<std::uint64_t> sample_row_numbers(const State& state, std::uint64_t row_count);

/// Returns the shortlist of `partition`. `record_index` must have counted the `preceding_row_count` rows before the
/// partition.
std::vector<PoolRow> make_partition_shortlist(const Picker& picker, const Pool& partition,
                                              std::uint64_t preceding_row_count, RecordIndex& record_index,
                                              unsigned thread_count = 0);

/// Selects rows from the merged `shortlist`, issues and commits their tickets, and adds them to `batch`.
void issue_tickets(State& state, const Picker& picker, std::vector<PoolRow> shortlist, PickedBatch& batch,
                   unsigned thread_count = 0);

}  // namespace askwhen
