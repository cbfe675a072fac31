#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "askwhen/item.h"
#include "store/database.h"

namespace askwhen {

/// The `reservoir` table: a random sample of the stream, from which a rebuilt model estimates the feature distribution.
/// It stores each item's features and context, and no id. Changes are buffered until `flush`.
class StoredReservoir {
 public:
  /// Equals the auto model's reservoir capacity, which is the largest of any built-in method.
  static constexpr std::uint64_t capacity = 1024;

  static void create_table(Database& database);

  explicit StoredReservoir(Database& database) : database_(database) {}

  /// Applies reservoir sampling to the item with the 1-based `item_number`. The slot depends only on `item_number`, so
  /// replay after a crash is idempotent.
  void offer_item(std::uint64_t item_number, const Item& item);
  /// Replaces each item with the result of `convert_item`.
  void convert_items(const std::function<Item(const Item&)>& convert_item);
  /// Writes the buffered items. Call it inside a transaction.
  void flush();
  /// Writes the buffered items to `destination`, which is a copy of the database, and keeps them buffered.
  void write_buffered_items(Database& destination) const;
  void discard_buffered_items() { buffered_items_.clear(); }
  /// Returns the stored and buffered items. A corrupt row is skipped, because the sample remains valid without it.
  std::vector<Item> read_items() const;

 private:
  Database& database_;
  std::unordered_map<std::uint64_t, Item> buffered_items_;
};

}  // namespace askwhen
