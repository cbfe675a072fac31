#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "askwhen/compare.h"
#include "askwhen/error.h"
#include "base/format.h"
#include "math/random.h"

namespace askwhen {
namespace {

/// Each checkpoint evaluates every test row, and more rows than this add run time but little precision.
constexpr std::size_t max_test_row_count = 3000;
// Below these set sizes, sampling noise dominates a comparison.
constexpr std::size_t min_test_row_count = 5;
constexpr std::size_t min_training_row_count = 15;
constexpr std::uint64_t split_stream_id = 0x73706c6974;

}  // namespace

TrialFactory make_shuffled_splits(Dataset data, double holdout_fraction) {
  if (std::isnan(holdout_fraction) || holdout_fraction <= 0 || holdout_fraction >= 1) {
    throw InputError("the holdout fraction must be above 0% and below 100%, such as 25%");
  }
  const auto requested_row_count =
      static_cast<std::size_t>(std::round(holdout_fraction * static_cast<double>(data.size())));
  const std::size_t test_row_count = std::min(requested_row_count, max_test_row_count);
  const std::size_t training_row_count = data.size() - test_row_count;
  if (test_row_count < min_test_row_count || training_row_count < min_training_row_count) {
    throw InputError(std::format(
        "too few rows to compare rules: {} training rows and {} test rows, where at least {} and {} are required; "
        "add rows or change the holdout fraction",
        training_row_count, test_row_count, min_training_row_count, min_test_row_count));
  }
  return [dataset = std::make_shared<const Dataset>(std::move(data)), test_row_count](std::uint64_t seed) {
    std::vector<std::size_t> permutation(dataset->size());
    std::ranges::iota(permutation, 0);
    Random(seed, split_stream_id).shuffle_range(permutation);
    Trial trial;
    for (const std::size_t row_index : permutation) {
      Dataset& subset = trial.test_set.size() < test_row_count ? trial.test_set : trial.training_set;
      subset.items.push_back(dataset->items[row_index]);
      subset.labels.push_back(dataset->labels[row_index]);
    }
    return trial;
  };
}

}  // namespace askwhen
