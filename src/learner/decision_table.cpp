#include "askwhen/decision_table.h"

#include <algorithm>

#include "math/parallel.h"

namespace askwhen {

template <class ItemGetter>
void DecisionTable::append_decisions(const Learner& learner, std::size_t item_count, unsigned thread_count,
                                     ItemGetter get_item) {
  // The task size trades scheduling overhead and buffer allocation against load balance.
  constexpr std::size_t rows_per_task = 256;
  if (item_count == 0) return;
  Item buffer;
  // The first decision determines the column counts of the matrices.
  const Decision first_decision = learner.decide(get_item(0, buffer));
  row_capacity_ = std::max(row_capacity_, row_count_ + item_count);
  predictions_.resize(row_capacity_, first_decision.prediction.mean.size());
  solutions_.resize(row_capacity_, first_decision.solution.size());
  const auto store_decision = [&](std::size_t i, const Decision& decision) {
    std::ranges::copy(decision.prediction.mean, predictions_.get_row(row_count_ + i).begin());
    std::ranges::copy(decision.solution, solutions_.get_row(row_count_ + i).begin());
  };
  store_decision(0, first_decision);
  parallel_for((item_count + rows_per_task - 1) / rows_per_task, thread_count, [&](std::size_t task_index) {
    Item task_buffer;
    Decision decision;
    const std::size_t end_index = std::min(item_count, (task_index + 1) * rows_per_task);
    for (std::size_t i = std::max<std::size_t>(task_index * rows_per_task, 1); i < end_index; ++i) {
      learner.decide(get_item(i, task_buffer), decision);
      store_decision(i, decision);
    }
  });
  row_count_ += item_count;
}

void DecisionTable::add(const Learner& learner, std::span<const Item> items, unsigned thread_count) {
  append_decisions(learner, items.size(), thread_count,
                   [&](std::size_t i, Item& /*buffer*/) -> const Item& { return items[i]; });
}

void DecisionTable::add(const Learner& learner, VectorView feature_values, std::size_t row_count,
                        unsigned thread_count) {
  append_decisions(learner, row_count, thread_count, [&](std::size_t i, Item& buffer) -> const Item& {
    const VectorView row =
        feature_values.subspan(i * (feature_values.size() / row_count), feature_values.size() / row_count);
    buffer.numbers.assign(row.begin(), row.end());
    return buffer;
  });
}

}  // namespace askwhen
