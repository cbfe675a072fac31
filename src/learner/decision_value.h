#pragma once

#include <string>
#include <variant>

#include "askwhen/learner.h"

// Conversions between a solution vector and the decision that is reported to the caller.
namespace askwhen {

/// A decision: empty (a classifier without labels), a class, the chosen columns, or one or more predictions.
using DecisionValue = std::variant<std::monostate, std::string, double, VectorView>;

/// Converts `solution` to the decision that JSON and Python report. Several predictions are a view of `solution`.
DecisionValue make_decision_value(const Learner& learner, VectorView solution);

/// The regression case of `make_decision_value`, which needs no learner.
DecisionValue make_regression_value(VectorView solution);

/// Formats `solution` as a class, the predicted numbers, or the chosen columns, separated by ';'. A column whose amount
/// is not 1 is formatted as name=amount.
std::string format_decision(const Learner& learner, VectorView solution);

/// Returns the optimal solution for a known `label`.
Vector solve_for_label(const Learner& learner, const Label& label);

}  // namespace askwhen
