#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace askwhen {

/// Hashes the value key of `text` with `column_index` as the seed. The hash is platform-independent, because state
/// files store its values.
std::uint32_t hash_category(std::string_view text, std::size_t column_index);

/// Hashes `text` without merging spellings. A model that was migrated from format 1 stores these hashes, so its encoder
/// looks them up before it calls `hash_category`.
std::uint32_t hash_exact_spelling(std::string_view text, std::size_t column_index);

/// Appends the hash of each case-folded word of `text` to `hashes`. Each kana or Chinese character starts a new word,
/// because those scripts do not use spaces.
void hash_words(std::string_view text, std::size_t column_index, std::vector<std::uint32_t>& hashes);

}  // namespace askwhen
