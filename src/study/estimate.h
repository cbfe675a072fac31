#pragma once

#include <cstddef>

#include "askwhen/compare.h"

namespace askwhen {

/// The sample variance is undefined for fewer than two values.
constexpr std::size_t min_sample_size = 2;

/// Throws InputError unless `confidence` is in (0, 1).
void validate_confidence_level(double confidence);

/// Returns the sample standard deviation of at least `min_sample_size` values.
double compute_sample_stddev(VectorView values);

/// Returns the mean of at least `min_sample_size` values, with its Student's t interval at level `confidence`.
Estimate estimate_sample_mean(VectorView values, double confidence);

/// Returns the mean of `sample[i] - reference[i]`, with its Student's t interval at level `confidence`.
Estimate estimate_paired_difference(VectorView sample, VectorView reference, double confidence);

}  // namespace askwhen
