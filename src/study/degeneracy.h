#pragma once

#include <cstdint>
#include <optional>

#include "askwhen/compare.h"

namespace askwhen {

/// Bounds the training time of the model in `compute_near_degeneracy`.
constexpr std::uint64_t max_degeneracy_label_count = 2000;

/// Computes the near-degeneracy function of the test set. The expected costs are the predictions of a model trained on
/// at most `max_degeneracy_label_count` training rows. Returns nothing for a problem whose decisions cannot tie.
std::optional<NearDegeneracy> compute_near_degeneracy(const Study& study, const Trial& trial, const Settings& settings);

}  // namespace askwhen
