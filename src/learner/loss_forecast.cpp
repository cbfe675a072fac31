#include "learner/loss_forecast.h"

#include <algorithm>
#include <cmath>

#include "rule/reference_set.h"

namespace askwhen {
namespace {

/// An error rate is forecast from a sample of at most 2,048 items. A reducible error rate below one item of that sample
/// cannot be distinguished from a rare class that the model has not found.
constexpr double min_reducible_error_rate = 1.0 / 2048;

/// Returns the fraction of the reducible loss that the additional labels remove.
double compute_removed_fraction(std::uint64_t label_count, double additional_label_count) {
  const auto current_label_count = static_cast<double>(label_count);
  return extrapolate_loss_reduction(current_label_count, current_label_count, additional_label_count);
}

}  // namespace

std::optional<double> limit_loss_forecast(const Learner& learner, std::uint64_t label_count, double loss_reduction,
                                          double additional_label_count, double measured_loss) {
  if (label_count == 0 || !std::isfinite(loss_reduction)) return std::nullopt;
  const double removed_fraction = compute_removed_fraction(label_count, additional_label_count);
  loss_reduction = std::min(loss_reduction, removed_fraction * measured_loss);
  const double min_reducible_loss = learner.is_classification() ? min_reducible_error_rate : 0;
  return loss_reduction > removed_fraction * min_reducible_loss ? std::optional(loss_reduction) : std::nullopt;
}

double rescale_loss_forecast(const Status& status, double additional_label_count) {
  const double ratio = compute_removed_fraction(status.label_count, additional_label_count) /
                       compute_removed_fraction(status.label_count, Status::forecast_label_count);
  return status.expected_loss_reduction.value() * ratio;
}

}  // namespace askwhen
