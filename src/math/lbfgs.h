#pragma once

#include <functional>
#include <span>

#include "askwhen/matrix.h"

namespace askwhen {

/// Returns the objective value at `point` and writes `gradient`. An infinite value indicates that `point` is
/// infeasible.
using Objective = std::function<double(VectorView point, std::span<double> gradient)>;

/// Minimizes `objective` by L-BFGS with a backtracking line search. Updates `point` in place, and returns the final
/// objective value. The coordinates of `point` should have a scale of about 1.
///
/// The iteration stops after `max_evaluations` line-search evaluations, or when two consecutive steps each decrease
/// the objective by less than `tolerance`.
double minimize_lbfgs(const Objective& objective, Vector& point, int max_evaluations, double tolerance);

}  // namespace askwhen
