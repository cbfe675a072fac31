#include "model/auto/drift.h"

#include <algorithm>
#include <cmath>

#include "math/linear_algebra.h"
#include "math/moments.h"

namespace askwhen {
namespace {

// Lower values of the drift thresholds detect drift sooner, but discard valid labels more often.
constexpr std::size_t min_window_size = 16;
constexpr double min_queried_label_count = 12;
/// The base threshold of the test statistic, in standard errors.
constexpr double min_drift_statistic = 4;
/// Added to the threshold for each doubling of the ratio of the example count to the window size.
constexpr double threshold_increment_per_doubling = 0.25;
/// The class must change this many times more than there are classes; otherwise the stream is treated as sorted.
constexpr std::size_t min_excess_class_changes = 3;

/// Each candidate window is longer than the previous one by 1/`window_growth_divisor`. A larger divisor locates the
/// change point more precisely, but evaluates more windows.
constexpr std::size_t window_growth_divisor = 4;
/// The squared mean improvement, divided by this value, is added to the variance of the improvements. The addition
/// bounds the statistic when the sample variance is near zero.
constexpr double variance_floor_divisor = 8;

// Class presence is measured on a window that is long enough to contain several labels of every class.
constexpr std::size_t min_presence_window_size = 64;
constexpr std::size_t presence_labels_per_class = 8;
/// A class with this many recent labels is present, regardless of its overall frequency.
constexpr double sufficient_presence_count = 4;
/// An old example is covered by the window if its posterior variance is at most this multiple of the maximum
/// leave-one-out variance within the window. A larger multiple discards examples that are farther from the window.
constexpr double coverage_variance_ratio = 1.5;

/// The examples used in the drift test, newest first.
struct DriftSample {
  std::vector<std::size_t> example_indices;
  std::vector<Point> points;
  Matrix targets;
  std::vector<std::size_t> class_indices;  ///< All zero for numeric labels.
  std::vector<bool> is_queried;
};

std::size_t find_class_index(VectorView one_hot_target) {
  return std::ranges::max_element(one_hot_target) - one_hot_target.begin();
}

/// Computes leave-one-out errors within windows of the newest labels, for increasing window sizes.
///
/// The inverse Cholesky factor of a leading block of K is the leading block of the full factor, so K⁻¹y and the
/// diagonal of K⁻¹ are updated with one row of the factor per label.
class WindowErrorEvaluator {
 public:
  WindowErrorEvaluator(const InverseCholesky& inverse_cholesky, const Matrix& targets)
      : factor_(inverse_cholesky.get_factor()),
        whitened_targets_(inverse_cholesky.apply_factor(targets)),
        weights_(targets.get_row_count(), targets.get_column_count()),
        precisions_(targets.get_row_count()) {}

  /// Returns the squared leave-one-out error of each label in the window. `window_size` must not decrease between
  /// calls.
  Vector compute_squared_errors(std::size_t window_size) {
    for (; window_size_ < window_size; ++window_size_) {
      for (std::size_t i = 0; i <= window_size_; ++i) {
        const double element = factor_(window_size_, i);
        precisions_[i] += element * element;
        add_scaled(weights_.get_row(i), element, whitened_targets_.get_row(window_size_));
      }
    }
    Vector squared_errors(window_size);
    for (std::size_t i = 0; i < window_size; ++i) {
      squared_errors[i] =
          compute_dot_product(weights_.get_row(i), weights_.get_row(i)) / (precisions_[i] * precisions_[i]);
    }
    return squared_errors;
  }

 private:
  const Matrix& factor_;
  Matrix whitened_targets_;
  Matrix weights_;
  Vector precisions_;
  std::size_t window_size_ = 0;
};

/// Returns the improvement from `full_errors` to `window_errors` on the first `label_count` labels, in standard errors.
/// All classes have equal weight, so a change in the class frequencies alone does not increase the statistic.
double compute_drift_statistic(const DriftSample& sample, bool is_classification, VectorView full_errors,
                               VectorView window_errors, std::size_t label_count) {
  std::vector<Moments> class_improvements(sample.targets.get_column_count());
  Moments pooled_improvements;
  std::size_t class_change_count = 0;
  for (std::size_t i = 0; i < label_count; ++i) {
    if (!sample.is_queried[i]) continue;
    const double improvement = std::sqrt(full_errors[i]) - std::sqrt(window_errors[i]);
    class_improvements[sample.class_indices[i]].add_sample(improvement);
    pooled_improvements.add_sample(improvement);
    if (i > 0 && sample.class_indices[i] != sample.class_indices[i - 1]) ++class_change_count;
  }
  std::erase_if(class_improvements, [](const Moments& moments) { return moments.sample_count == 0; });
  if (pooled_improvements.sample_count < min_queried_label_count) return 0;
  // A stream with a few long runs of each class is sorted by class, so its order is not chronological.
  if (is_classification && class_change_count < class_improvements.size() + min_excess_class_changes) return 0;
  double sum = 0;
  double variance = 0;
  for (const Moments& moments : class_improvements) {
    sum += moments.mean;
    variance += (pooled_improvements.get_variance() +
                 pooled_improvements.mean * pooled_improvements.mean / variance_floor_divisor) /
                moments.sample_count;
  }
  return variance > 0 ? sum / std::sqrt(variance) : 0;
}

/// Returns whether some numeric label column is monotonic and not constant over the queried labels of `sample`. Labels
/// with noise are monotonic only if the stream is sorted by them, in which case its order is not chronological.
bool is_sorted_by_label(const DriftSample& sample) {
  for (std::size_t k = 0; k < sample.targets.get_column_count(); ++k) {
    Vector column;
    for (std::size_t i = 0; i < sample.is_queried.size(); ++i) {
      if (sample.is_queried[i]) column.push_back(sample.targets(i, k));
    }
    if (column.empty() || column.front() == column.back()) continue;
    if (column.front() > column.back()) std::ranges::reverse(column);
    if (std::ranges::is_sorted(column)) return true;
  }
  return false;
}

/// Returns the window size whose drift statistic exceeds its threshold by the largest margin, or 0 if no statistic
/// exceeds its threshold. `example_count` is the size of the training set divided by the stride.
std::size_t select_window_size(const DriftSample& sample, const Kernel& kernel, bool is_classification,
                               std::size_t example_count) {
  const std::size_t sample_count = sample.points.size();
  Matrix covariance = compute_kernel_matrix(kernel, sample.points);
  for (std::size_t i = 0; i < sample_count; ++i) covariance(i, i) += 1;
  const std::optional<InverseCholesky> inverse_cholesky = InverseCholesky::factorize_matrix(std::move(covariance));
  if (!inverse_cholesky) return 0;
  WindowErrorEvaluator evaluator(*inverse_cholesky, sample.targets);
  std::vector<Vector> errors_by_window;
  // The longest window is at least one growth step shorter than the sample.
  for (std::size_t window_size = min_window_size;
       (window_growth_divisor + 1) * window_size <= window_growth_divisor * sample_count;
       window_size += window_size / window_growth_divisor) {
    errors_by_window.push_back(evaluator.compute_squared_errors(window_size));
  }
  const Vector full_errors = evaluator.compute_squared_errors(sample_count);

  std::size_t best_window_size = 0;
  double best_margin = 0;
  for (const Vector& window_errors : errors_by_window) {
    const std::size_t window_size = window_errors.size();
    const double threshold =
        min_drift_statistic + threshold_increment_per_doubling *
                                  std::log2(static_cast<double>(example_count) / static_cast<double>(window_size));
    for (const std::size_t label_count : {window_size / 2, window_size}) {
      const double margin =
          compute_drift_statistic(sample, is_classification, full_errors, window_errors, label_count) - threshold;
      if (margin > best_margin) {
        best_margin = margin;
        best_window_size = window_size;
      }
    }
  }
  return best_window_size;
}

/// Returns a mask of the classes that are present in the newest `window_size` examples. A class is present if it has
/// `sufficient_presence_count` labels there, or at least one label and half of its expected count.
std::vector<bool> find_present_classes(const TrainingExamples& examples, std::size_t window_size) {
  Vector total_counts(examples.targets.get_column_count());
  Vector window_counts(total_counts.size());
  for (std::size_t i = 0; i < examples.size(); ++i) {
    add_scaled(total_counts, 1, examples.targets.get_row(i));
    if (i + window_size >= examples.size()) add_scaled(window_counts, 1, examples.targets.get_row(i));
  }
  std::vector<bool> is_present(total_counts.size());
  const double window_fraction = static_cast<double>(window_size) / static_cast<double>(examples.size());
  for (std::size_t k = 0; k < total_counts.size(); ++k) {
    is_present[k] =
        window_counts[k] >= std::clamp(window_fraction * total_counts[k] / 2, 1.0, sufficient_presence_count);
  }
  return is_present;
}

}  // namespace

std::vector<bool> find_drifted_examples(const TrainingExamples& examples, const PointEncoder& encoder,
                                        const FittedModel& fitted_model, bool is_classification, std::size_t stride) {
  const auto get_class_index = [&](std::size_t example_index) {
    return is_classification ? find_class_index(examples.targets.get_row(example_index)) : 0;
  };
  const auto compute_presence_mask = [&](std::size_t recent_count) {
    return is_classification ? find_present_classes(examples, std::min(recent_count, examples.size()))
                             : std::vector{true};
  };
  std::vector<bool> is_present = compute_presence_mask(
      std::max(min_presence_window_size, presence_labels_per_class * examples.targets.get_column_count()) * stride);
  DriftSample sample;
  Vector target;
  for (std::size_t offset = 0; offset < examples.size() && sample.points.size() < max_drift_sample_size;
       offset += stride) {
    const std::size_t example_index = examples.size() - 1 - offset;
    if (!is_present[get_class_index(example_index)]) continue;
    sample.example_indices.push_back(example_index);
    encoder.encode_item(examples.items[example_index], sample.points.emplace_back());
    fitted_model.link.transform_label(examples.targets.get_row(example_index), target);
    sample.targets.append_row(target);
    sample.class_indices.push_back(get_class_index(example_index));
    sample.is_queried.push_back(examples.is_queried[example_index] != 0);
  }
  if (!is_classification && is_sorted_by_label(sample)) return {};
  const Kernel& kernel = fitted_model.process.get_kernel();
  const std::size_t window_size = select_window_size(sample, kernel, is_classification, examples.size() / stride);
  if (window_size == 0) return {};

  sample.points.resize(window_size);
  sample.targets.resize(window_size, sample.targets.get_column_count());
  GaussianProcess window_process;
  const std::optional<GaussianProcess::LeaveOneOutResult> leave_one_out =
      window_process.fit_exact(kernel, sample.points, sample.targets, Vector(window_size, 1));
  if (!leave_one_out) return {};
  // The leave-one-out variances include the noise variance of 1.
  const double max_variance = coverage_variance_ratio * (std::ranges::max(leave_one_out->variances) - 1);
  const std::size_t window_start_index = sample.example_indices[window_size - 1];
  is_present = compute_presence_mask(examples.size() - window_start_index);

  std::vector<bool> is_drifted(examples.size());
  Point point;
  std::vector<float> kernel_row;
  std::vector<float> whitened_row;
  for (std::size_t i = 0; i < window_start_index; ++i) {
    if (!is_present[get_class_index(i)]) continue;
    encoder.encode_item(examples.items[i], point);
    window_process.compute_kernel_row(point, kernel_row);
    is_drifted[i] = window_process.compute_variance(point, kernel_row, whitened_row) <= max_variance;
  }
  if (std::ranges::count(is_drifted, true) == 0) return {};
  return is_drifted;
}

}  // namespace askwhen
