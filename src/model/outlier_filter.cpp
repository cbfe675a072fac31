#include "model/outlier_filter.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace askwhen {
namespace {

/// An outlier is more than this many range widths outside the range. A lower ratio detects smaller errors, but also
/// withholds the tail of skewed labels, such as a timeout that is penalized at ten times the time limit.
constexpr double min_outlier_gap_ratio = 20;
/// The range of fewer labels underestimates the spread, so the ratio is multiplied by (this count / label count)³.
constexpr double stable_range_label_count = 24;
/// Up to this label count every example is stored, so that a label that was already learned can become an outlier.
constexpr std::uint64_t initial_label_count = 32;
/// Among the initial labels, one outlier is allowed from this label count on.
constexpr std::size_t min_outlier_label_count = 5;
/// One more outlier is allowed for each multiple of this label count. More frequent values are a second mode.
constexpr std::size_t initial_labels_per_outlier = 8;
/// A larger limit tolerates more erroneous labels, but delays the learning of rare extreme costs.
constexpr std::size_t max_withheld_count = 5;
/// This many consecutive outliers indicate a level shift.
constexpr std::uint64_t level_shift_outlier_count = 3;

double compute_gap_threshold(std::size_t inlier_count) {
  return min_outlier_gap_ratio *
         std::max(1.0, std::pow(stable_range_label_count / static_cast<double>(inlier_count), 3));
}

OutlierFilter::StoredExample copy_example(const Example& example) {
  return {example.item,        Vector(std::from_range, example.target),
          example.weight,      example.is_queried,
          example.item_number, true};
}

}  // namespace

// Constant labels have no scale, and their first nonzero value is typically the event of interest.
double OutlierFilter::Range::compute_gap_ratio(double number) const {
  const double gap = std::max(minimum - number, number - maximum);
  return gap > 0 && maximum > minimum ? gap / (maximum - minimum) : 0;
}

std::pair<double, std::size_t> OutlierFilter::find_largest_gap(VectorView target) const {
  std::pair<double, std::size_t> largest_gap;
  for (std::size_t k = 0; k < target.size(); ++k) {
    const double gap_ratio = ranges_[get_range_index(k)].compute_gap_ratio(target[k]);
    if (gap_ratio > largest_gap.first) largest_gap = {gap_ratio, k};
  }
  return largest_gap;
}

void OutlierFilter::extend_ranges(VectorView target) {
  for (std::size_t k = 0; k < target.size(); ++k) {
    if (get_range_index(k) == ranges_.size()) ranges_.push_back({target[k], target[k]});
    Range& range = ranges_[get_range_index(k)];
    range = {std::min(range.minimum, target[k]), std::max(range.maximum, target[k])};
  }
}

// The range grows outward from the median, and the outliers are the examples after the first large gap.
void OutlierFilter::mark_initial_outliers(std::size_t first_column_index, std::size_t column_count,
                                          std::vector<bool>& outlier_mask) const {
  std::vector<Range> example_ranges;
  Vector midpoints;
  for (const StoredExample& example : examples_) {
    const auto [minimum, maximum] =
        std::ranges::minmax(VectorView(example.target).subspan(first_column_index, column_count));
    example_ranges.push_back({minimum, maximum});
    midpoints.push_back((minimum + maximum) / 2);
  }
  std::ranges::sort(midpoints);
  const double median = midpoints[midpoints.size() / 2];
  std::vector<std::pair<double, std::size_t>> distances;
  for (std::size_t i = 0; i < examples_.size(); ++i)
    distances.emplace_back(std::max(median - example_ranges[i].minimum, example_ranges[i].maximum - median), i);
  std::ranges::sort(distances);

  const std::size_t min_inlier_count =
      examples_.size() - 1 - (examples_.size() - min_outlier_label_count) / initial_labels_per_outlier;
  Range range = example_ranges[distances.front().second];
  for (std::size_t inlier_count = 1; const std::size_t i : distances | std::views::values | std::views::drop(1)) {
    const auto [minimum, maximum] = example_ranges[i];
    if (inlier_count >= min_inlier_count &&
        std::max(range.compute_gap_ratio(minimum), range.compute_gap_ratio(maximum)) >
            compute_gap_threshold(inlier_count)) {
      outlier_mask[i] = true;
      continue;
    }
    range = {std::min(range.minimum, minimum), std::max(range.maximum, maximum)};
    ++inlier_count;
  }
}

OutlierFilter::Update OutlierFilter::reclassify_initial_examples() {
  std::vector<bool> outlier_mask(examples_.size());
  if (examples_.size() >= min_outlier_label_count) {
    const std::size_t column_count = examples_.front().target.size();
    const std::size_t columns_per_range = form_ == Problem::Form::regression ? 1 : column_count;
    for (std::size_t k = 0; k < column_count; k += columns_per_range)
      mark_initial_outliers(k, columns_per_range, outlier_mask);
    // If each example is extreme in some column, then the columns are sparse and no example is erroneous.
    if (std::cmp_greater(std::ranges::count(outlier_mask, true), std::min(max_withheld_count, examples_.size() / 2)))
      outlier_mask.assign(examples_.size(), false);
  }
  Update update{.accepts_new_example = !outlier_mask.back()};
  for (std::size_t i = 0; i < examples_.size(); ++i)
    update.discards_examples |= outlier_mask[i] && !examples_[i].is_withheld;
  ranges_.clear();
  for (std::size_t i = 0; i < examples_.size(); ++i) {
    const bool was_withheld = std::exchange(examples_[i].is_withheld, outlier_mask[i]);
    if (outlier_mask[i]) continue;
    extend_ranges(examples_[i].target);
    if (i + 1 < examples_.size() && (was_withheld || update.discards_examples))
      update.released_examples.push_back(examples_[i]);
  }
  if (label_count_ == initial_label_count)
    std::erase_if(examples_, [](const StoredExample& example) { return !example.is_withheld; });
  return update;
}

// The ranges grow with each release, so similar values are released together, and more extreme ones stay withheld.
std::vector<OutlierFilter::StoredExample> OutlierFilter::release_examples(bool is_recurring) {
  const auto compute_gap_ratio = [&](const StoredExample& example) { return find_largest_gap(example.target).first; };
  std::vector<StoredExample> released_examples;
  while (!examples_.empty()) {
    const auto nearest = std::ranges::min_element(examples_, {}, compute_gap_ratio);
    if (!std::exchange(is_recurring, false) && compute_gap_ratio(*nearest) > min_outlier_gap_ratio) break;
    extend_ranges(nearest->target);
    released_examples.push_back(std::move(*nearest));
    examples_.erase(nearest);
  }
  return released_examples;
}

OutlierFilter::Update OutlierFilter::add_example(const Example& example) {
  if (form_ == Problem::Form::classification) return {};
  if (++label_count_ <= initial_label_count) {
    examples_.push_back(copy_example(example));
    return reclassify_initial_examples();
  }
  const bool is_outlier = find_largest_gap(example.target).first > min_outlier_gap_ratio;
  consecutive_outlier_count_ = is_outlier ? consecutive_outlier_count_ + 1 : 0;
  if (is_outlier) {
    examples_.push_back(copy_example(example));
  } else {
    extend_ranges(example.target);
  }
  const bool is_recurring =
      examples_.size() > max_withheld_count || consecutive_outlier_count_ >= level_shift_outlier_count;
  return {.released_examples = release_examples(is_recurring), .accepts_new_example = !is_outlier};
}

std::vector<LabelOutlier> OutlierFilter::list_outliers() const {
  std::vector<LabelOutlier> outliers;
  for (const StoredExample& example : examples_) {
    if (!example.is_withheld) continue;
    const std::size_t column_index = find_largest_gap(example.target).second;
    const Range& range = ranges_[get_range_index(column_index)];
    outliers.push_back(
        {example.item.id, example.item_number, example.target, column_index, range.minimum, range.maximum});
  }
  return outliers;
}

void OutlierFilter::StoredExample::archive(Archive& archive) {
  archive("item", item)("target", target)("weight", weight)("is_queried", is_queried);
  archive("item_number", item_number)("is_withheld", is_withheld);
}

void OutlierFilter::archive(Archive& archive) {
  archive("label_count", label_count_)("consecutive_outlier_count", consecutive_outlier_count_);
  archive("ranges", ranges_)("examples", examples_);
}

void OutlierFilteredModel::learn(const Example& example) {
  const OutlierFilter::Update update = outlier_filter_.add_example(example);
  if (update.discards_examples) discard_examples();
  for (const OutlierFilter::StoredExample& released_example : update.released_examples)
    learn_inlier(released_example.get_view());
  if (update.accepts_new_example) learn_inlier(example);
}

}  // namespace askwhen
