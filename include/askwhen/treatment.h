#pragma once

#include <cstddef>

#include "askwhen/compare.h"

namespace askwhen {

/// Creates the treatment problem of "Active Learning by Prediction Uncertainty", section 5. Each of three drugs has a
/// low, medium or high dose; drug 2's dose must exceed drug 1's, and at most one dose is high. 7 plans are feasible.
///
/// A patient has five integer features in [-2, 2], drawn from a mixture of binomial distributions. The nine costs are
/// Θᵀ(1, x) for a binary 6 × 9 matrix Θ, plus independent noise of -1, 0 or 1. The trial's seed determines Θ, the
/// mixture and the patients. Test labels have no noise, so the test regret equals the paper's excess risk.
Study make_treatment_study(std::size_t training_patient_count, std::size_t test_patient_count);

/// Creates the treatment problem in which each drug's low, medium and high doses have the cost ratio 1 : 4 : 5, as in
/// section 1.1 of the paper.
Study make_dose_ratio_study(std::size_t training_patient_count, std::size_t test_patient_count);

/// Returns the three of the nine `costs` that a follow-up measures: those of the doses in `plan`.
/// Throws InputError unless `plan` selects exactly one dose of each drug.
Vector measure_plan(VectorView plan, VectorView costs);

/// Computes all nine costs from the three `measured_costs` of the doses in `plan`, using the ratio 1 : 4 : 5.
/// Throws InputError unless `plan` selects exactly one dose of each drug.
Vector complete_label(VectorView plan, VectorView measured_costs);

}  // namespace askwhen
