#include <gtest/gtest.h>

#include "features/feature_hashing.h"
#include "features/tfidf_vectorizer.h"

namespace askwhen {
namespace {

/// Returns the word hashes (linear model) and the n-gram hashes (auto model) of `text`.
std::pair<std::vector<std::uint32_t>, std::vector<std::uint32_t>> compute_feature_hashes(std::string_view text) {
  std::vector<std::uint32_t> word_hashes;
  hash_words(text, 0, word_hashes);
  TfidfVectorizer vectorizer;
  vectorizer.fit_texts({}, 0);
  std::vector<SparseEntry> entries;
  vectorizer.encode_text(text, entries);
  std::vector<std::uint32_t> ngram_hashes;
  ngram_hashes.reserve(entries.size());
  for (const SparseEntry& entry : entries) ngram_hashes.push_back(entry.key);
  return {word_hashes, ngram_hashes};
}

TEST(TextNormalization, CaseAndCompatibilityVariantsHaveEqualFeatures) {
  EXPECT_EQ(compute_feature_hashes("ПРИВЕТ Мир"), compute_feature_hashes("привет мир"));
  EXPECT_EQ(compute_feature_hashes("ΟΔΟΣ"), compute_feature_hashes("οδος"));
  EXPECT_EQ(compute_feature_hashes("a long Straße"), compute_feature_hashes("A LONG STRASSE"));
  EXPECT_EQ(compute_feature_hashes("cafe\u0301"), compute_feature_hashes("CAFÉ"));
  EXPECT_EQ(compute_feature_hashes("CAFE\u0301 \xff ÉTÉ"), compute_feature_hashes("café \xff été"));
  EXPECT_EQ(compute_feature_hashes("ＡＢＣ ﬁne ｶﾀｶﾅ"), compute_feature_hashes("abc fine カタカナ"));
  EXPECT_EQ(compute_feature_hashes("“don’t”\u00a0go"), compute_feature_hashes("\"don't\" go"));
}

TEST(TextNormalization, CategoryHashNormalizesUnicodeAndKeepsDistinctValues) {
  EXPECT_EQ(hash_category("Cafe\u0301\u00a0d’Or \u2013 A", 0), hash_category("Café d'Or - A", 0));
  EXPECT_NE(hash_category("É", 0), hash_category("é", 0));
  EXPECT_NE(hash_category("m²", 0), hash_category("m2", 0));
}

TEST(TextNormalization, DistinctTextsHaveDistinctFeatures) {
  EXPECT_NE(compute_feature_hashes("мир"), compute_feature_hashes("мор"));
  EXPECT_NE(compute_feature_hashes("año"), compute_feature_hashes("ano"));
  EXPECT_NE(compute_feature_hashes("not \xff text"), compute_feature_hashes("nor \xff text"));
}

}  // namespace
}  // namespace askwhen
