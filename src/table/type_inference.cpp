#include "table/type_inference.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>
#include <vector>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/option_name.h"
#include "base/text.h"
#include "base/value_spelling.h"
#include "table/date_parser.h"
#include "table/number_parser.h"

namespace askwhen {
namespace {

/// A number or date column may contain one invalid value per this many, so that a typo is reported as an error
/// instead of making the column categorical.
constexpr std::size_t values_per_tolerated_mismatch = 10;

// The following heuristic thresholds separate free text from categories. Lower values classify more columns as text.
// Lengths are means over the distinct values.
constexpr double min_sentence_word_count = 3;
constexpr double min_sentence_byte_count = 40;
constexpr double min_phrase_word_count = 1.5;
constexpr std::size_t max_sentence_category_count = 50;
constexpr std::size_t max_phrase_category_count = 20;

/// An integer label with at most this many distinct values could be either a class or a quantity.
constexpr std::size_t max_integer_class_count = 20;

std::vector<std::string_view> collect_non_missing_values(std::span<const Cell> cells) {
  std::vector<std::string_view> values;
  for (const Cell& cell : cells) {
    if (!is_missing_value(cell.text)) values.push_back(cell.text);
  }
  return values;
}

/// Returns whether at least 90% of `values` satisfy `predicate`. One mismatch is tolerated if any value matches.
bool has_dominant_format(const std::vector<std::string_view>& values, bool (*predicate)(std::string_view)) {
  const auto match_count = static_cast<std::size_t>(std::ranges::count_if(values, predicate));
  const std::size_t mismatch_count = values.size() - match_count;
  return mismatch_count <= match_count &&
         mismatch_count <= std::max<std::size_t>(1, values.size() / values_per_tolerated_mismatch);
}

/// Estimates the word count from spaces or from three-byte UTF-8 characters. Scripts without spaces, such as Chinese,
/// Japanese and Thai, use about two such characters per word.
double estimate_word_count(std::string_view text) {
  const auto multibyte_count = std::ranges::count_if(text, [](unsigned char c) { return c >= 0xe0; });
  return std::max(1 + static_cast<double>(std::ranges::count_if(text, is_space)),
                  static_cast<double>(multibyte_count) / 2);
}

bool is_free_text(const std::vector<std::string_view>& values) {
  const std::unordered_set<std::string_view> distinct_values(values.begin(), values.end());
  double word_count = 0;
  double byte_count = 0;
  for (const std::string_view value : distinct_values) {
    word_count += estimate_word_count(value);
    byte_count += static_cast<double>(value.size());
  }
  const auto distinct_count = static_cast<double>(distinct_values.size());
  const bool is_mostly_distinct = 2 * distinct_values.size() > values.size();
  const bool has_sentences =
      word_count >= min_sentence_word_count * distinct_count || byte_count >= min_sentence_byte_count * distinct_count;
  if (has_sentences) return is_mostly_distinct || distinct_values.size() > max_sentence_category_count;
  return word_count >= min_phrase_word_count * distinct_count && is_mostly_distinct &&
         distinct_values.size() > max_phrase_category_count;
}

}  // namespace

ColumnType infer_column_type(std::span<const Cell> cells) {
  const std::vector<std::string_view> values = collect_non_missing_values(cells);
  // Booleans alone are categories, and among numbers they are 1 and 0.
  const auto is_number_or_boolean = [](std::string_view text) {
    return is_number(text) || parse_boolean(text).has_value();
  };
  if (has_dominant_format(values, is_number_or_boolean) && (values.empty() || std::ranges::any_of(values, is_number)))
    return ColumnType::number;
  if (has_dominant_format(values, is_date)) return ColumnType::date;
  return is_free_text(values) ? ColumnType::text : ColumnType::category;
}

std::string infer_problem_kind(std::string_view column_name, std::span<const Cell> cells) {
  const std::string hint =
      std::format("Pass {0} classification or {0} regression, or set kind in the task file.", format_option("kind"));
  const std::vector<std::string_view> values = collect_non_missing_values(cells);
  if (values.empty()) {
    throw InputError(
        std::format("the label column {} has no values to infer the kind from. {}", quote_text(column_name), hint));
  }
  if (!has_dominant_format(values, is_number)) return "classification";
  std::set<double> distinct_values;
  for (const std::string_view text : values) {
    if (!is_number(text)) continue;
    // A value that does not parse with one of the decimal separators is treated as 0 for that separator.
    const double point_value = parse_localized_number(text, '.').value_or(0);
    const double comma_value = parse_localized_number(text, ',').value_or(0);
    distinct_values.insert(point_value != 0 ? point_value : comma_value);
    if (point_value != std::floor(point_value) || comma_value != std::floor(comma_value) ||
        distinct_values.size() > max_integer_class_count) {
      return "regression";
    }
  }
  throw InputError(
      std::format("the label column {} contains integers with few distinct values ({}), which could be "
                  "classes or quantities. {}",
                  quote_text(column_name), distinct_values.size(), hint));
}

}  // namespace askwhen
