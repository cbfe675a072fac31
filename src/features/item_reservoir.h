#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "askwhen/archive.h"
#include "askwhen/item.h"
#include "math/random.h"

namespace askwhen {

/// Saves or loads the features of `items` in columnar form, as three fields whose keys start with `name`.
void archive_features(Archive& archive, std::string_view name, std::vector<Item>& items);

/// A reservoir sample of the observed items. The sample is uniform until the item count reaches a fixed multiple of the
/// capacity, and is then exponentially biased towards recent items.
class ItemReservoir {
 public:
  ItemReservoir(std::size_t capacity, Random random) : capacity_(capacity), random_(random) {}

  /// Fills an empty reservoir from `sample`, a random sample of a stream of `observed_count` items.
  void initialize(std::span<const Item> sample, std::uint64_t observed_count);
  void observe_item(const Item& item);
  /// Removes the sampled items, and keeps the count of observed items.
  void discard_items() { items_.clear(); }
  const std::vector<Item>& get_items() const { return items_; }
  std::uint64_t get_observed_count() const { return observed_count_; }
  void archive(Archive& archive);

 private:
  std::size_t capacity_;
  Random random_;
  std::uint64_t observed_count_ = 0;
  std::vector<Item> items_;
};

}  // namespace askwhen
