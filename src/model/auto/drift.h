#pragma once

#include "model/auto/fit.h"

namespace askwhen {

/// Detects concept drift. Returns a mask that is true for each of `examples` that the most recent queried labels
/// contradict, or an empty vector if there is no significant drift.
///
/// The test uses every `stride`-th example, starting from the newest. Old examples are retained if their class or
/// their region of the feature space is absent from the recent window.
std::vector<bool> find_drifted_examples(const TrainingExamples& examples, const PointEncoder& encoder,
                                        const FittedModel& fitted_model, bool is_classification, std::size_t stride);

/// Limit on the number of examples in one test by `find_drifted_examples`, whose cost is cubic in that number.
constexpr std::size_t max_drift_sample_size = 384;

}  // namespace askwhen
