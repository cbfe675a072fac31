#include "base/name_matching.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <ranges>

#include "base/text.h"

namespace askwhen {
namespace {

/// Limits the quadratic cost of the edit distance. A prefix of this length is sufficient to identify a name.
constexpr std::size_t max_compared_length = 64;

/// Distinct names shorter than this, such as "lat" and "lot", often differ by a single edit.
constexpr std::size_t min_misspelling_length = 5;

bool is_equal_ignoring_case(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

/// Computes the case-insensitive optimal string alignment distance: the Levenshtein distance, extended so that a
/// transposition of adjacent characters is one edit.
std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> second_previous_row(b.size() + 1);
  std::vector<std::size_t> previous_row(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(previous_row, std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t substitution_cost = is_equal_ignoring_case(a[i - 1], b[j - 1]) ? 0 : 1;
      row[j] = std::min({previous_row[j] + 1, row[j - 1] + 1, previous_row[j - 1] + substitution_cost});
      if (i > 1 && j > 1 && is_equal_ignoring_case(a[i - 1], b[j - 2]) && is_equal_ignoring_case(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], second_previous_row[j - 2] + 1);
      }
    }
    second_previous_row.swap(previous_row);
    previous_row.swap(row);
  }
  return previous_row.back();
}

}  // namespace

std::optional<std::string> find_nearest_name(std::string_view name, const std::vector<std::string>& candidates) {
  name = name.substr(0, max_compared_length);
  std::optional<std::string> best_candidate;
  // The initial bound is exclusive: it allows one edit, plus one for every three bytes of `name`.
  std::size_t best_distance = 2 + (name.size() / 3);
  for (const std::string& candidate : candidates) {
    const std::size_t distance =
        compute_edit_distance(name, std::string_view(candidate).substr(0, max_compared_length));
    if (distance < best_distance && distance < std::max(name.size(), candidate.size())) {
      best_distance = distance;
      best_candidate = candidate;
    }
  }
  return best_candidate;
}

bool is_probable_typo(std::string_view name, std::string_view expected_name) {
  // Shorter names are mostly abbreviations, and two edits in a name of the second length rarely give another word.
  constexpr std::size_t min_typo_length = 3;
  constexpr std::size_t min_two_edit_length = 9;
  const auto [min_length, max_length] = std::minmax({name.size(), expected_name.size()});
  if (min_length < min_typo_length || max_length > max_compared_length ||
      !std::ranges::equal(name | std::views::filter(is_digit), expected_name | std::views::filter(is_digit))) {
    return false;
  }
  const std::size_t distance = compute_edit_distance(name, expected_name);
  if (distance == 2) return min_length >= min_two_edit_length && is_equal_ignoring_case(name[0], expected_name[0]);
  return distance == 1 && (min_length < max_length || max_length >= min_misspelling_length ||
                           std::ranges::is_permutation(name, expected_name, is_equal_ignoring_case));
}

bool is_misspelling(std::string_view name, std::string_view expected_name) {
  return expected_name.size() >= min_misspelling_length &&
         std::max(name.size(), expected_name.size()) <= max_compared_length &&
         std::ranges::equal(name | std::views::filter(is_digit), expected_name | std::views::filter(is_digit)) &&
         compute_edit_distance(name, expected_name) == 1;
}

}  // namespace askwhen
