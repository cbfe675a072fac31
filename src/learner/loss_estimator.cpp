#include "learner/loss_estimator.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace askwhen {
namespace {

/// Limits the size of the state and the time to compute an estimate.
constexpr std::size_t max_window_query_count = 1000;
constexpr double unanswered_loss_sentinel = -1;
/// The 97.5% quantile of the standard normal distribution, for a two-sided 95% interval.
constexpr double z_score = 1.959964;

/// An observed loss, and the number of unlabeled items that it represents.
struct AuditedLoss {
  double loss;
  double weight;
};

/// The Hájek (self-normalized Horvitz-Thompson) estimate of the mean loss of the unlabeled items.
struct HajekEstimate {
  explicit HajekEstimate(const std::vector<AuditedLoss>& samples) {
    double squared_weight_sum = 0;
    for (const auto& [loss, weight] : samples) {
      weight_sum += weight;
      squared_weight_sum += weight * weight;
      mean += weight * loss;
    }
    if (weight_sum <= 0) return;
    mean /= weight_sum;
    effective_sample_size = weight_sum * weight_sum / squared_weight_sum;
    predictive_sample_size = weight_sum * weight_sum / (squared_weight_sum + weight_sum);
    // The factor (1 − p)/p² of the Horvitz-Thompson variance equals weight·(weight + 1).
    for (const auto& [loss, weight] : samples)
      variance += weight * (weight + 1) * std::pow((loss - mean) / weight_sum, 2);
  }

  double weight_sum = 0;
  double mean = 0;
  double variance = 0;                ///< The variance of `mean`.
  double effective_sample_size = 0;   ///< Kish's effective sample size.
  double predictive_sample_size = 0;  ///< The effective sample size, including the variance of the unobserved losses.
};

/// Returns the Wilson score interval for the smaller of the sample sizes n that the weights and the variance imply.
std::pair<double, double> compute_wilson_interval(const HajekEstimate& estimate) {
  constexpr double z = z_score;
  const double bernoulli_variance = std::max(0.0, estimate.mean * (1 - estimate.mean));
  const double n = estimate.variance * estimate.predictive_sample_size > bernoulli_variance && bernoulli_variance > 0
                       ? bernoulli_variance / estimate.variance
                       : estimate.predictive_sample_size;
  const double center = (estimate.mean + z * z / (2 * n)) / (1 + z * z / n);
  const double half_width = z * std::sqrt(bernoulli_variance / n + z * z / (4 * n * n)) / (1 + z * z / n);
  return {std::max(0.0, center - half_width), std::min(1.0, center + half_width)};
}

/// Returns the gamma quantile that corresponds to `normal_quantile`, by the Wilson-Hilferty approximation.
double compute_gamma_quantile(double mean, double stddev, double normal_quantile) {
  if (mean <= 0) return 0;
  const double cube_root_stddev = stddev / mean / 3;
  return mean *
         std::pow(std::max(0.0, 1 - cube_root_stddev * cube_root_stddev + normal_quantile * cube_root_stddev), 3);
}

/// Losses are skewed, so a sample without the large losses underestimates both the mean and the variance. As in the
/// Fay-Feuer gamma interval, the upper limit includes a fractional pseudo-observation with loss `tail_loss`.
std::pair<double, double> compute_gamma_interval(const HajekEstimate& estimate, double tail_loss) {
  // This weight trades the interval's coverage against its width.
  constexpr double pseudo_observation_weight = 1.0 / 6;
  const double degrees_of_freedom = estimate.effective_sample_size - 1;
  // The last factor approximates the ratio of Student's t quantile to `z_score`.
  const double standard_error = std::sqrt(estimate.variance * estimate.effective_sample_size / degrees_of_freedom) *
                                (1 + 1.5 / degrees_of_freedom);
  const double tail_contribution = tail_loss / estimate.predictive_sample_size;
  return {compute_gamma_quantile(estimate.mean, standard_error, -z_score),
          compute_gamma_quantile(estimate.mean + pseudo_observation_weight * tail_contribution,
                                 std::hypot(standard_error, std::sqrt(pseudo_observation_weight) * tail_contribution),
                                 z_score)};
}

/// Returns the size-biased mean loss Σℓ²/Σℓ, or nullopt if `loss_sum` is 0.
std::optional<double> compute_size_biased_mean(const std::vector<AuditedLoss>& samples, double loss_sum) {
  if (loss_sum <= 0) return std::nullopt;
  double mean = 0;
  for (const AuditedLoss& sample : samples) mean += sample.loss * (sample.loss / loss_sum);
  return mean;
}

}  // namespace

void LossEstimator::record_query(double probability) {
  if (item_numbers_.size() > 2 * max_window_query_count) {
    const auto erase_oldest_entries = [](auto& entries) {
      entries.erase(entries.begin(), entries.begin() + max_window_query_count);
    };
    erase_oldest_entries(item_numbers_);
    erase_oldest_entries(cumulative_zero_counts_);
    erase_oldest_entries(probabilities_);
    erase_oldest_entries(losses_);
  }
  item_numbers_.push_back(item_count_);
  cumulative_zero_counts_.push_back(zero_probability_count_);
  probabilities_.push_back(probability);
  losses_.push_back(unanswered_loss_sentinel);
}

void LossEstimator::record_loss(std::uint64_t item_number, double loss) {
  if (loss > 0) last_positive_loss_ = loss;
  const auto entry = std::ranges::lower_bound(item_numbers_, item_number);
  if (entry == item_numbers_.end() || *entry != item_number) return;
  losses_[static_cast<std::size_t>(entry - item_numbers_.begin())] = std::max(loss, 0.0);
}

void LossEstimator::remove_query(std::uint64_t item_number) {
  const auto entry = std::lower_bound(item_numbers_.begin() + 1, item_numbers_.end(), item_number);
  if (entry == item_numbers_.end() || *entry != item_number) return;
  const auto erase_entry = [index = entry - item_numbers_.begin()](auto& entries) {
    entries.erase(entries.begin() + index);
  };
  erase_entry(item_numbers_);
  erase_entry(cumulative_zero_counts_);
  erase_entry(probabilities_);
  erase_entry(losses_);
}

// The window is the second half of the stream, extended to at most the last four fifths while it has fewer than
// `target_audit_count` audits. The window does not depend on the losses, which would bias the estimate.
std::size_t LossEstimator::find_window_start() const {
  // `target_audit_count` trades the interval's width against the bias from older, less accurate models.
  constexpr double target_audit_count = 20;
  // A query with a higher probability p represents few other items, so it counts as only 1 − p audits.
  constexpr double max_full_audit_probability = 0.5;
  std::size_t start_index = item_numbers_.size();
  double audit_count = 0;
  while (start_index > 1 && item_numbers_.size() - start_index < max_window_query_count &&
         item_numbers_[start_index - 1] > (audit_count < target_audit_count ? item_count_ / 5 : item_count_ / 2)) {
    const double probability = probabilities_[--start_index];
    if (probability < 1) audit_count += probability < max_full_audit_probability ? 1 : 1 - probability;
  }
  return start_index;
}

// The Horvitz-Thompson estimate is too low while the items with small probabilities are unsampled. One such item can
// dominate it, so it is limited by the unweighted mean.
double LossEstimator::compute_conservative_mean() const {
  const std::size_t start_index = find_window_start();
  double weighted_loss_sum = 0;
  double loss_sum = 0;
  double label_count = 0;
  for (std::size_t i = start_index; i < item_numbers_.size(); ++i) {
    if (losses_[i] < 0) continue;
    weighted_loss_sum += losses_[i] / probabilities_[i];
    loss_sum += losses_[i];
    label_count += 1;
  }
  if (label_count == 0) return 0;
  const auto window_size = static_cast<double>(item_count_ - item_numbers_[start_index - 1]);
  return std::min(weighted_loss_sum / window_size, loss_sum / label_count);
}

std::optional<LossEstimate> LossEstimator::compute_estimate(bool is_binary) const {
  // Fewer than about 4 audits are insufficient for a variance estimate.
  constexpr double min_effective_sample_size = 3.5;
  // No label represents an item with probability 0, so at most 1 in this many items may have that probability.
  constexpr double min_items_per_zero_probability = 10;
  // The expected weight sum is the unlabeled item count. A much smaller sum means that most unlabeled items had a
  // negligible query probability.
  constexpr double min_weight_fraction = 0.25;

  const std::size_t start_index = find_window_start();
  const std::uint64_t window_size = item_count_ - item_numbers_[start_index - 1];
  const auto item_count = static_cast<double>(window_size);
  const VectorView window_losses = VectorView(losses_).subspan(start_index);
  const auto label_count =
      static_cast<double>(std::ranges::count_if(window_losses, [](double loss) { return loss >= 0; }));
  const auto zero_count = static_cast<double>(zero_probability_count_ - cumulative_zero_counts_[start_index - 1]);
  if (label_count == 0 || zero_count > item_count / min_items_per_zero_probability) return std::nullopt;

  // Labels are assumed to be missing at random, so each query probability is multiplied by `response_rate`.
  const double response_rate = label_count / static_cast<double>(item_numbers_.size() - start_index);
  // Losses are divided by a power of two near `max_loss`, so that their squares neither overflow nor underflow.
  const double max_loss = std::ranges::max(window_losses);
  const double reference_loss = max_loss > 0 ? max_loss : last_positive_loss_;
  const double loss_scale = std::isnormal(reference_loss) ? std::ldexp(1.0, std::ilogb(reference_loss)) : 1;
  std::vector<AuditedLoss> samples;
  double observed_loss_sum = 0;
  for (std::size_t i = start_index; i < item_numbers_.size(); ++i) {
    if (losses_[i] < 0) continue;
    samples.push_back({losses_[i] / loss_scale, 1 / (probabilities_[i] * response_rate) - 1});
    observed_loss_sum += losses_[i] / loss_scale;
  }
  const double unlabeled_count = item_count - label_count;
  const auto compute_window_mean = [&](double unlabeled_mean) {
    return (observed_loss_sum + unlabeled_count * unlabeled_mean) / item_count * loss_scale;
  };
  if (unlabeled_count == 0) {
    const double exact_mean = compute_window_mean(0);
    return LossEstimate{exact_mean, exact_mean, exact_mean, window_size};
  }

  const HajekEstimate unlabeled_loss(samples);
  if (unlabeled_loss.effective_sample_size < min_effective_sample_size ||
      unlabeled_loss.weight_sum < unlabeled_count * min_weight_fraction)
    return std::nullopt;
  const auto [lower_limit, upper_limit] =
      is_binary ? compute_wilson_interval(unlabeled_loss)
                : compute_gamma_interval(
                      unlabeled_loss,
                      compute_size_biased_mean(samples, observed_loss_sum).value_or(last_positive_loss_ / loss_scale));
  return LossEstimate{compute_window_mean(unlabeled_loss.mean),
                      compute_window_mean(std::min(lower_limit, unlabeled_loss.mean)),
                      compute_window_mean(std::max(upper_limit, unlabeled_loss.mean)), window_size};
}

void LossEstimator::archive(Archive& archive) {
  archive("item_count", item_count_)("zero_probability_count", zero_probability_count_);
  archive("last_positive_loss", last_positive_loss_)("item_numbers", item_numbers_);
  archive("cumulative_zero_counts", cumulative_zero_counts_)("probabilities", probabilities_)("losses", losses_);
}

}  // namespace askwhen
