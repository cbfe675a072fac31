// The experiments of the treatment reproduction. Each function reports progress from 0 to 1.
#pragma once

#include <cstdint>
#include <vector>

#include "study/reproduce.h"

namespace askwhen {

/// The size of the training set and of the test set in a treatment trial. The paper does not specify them.
constexpr std::size_t trial_patient_count = 500;
/// The label budget of a treatment trial.
constexpr std::uint64_t trial_label_budget = 50;

/// Compares the rules with `model`, and compares the spo+ and squared losses with the iwal rule.
PaperFigures compute_paper_figures(const ModelSettings& model, const ReproduceOptions& options);

/// Runs Algorithm 1 with `model`, from Theorem 1's slack down to slacks at which the probability floor is active.
std::vector<FixedSlackResult> evaluate_fixed_slacks(const ModelSettings& model, const ReproduceOptions& options);

/// Measures the convergence rates for both cases of Example 1 and for Propositions 1 to 3, at Theorem 1's slack and at
/// smaller slacks.
std::vector<ConvergenceRates> measure_convergence_rates(const ReproduceOptions& options);

/// Compares three teachers: one measures every dose, one imputes the unmeasured doses from the known cost ratios, and
/// one imputes them from the model's predictions.
std::vector<FollowUpResult> compare_follow_ups(const ReproduceOptions& options);

}  // namespace askwhen
