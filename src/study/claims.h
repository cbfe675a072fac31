#pragma once

#include <span>
#include <string>
#include <vector>

#include "study/reproduce.h"

namespace askwhen {

/// Tests whether the mean of `sample` is below the mean of `reference`, by a paired t interval over the trials.
Claim test_lower_mean(std::string statement, VectorView sample, VectorView reference, double confidence);

/// Tests whether the means of `sample` and `reference` differ by at most `PaperFigures::equivalence_tolerance` times
/// the mean of `reference`. The entire paired t interval must be in that range, so high variance cannot confirm the
/// claim.
Claim test_equivalence(std::string statement, VectorView sample, VectorView reference, double confidence);

/// Returns each trial's scaled squared deviation. Their mean is the sample variance of the loss, averaged over
/// `scores`.
Vector compute_variance_contributions(std::span<const Score> scores);

/// Fits a power law to `values` as a function of `item_counts`, and compares its slope with the upper bound `exponent`.
PowerLawFit fit_power_law(VectorView item_counts, std::vector<Estimate> values, double exponent);

}  // namespace askwhen
