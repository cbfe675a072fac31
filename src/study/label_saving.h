#pragma once

#include <span>

#include "askwhen/compare.h"

namespace askwhen {

/// Compares `method_score` with `baseline_scores`, which must be sorted by label count and come from the same trials.
LabelSaving compute_label_saving(std::span<const Score> baseline_scores, const Score& method_score, double confidence);

}  // namespace askwhen
