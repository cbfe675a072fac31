#include "features/item_reservoir.h"

#include <algorithm>

namespace askwhen {

void archive_features(Archive& archive, std::string_view name, std::vector<Item>& items) {
  const std::string prefix(name);
  Matrix numbers;
  BasicMatrix<std::uint64_t> lengths;
  std::string concatenated_strings;
  for (const Item& item : items) {
    std::vector<std::uint64_t> item_lengths;
    for (const std::string& string_feature : item.string_features) {
      item_lengths.push_back(string_feature.size());
      concatenated_strings += string_feature;
    }
    numbers.append_row(item.numbers);
    lengths.append_row(item_lengths);
  }
  archive(prefix + "_numbers", numbers)(prefix + "_lengths", lengths)(prefix + "_words", concatenated_strings);
  if (!archive.is_loading()) return;
  items.assign(numbers.get_row_count(), {});
  std::size_t offset = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i].numbers.assign(numbers.get_row(i).begin(), numbers.get_row(i).end());
    for (const std::uint64_t length : lengths.get_row(i)) {
      items[i].string_features.push_back(concatenated_strings.substr(offset, length));
      offset += length;
    }
  }
}

void ItemReservoir::initialize(std::span<const Item> sample, std::uint64_t observed_count) {
  for (const Item& item : sample) observe_item(item);
  observed_count_ = std::max(observed_count_, observed_count);
}

void ItemReservoir::observe_item(const Item& item) {
  // The mean lifetime of a sampled item, in multiples of `capacity_`. A smaller value adapts faster to drift.
  constexpr std::size_t horizon_multiplier = 16;
  ++observed_count_;
  const std::size_t slot_index =
      items_.size() < capacity_
          ? items_.size()
          : random_.draw_index(std::min<std::size_t>(observed_count_, horizon_multiplier * capacity_));
  if (slot_index >= capacity_) return;
  if (slot_index == items_.size()) items_.emplace_back();
  items_[slot_index].numbers = item.numbers;
  items_[slot_index].string_features = item.string_features;
}

void ItemReservoir::archive(Archive& archive) {
  archive("random", random_)("seen", observed_count_);
  archive_features(archive, "items", items_);
}

}  // namespace askwhen
