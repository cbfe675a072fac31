#include "askwhen/picker.h"

#include <gtest/gtest.h>

#include <set>

#include "math/random.h"

namespace askwhen {
namespace {

State make_linear_state() {
  Task task;
  task.problem.kind = "regression";
  task.settings.model.name = "linear";
  const Schema schema = Schema::numeric(3, 1);
  return {task, schema, make_problem(task.problem, schema.labels)};
}

std::vector<PoolRow> make_gaussian_pool(std::size_t size) {
  Random random(1);
  std::vector<PoolRow> rows(size);
  for (std::size_t i = 0; i < size; ++i) {
    rows[i].item.numbers = {random.draw_normal(), random.draw_normal(), random.draw_normal()};
    rows[i].row_number = i;
  }
  return rows;
}

std::vector<Item> make_pool_sample(const std::vector<PoolRow>& rows) {
  std::vector<Item> sample;
  for (const PoolRow& row : std::span(rows).first(200)) sample.push_back(row.item);
  return sample;
}

std::vector<std::uint64_t> get_row_numbers(const std::vector<PoolRow>& rows) {
  std::vector<std::uint64_t> row_numbers(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) row_numbers[i] = rows[i].row_number;
  return row_numbers;
}

TEST(Picker, PartitionedSelectionMatchesSinglePassSelection) {
  State state = make_linear_state();
  const std::vector<PoolRow> pool = make_gaussian_pool(9000);
  for (const PoolRow& row : std::span(pool).first(20)) state.teach(row.item, Vector{std::abs(row.item.numbers[0])});
  const Picker picker(state, make_pool_sample(pool), 10);
  const std::vector<PoolRow> shortlist = picker.make_shortlist(pool);
  EXPECT_LE(shortlist.size(), 4096U);

  std::vector<PoolRow> merged_shortlist;
  for (const std::ptrdiff_t partition_offset : {6000, 0, 3000}) {
    const Picker worker_picker(state, make_pool_sample(pool), 10);
    picker.merge_shortlists(
        merged_shortlist,
        worker_picker.make_shortlist({pool.begin() + partition_offset, pool.begin() + partition_offset + 3000}, 1));
  }
  EXPECT_EQ(get_row_numbers(picker.select_batch(merged_shortlist)), get_row_numbers(picker.select_batch(shortlist)));
}

TEST(Picker, SubBatchesYieldRequestedCountOfDistinctRows) {
  const State state = make_linear_state();
  const std::vector<PoolRow> pool = make_gaussian_pool(600);
  const Picker picker(state, make_pool_sample(pool), 531);
  const std::vector<std::uint64_t> row_numbers = get_row_numbers(picker.select_batch(picker.make_shortlist(pool)));
  EXPECT_EQ(row_numbers.size(), 531U);
  EXPECT_EQ(std::set(row_numbers.begin(), row_numbers.end()).size(), 531U);
}

}  // namespace
}  // namespace askwhen
