#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

namespace askwhen {

/// Returns a key that is equal for all spellings of one class, category or context: the canonical spelling,
/// case-folded. A value that consists of one letter, such as the character "A" or the genotype "Aa", keeps its case.
/// The result may point into a thread-local buffer, which the next call overwrites.
std::string_view make_value_key(std::string_view text);

/// Maps names, and their keys from `make_value_key`, to indices.
using IndexByName = std::unordered_map<std::string, std::size_t>;

/// Registers `name` and its key. A key that several names share refers to the first, unless it is itself a name.
void add_name_index(IndexByName& indices, const std::string& name, std::size_t index);

/// Returns the index of `name` or else of another spelling of it, or null if neither is registered.
inline const std::size_t* find_name_index(const IndexByName& indices, const std::string& name) {
  auto entry = indices.find(name);
  if (entry == indices.end()) entry = indices.find(std::string(make_value_key(name)));
  return entry == indices.end() ? nullptr : &entry->second;
}

}  // namespace askwhen
