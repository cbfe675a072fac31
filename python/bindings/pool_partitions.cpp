#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unordered_map.h>
#include <nanobind/stl/vector.h>

#include "askwhen/pick_parts.h"
#include "bound_session.h"
#include "pool.h"

// Batch selection over a pool whose partitions are on other machines. Rows are serialized as tuples, which pickle.
namespace askwhen::python {
namespace {

/// The row number, the value, and the members of the item.
using SerializedRow = std::tuple<std::uint64_t, double, Vector, std::vector<std::string>, std::string, std::string>;
using SerializedRows = std::vector<SerializedRow>;

SerializedRows serialize_rows(const std::vector<PoolRow>& rows) {
  SerializedRows result;
  for (const auto& [item, row_number, value] : rows) {
    result.emplace_back(row_number, value, item.numbers, item.string_features, item.id, item.context);
  }
  return result;
}

std::vector<PoolRow> deserialize_rows(const SerializedRows& rows) {
  std::vector<PoolRow> result;
  for (const auto& [row_number, value, numbers, string_features, id, context] : rows) {
    result.push_back({{numbers, string_features, id, context}, row_number, value});
  }
  return result;
}

Picker make_picker(const State& state, const SerializedRows& sample, std::size_t batch_size) {
  std::vector<Item> items;
  for (PoolRow& row : deserialize_rows(sample)) items.push_back(std::move(row.item));
  return {state, items, batch_size};
}

/// Validates a partition. Returns the rows at the ascending `row_numbers`, and the occurrence count of each indexed
/// identity.
std::pair<SerializedRows, RecordIndex::OccurrenceCounts> sample_partition(
    BoundSession& session, const nb::callable& make_chunks, std::uint64_t preceding_row_count,
    const std::vector<std::uint64_t>& row_numbers) {
  return session.read_state([&](State& state) {
    RecordIndex record_index(state);
    std::vector<PoolRow> sample;
    std::uint64_t row_number = preceding_row_count;
    make_chunked_pool(make_chunks)([&](const Item& item) {
      state.get_learner().validate_input(item);
      record_index.match_next_row(item);
      ++row_number;
      if (sample.size() < row_numbers.size() && row_numbers[sample.size()] == row_number)
        sample.push_back({item, row_number});
    });
    return std::pair(serialize_rows(sample), record_index.get_occurrence_counts());
  });
}

SerializedRows shortlist_partition(BoundSession& session, const nb::callable& make_chunks,
                                   std::uint64_t preceding_row_count,
                                   const RecordIndex::OccurrenceCounts& occurrence_counts, const SerializedRows& sample,
                                   std::size_t batch_size) {
  return session.read_state([&](State& state) {
    RecordIndex record_index(state);
    record_index.reset_occurrence_counts(occurrence_counts);
    return serialize_rows(make_partition_shortlist(
        make_picker(state, sample, batch_size), make_chunked_pool(make_chunks), preceding_row_count, record_index, 1));
  });
}

SerializedRows merge_shortlists(BoundSession& session, const std::vector<SerializedRows>& shortlists,
                                const SerializedRows& sample, std::size_t batch_size) {
  return session.read_state([&](State& state) {
    const Picker picker = make_picker(state, sample, batch_size);
    std::vector<PoolRow> merged_shortlist;
    for (const SerializedRows& rows : shortlists) picker.merge_shortlists(merged_shortlist, deserialize_rows(rows));
    return serialize_rows(merged_shortlist);
  });
}

/// Saves a copy of the state to `file`, and calls `search_partitions` with the sample's row numbers and the batch size
/// to get the sample and the shortlist. The mutex is held throughout, so the tickets are issued by the same state that
/// the workers read.
PickedRows pick_from_partitions(BoundSession& session, const std::filesystem::path& file,
                                const nb::callable& search_partitions, std::uint64_t row_count, std::size_t batch_size,
                                unsigned thread_count) {
  return session.update_state([&](State& state) {
    const std::size_t allowed_count = std::min<std::uint64_t>(limit_batch_size(state, batch_size), row_count);
    if (allowed_count == 0) return PickedRows();
    session.get_observer().prepare_tickets(state);
    state.save(file);
    const std::vector<std::uint64_t> row_numbers = sample_row_numbers(state, row_count);
    const auto [sample, shortlist] = [&] {
      const nb::gil_scoped_acquire acquire;
      return nb::cast<std::pair<SerializedRows, SerializedRows>>(search_partitions(row_numbers, allowed_count));
    }();
    PickedBatch batch;
    if (!shortlist.empty())
      issue_tickets(state, make_picker(state, sample, allowed_count), deserialize_rows(shortlist), batch, thread_count);
    return make_picked_rows(state, batch, session.get_observer());
  });
}

}  // namespace

void bind_pool_partitions(nb::module_& module) {
  module.def("sample_partition", &sample_partition);
  module.def("shortlist_partition", &shortlist_partition);
  module.def("merge_shortlists", &merge_shortlists);
  module.def("pick_from_partitions", &pick_from_partitions);
}

}  // namespace askwhen::python
