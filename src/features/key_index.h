#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace askwhen {

/// Assigns consecutive indices from 0 to hash keys, in insertion order. These lookups dominate the cost of text
/// encoding, and open addressing with linear probing is several times faster than std::unordered_map.
class KeyIndex {
 public:
  /// Inserts `key` if it is new, and returns its index.
  std::uint32_t insert(std::uint32_t key) {
    if (min_slots_per_key * keys_.size() >= slots_.size()) grow_table();
    Slot& slot = slots_[find_slot_index(key)];
    if (slot.one_based_index == 0) {
      keys_.push_back(key);
      slot = {key, static_cast<std::uint32_t>(keys_.size())};
    }
    return slot.one_based_index - 1;
  }

  std::optional<std::uint32_t> find(std::uint32_t key) const {
    const Slot& slot = slots_[find_slot_index(key)];
    return slot.one_based_index == 0 ? std::nullopt : std::optional(slot.one_based_index - 1);
  }

  const std::vector<std::uint32_t>& get_keys() const { return keys_; }

  /// Runs in time proportional to the key count, independent of the slot count.
  void clear() {
    for (; !keys_.empty(); keys_.pop_back()) slots_[find_slot_index(keys_.back())] = {};
  }

 private:
  /// A load factor of at most about 1/3 keeps probe sequences short.
  static constexpr std::size_t min_slots_per_key = 3;
  /// Both values are powers of two, so that `find_slot_index` can use a bit mask.
  static constexpr std::size_t initial_slot_count = 16;
  static constexpr std::size_t growth_factor = 4;

  struct Slot {
    std::uint32_t key = 0;
    std::uint32_t one_based_index = 0;  ///< The key's index plus 1, or 0 for an empty slot.
  };

  /// Returns the index of the slot that contains `key`, or of the empty slot where `key` belongs.
  std::size_t find_slot_index(std::uint32_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot_index = key & mask;
    while (slots_[slot_index].one_based_index != 0 && slots_[slot_index].key != key)
      slot_index = (slot_index + 1) & mask;
    return slot_index;
  }

  void grow_table() {
    slots_.assign(growth_factor * slots_.size(), {});
    for (std::uint32_t i = 0; i < keys_.size(); ++i) slots_[find_slot_index(keys_[i])] = {keys_[i], i + 1};
  }

  std::vector<std::uint32_t> keys_;
  std::vector<Slot> slots_{initial_slot_count};
};

}  // namespace askwhen
