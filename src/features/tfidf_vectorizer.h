#pragma once

#include <string_view>
#include <vector>

#include "askwhen/archive.h"
#include "features/key_index.h"
#include "features/point.h"

namespace askwhen {

/// Computes TF-IDF vectors over the character n-grams of each word, for one text column.
class TfidfVectorizer {
 public:
  /// Computes the IDF weights from the document frequency of each n-gram in `texts`.
  void fit_texts(const std::vector<std::string_view>& texts, std::size_t column_index);
  /// Appends the L2-normalized vector of `text` to `entries`. Appends nothing if `text` has no words.
  void encode_text(std::string_view text, std::vector<SparseEntry>& entries) const;
  void archive(Archive& archive);

 private:
  std::size_t column_index_ = 0;
  float rare_ngram_weight_ = 1;
  /// The n-grams that occur in more than one text. All other n-grams have the weight `rare_ngram_weight_`.
  KeyIndex vocabulary_;
  std::vector<float> idf_weights_;  ///< Indexed like `vocabulary_`.
};

}  // namespace askwhen
