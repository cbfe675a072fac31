#include "features/tfidf_vectorizer.h"

#include <cmath>
#include <utility>

#include "features/text_normalization.h"
#include "math/random.h"

namespace askwhen {
namespace {

/// The maximum n-gram length in characters. Longer n-grams are more specific, but make the vectors longer.
constexpr std::size_t max_ngram_length = 4;

/// An n-gram must occur in this many texts to enter the vocabulary.
constexpr float min_document_frequency = 2;

/// Reduces the weight of out-of-vocabulary n-grams, which add to the norm of a vector but rarely match another text.
constexpr float rare_ngram_discount = 0.5F;

struct NgramCounter {
  KeyIndex index;
  std::vector<float> counts;

  void add_ngram(std::uint32_t hash) {
    const std::uint32_t ngram_index = index.insert(hash);
    if (ngram_index == counts.size()) counts.push_back(0);
    ++counts[ngram_index];
  }
};

/// Counts the character n-grams of each space-padded word of `text`. The next call overwrites the result.
/// Digits are replaced by '0' in n-grams, so that prices and phone numbers match by format. The digit sequence of each
/// word is counted as one additional feature.
const NgramCounter& count_ngrams(std::string_view text, std::size_t column_index) {
  thread_local NgramCounter counter_buffer;
  thread_local std::vector<std::uint32_t> word_buffer;
  NgramCounter& ngrams = counter_buffer;
  std::vector<std::uint32_t>& word = word_buffer;
  ngrams.index.clear();
  ngrams.counts.clear();
  word.assign(1, ' ');
  std::uint64_t digit_hash = 0;
  const auto finish_word = [&] {
    if (word.size() == 1) return;
    word.push_back(' ');
    for (std::size_t start_index = 0; start_index < word.size(); ++start_index) {
      std::uint64_t hash = column_index + 1;
      for (std::size_t length = 1; length <= max_ngram_length && start_index + length <= word.size(); ++length) {
        hash = mix_bits(hash ^ (std::uint64_t{word[start_index + length - 1]} << 32));
        if (length > 1 || word[start_index] != ' ') ngrams.add_ngram(static_cast<std::uint32_t>(hash));
      }
    }
    if (digit_hash != 0)
      ngrams.add_ngram(static_cast<std::uint32_t>(mix_bits(std::exchange(digit_hash, 0) + column_index)));
    word.resize(1);
  };
  for (const char character : fold_case(text)) {
    auto byte = static_cast<unsigned char>(character);
    if (byte >= '0' && byte <= '9') digit_hash = mix_bits(digit_hash + std::exchange(byte, '0'));
    if (byte <= ' ') {
      finish_word();
    } else if ((byte & 0xC0) == 0x80) {
      word.back() = word.back() << 8 | byte;
    } else {
      word.push_back(byte >= 'A' && byte <= 'Z' ? byte | 0x20U : byte);
    }
  }
  finish_word();
  return ngrams;
}

}  // namespace

void TfidfVectorizer::fit_texts(const std::vector<std::string_view>& texts, std::size_t column_index) {
  column_index_ = column_index;
  NgramCounter document_frequencies;
  for (const std::string_view text : texts) {
    for (const std::uint32_t hash : count_ngrams(text, column_index).index.get_keys())
      document_frequencies.add_ngram(hash);
  }
  // The weight is the square root of the smoothed IDF, because rare n-grams are uninformative when labels are few.
  const auto compute_idf_weight = [&](float document_frequency) {
    return std::sqrt(1 + std::log((1 + static_cast<float>(texts.size())) / (1 + document_frequency)));
  };
  vocabulary_ = {};
  idf_weights_.clear();
  for (std::size_t k = 0; k < document_frequencies.counts.size(); ++k) {
    if (document_frequencies.counts[k] < min_document_frequency) continue;
    vocabulary_.insert(document_frequencies.index.get_keys()[k]);
    idf_weights_.push_back(compute_idf_weight(document_frequencies.counts[k]));
  }
  rare_ngram_weight_ = compute_idf_weight(1) * rare_ngram_discount;
}

void TfidfVectorizer::encode_text(std::string_view text, std::vector<SparseEntry>& entries) const {
  const std::size_t first_entry_index = entries.size();
  const NgramCounter& ngrams = count_ngrams(text, column_index_);
  float squared_norm = 0;
  for (std::size_t k = 0; k < ngrams.counts.size(); ++k) {
    const std::uint32_t hash = ngrams.index.get_keys()[k];
    const std::optional<std::uint32_t> vocabulary_index = vocabulary_.find(hash);
    float value = vocabulary_index ? idf_weights_[*vocabulary_index] : rare_ngram_weight_;
    if (ngrams.counts[k] > 1) value *= 1 + std::log(ngrams.counts[k]);
    entries.push_back({hash, value});
    squared_norm += value * value;
  }
  const float norm = std::sqrt(squared_norm);
  for (std::size_t i = first_entry_index; i < entries.size(); ++i) entries[i].value /= norm;
}

void TfidfVectorizer::archive(Archive& archive) {
  std::vector<std::uint32_t> hashes = vocabulary_.get_keys();
  archive("column_index", column_index_)("rare_ngram_weight", rare_ngram_weight_);
  archive("vocabulary", hashes)("idf_weights", idf_weights_);
  if (!archive.is_loading()) return;
  vocabulary_ = {};
  for (const std::uint32_t hash : hashes) vocabulary_.insert(hash);
}

}  // namespace askwhen
