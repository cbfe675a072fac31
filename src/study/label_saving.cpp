#include "study/label_saving.h"

#include <algorithm>
#include <cmath>

#include "study/estimate.h"

namespace askwhen {
namespace {

/// Interpolates from `start` (`weight` 0) to `end` (`weight` 1). Learning curves approximate power laws, so the
/// interpolation is geometric if both endpoints are positive, and linear otherwise.
double interpolate_geometric(double start, double end, double weight) {
  return start > 0 && end > 0 ? start * std::pow(end / start, weight) : std::lerp(start, end, weight);
}

/// Returns the weight for which `interpolate_geometric` returns `value`.
double compute_interpolation_weight(double start, double end, double value) {
  if (start > 0 && end > 0) return std::log(value / start) / std::log(end / start);
  return (value - start) / (end - start);
}

/// Returns each trial's loss at `label_count`, with constant extrapolation outside the range of `scores`.
Vector interpolate_trial_losses(std::span<const Score> scores, double label_count) {
  const auto next_score = std::ranges::lower_bound(scores, label_count, {}, &Score::label_count);
  if (next_score == scores.end()) return scores.back().trial_losses;
  if (next_score == scores.begin() || next_score->label_count == label_count) return next_score->trial_losses;
  const Score& previous_score = *std::prev(next_score);
  const double weight = compute_interpolation_weight(previous_score.label_count, next_score->label_count, label_count);
  Vector losses = previous_score.trial_losses;
  for (std::size_t i = 0; i < losses.size(); ++i) {
    losses[i] = interpolate_geometric(losses[i], next_score->trial_losses[i], weight);
  }
  return losses;
}

/// Returns the label count at which the running minimum of the mean loss first reaches `target_loss`, if it does.
std::optional<double> find_required_label_count(std::span<const Score> scores, double target_loss) {
  double min_loss = scores.front().loss.mean;
  if (min_loss <= target_loss) return scores.front().label_count;
  for (std::size_t i = 1; i < scores.size(); ++i) {
    const double loss = scores[i].loss.mean;
    if (loss <= target_loss) {
      return interpolate_geometric(scores[i - 1].label_count, scores[i].label_count,
                                   compute_interpolation_weight(min_loss, loss, target_loss));
    }
    min_loss = std::min(min_loss, loss);
  }
  return std::nullopt;
}

}  // namespace

LabelSaving compute_label_saving(std::span<const Score> baseline_scores, const Score& method_score, double confidence) {
  LabelSaving saving;
  saving.loss_difference = estimate_paired_difference(
      interpolate_trial_losses(baseline_scores, method_score.label_count), method_score.trial_losses, confidence);
  if (saving.loss_difference.get_upper_bound() < 0) saving.outcome = LabelSaving::Outcome::significantly_worse;
  if (saving.loss_difference.get_lower_bound() <= 0) return saving;

  const std::optional<double> required_count = find_required_label_count(baseline_scores, method_score.loss.mean);
  const double label_count = std::round(required_count.value_or(baseline_scores.back().label_count));
  if (required_count && label_count <= std::round(method_score.label_count)) return saving;
  saving.outcome = required_count ? LabelSaving::Outcome::significant_saving : LabelSaving::Outcome::censored_saving;
  saving.baseline_label_count = label_count;
  return saving;
}

}  // namespace askwhen
