#include "features/feature_hashing.h"

#include <xxhash.h>

#include <array>
#include <span>

#include "base/value_spelling.h"
#include "features/text_normalization.h"
#include "features/value_key.h"
#include "math/random.h"

namespace askwhen {
namespace {

/// A byte updates the rolling word hash to hash·multiplier + addend. A multiplier of 0 terminates the word.
struct HashStep {
  std::uint64_t multiplier = 0;
  std::uint64_t addend = 0;
};

constexpr std::uint64_t fnv_prime = 0x100000001b3U;

constexpr auto hash_steps = [] {
  std::array<HashStep, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    const bool is_ascii_letter = (byte | 0x20U) - 'a' < 26;
    if (!is_ascii_letter && byte < 0x80 && byte - '0' >= 10) continue;
    // UTF-8 lead bytes 0xE3 to 0xE9 cover kana and the Chinese characters.
    const bool starts_word = byte >= 0xE3 && byte <= 0xE9;
    table[byte] = {.multiplier = starts_word ? 0 : fnv_prime, .addend = is_ascii_letter ? byte | 0x20U : byte};
  }
  return table;
}();

}  // namespace

std::uint32_t hash_category(std::string_view text, std::size_t column_index) {
  text = make_value_key(text);
  if (const std::optional<bool> value = parse_boolean(text)) text = *value ? "1" : "0";
  return static_cast<std::uint32_t>(XXH3_64bits_withSeed(text.data(), text.size(), column_index));
}

std::uint32_t hash_exact_spelling(std::string_view text, std::size_t column_index) {
  text = normalize_text(text);
  return static_cast<std::uint32_t>(XXH3_64bits_withSeed(text.data(), text.size(), column_index));
}

// Word boundaries are unpredictable, so the loop is branchless: every byte stores the partial hash, and only a boundary
// increments `word_count`.
void hash_words(std::string_view text, std::size_t column_index, std::vector<std::uint32_t>& hashes) {
  text = fold_case(text);
  thread_local std::vector<std::uint64_t> buffer;
  if (buffer.size() <= text.size()) buffer.resize(text.size() + 1);
  const std::span word_hashes(buffer);
  std::size_t word_count = 0;
  std::uint64_t rolling_hash = 0;
  for (const char character : text) {
    const HashStep step = hash_steps[static_cast<unsigned char>(character)];
    word_hashes[word_count] = rolling_hash;
    word_count += static_cast<std::size_t>(rolling_hash != 0) & static_cast<std::size_t>(step.multiplier == 0);
    rolling_hash = rolling_hash * step.multiplier + step.addend;
  }
  if (rolling_hash != 0) word_hashes[word_count++] = rolling_hash;
  for (const std::uint64_t word_hash : word_hashes.first(word_count)) {
    hashes.push_back(static_cast<std::uint32_t>(mix_bits(word_hash + column_index)));
  }
}

}  // namespace askwhen
