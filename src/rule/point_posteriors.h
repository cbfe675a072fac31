#pragma once

#include <algorithm>
#include <array>

#include "askwhen/model.h"

namespace askwhen {

/// Calls `visit_item(i, prediction, point_posterior)` for `get_item(i)`, for i from 0 to `item_count` − 1 in order.
/// `visit_item` may move from its arguments.
template <class ItemGetter, class ItemVisitor>
void for_each_point_posterior(const Model& model, std::size_t item_count, ItemGetter get_item, ItemVisitor visit_item) {
  // A larger batch amortizes the model's matrix product over more items, but needs more cache memory.
  constexpr std::size_t max_batch_size = 24;
  std::array<Prediction, max_batch_size> predictions;
  std::array<PointPosterior, max_batch_size> point_posteriors;
  for (std::size_t start_index = 0; start_index < item_count; start_index += max_batch_size) {
    const std::size_t batch_size = std::min(max_batch_size, item_count - start_index);
    for (std::size_t i = 0; i < batch_size; ++i) model.predict(get_item(start_index + i), predictions[i]);
    model.get_posterior()->compute_point_posteriors(std::span(predictions).first(batch_size), point_posteriors);
    for (std::size_t i = 0; i < batch_size; ++i) visit_item(start_index + i, predictions[i], point_posteriors[i]);
  }
}

}  // namespace askwhen
