#pragma once

#include <span>
#include <string>

#include "report/report.h"
#include "study/abstention.h"
#include "study/reproduce.h"

namespace askwhen {

/// Creates the report on "Active Learning by Prediction Uncertainty".
Report make_reproduction_report(const TreatmentReproduction& reproduction);

/// Creates the report on "Online Contextual Learning with Limited Feedback".
Report make_reproduction_report(const AbstentionReproduction& reproduction);

/// Formats `reproduction` as one JSON object.
std::string format_reproduction_json(const TreatmentReproduction& reproduction);
std::string format_reproduction_json(const AbstentionReproduction& reproduction);

/// Returns "holds", "does not hold" or "cannot tell".
const char* get_outcome_name(ClaimOutcome outcome);

/// Formats a sentence with the number of claims of each outcome for the paper's integer model.
std::string format_claim_summary(const TreatmentReproduction& reproduction);

/// Formats a sentence with the number of claims of each outcome, and the query rate of each rule.
std::string format_claim_summary(const AbstentionReproduction& reproduction);

/// Appends the section on convergence rates to `report.blocks`.
void add_convergence_section(Report& report, std::span<const ConvergenceRates> results);

}  // namespace askwhen
