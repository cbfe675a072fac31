#pragma once

#include <cstdint>
#include <optional>

#include "askwhen/learner.h"

namespace askwhen {

/// Returns `loss_reduction`, a model's forecast for `additional_label_count` more labels, limited to the forecast for a
/// `measured_loss` that is entirely reducible. Returns std::nullopt if the forecast is not informative.
std::optional<double> limit_loss_forecast(const Learner& learner, std::uint64_t label_count, double loss_reduction,
                                          double additional_label_count, double measured_loss);

/// Converts `status.expected_loss_reduction`, which must have a value, to a forecast for `additional_label_count`
/// labels.
double rescale_loss_forecast(const Status& status, double additional_label_count);

}  // namespace askwhen
