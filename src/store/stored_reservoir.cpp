#include "store/stored_reservoir.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "math/random.h"
#include "store/column_encoding.h"

namespace askwhen {

void StoredReservoir::create_table(Database& database) {
  database.execute(R"(
    CREATE TABLE reservoir (
      slot INTEGER PRIMARY KEY, context TEXT NOT NULL, numbers BLOB NOT NULL, strings BLOB NOT NULL,
      checksum INTEGER NOT NULL))");
}

void StoredReservoir::offer_item(std::uint64_t item_number, const Item& item) {
  // The sample is uniform up to this many items. It then decays exponentially with this time constant, to adapt to
  // drift.
  constexpr std::uint64_t recency_window = 16 * capacity;
  const std::uint64_t slot =
      item_number <= capacity ? item_number - 1 : mix_bits(item_number) % std::min(item_number, recency_window);
  if (slot >= capacity) return;
  Item& buffered_item = buffered_items_[slot];
  buffered_item.numbers = item.numbers;
  buffered_item.string_features = item.string_features;
  buffered_item.context = item.context;
}

void StoredReservoir::convert_items(const std::function<Item(const Item&)>& convert_item) {
  const std::vector<Item> items = read_items();
  database_.execute("DELETE FROM reservoir");
  buffered_items_.clear();
  for (std::uint64_t slot = 0; slot < items.size(); ++slot) buffered_items_[slot] = convert_item(items[slot]);
}

void StoredReservoir::flush() {
  write_buffered_items(database_);
  discard_buffered_items();
}

void StoredReservoir::write_buffered_items(Database& destination) const {
  if (buffered_items_.empty()) return;
  Statement insert(destination, "REPLACE INTO reservoir VALUES (?, ?, ?, ?, ?)");
  // Writing in key order fills each page of the table.
  for (std::uint64_t slot = 0; slot < capacity; ++slot) {
    const auto position = buffered_items_.find(slot);
    if (position == buffered_items_.end()) continue;
    const Item& item = position->second;
    const std::string_view numbers = encode_numbers(item.numbers);
    const std::string strings = encode_strings(item.string_features);
    insert.execute(slot, item.context, Blob{numbers}, Blob{strings},
                   compute_row_checksum({}, {item.context, numbers, strings}));
  }
}

std::vector<Item> StoredReservoir::read_items() const {
  std::map<std::uint64_t, Item> items_by_slot(buffered_items_.begin(), buffered_items_.end());
  Statement query(database_, "SELECT slot, context, numbers, strings, checksum FROM reservoir");
  for (bool has_row = query.execute(); has_row; has_row = query.fetch_row()) {
    const std::string_view context = query.get_bytes(1);
    const std::string_view numbers = query.get_bytes(2);
    const std::string_view strings = query.get_bytes(3);
    if (compute_row_checksum({}, {context, numbers, strings}) != query.get_integer(4)) continue;
    items_by_slot.try_emplace(query.get_unsigned(0),
                              Item{decode_numbers(numbers), decode_strings(strings), "", std::string(context)});
  }
  return items_by_slot | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
}

}  // namespace askwhen
