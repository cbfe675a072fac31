#pragma once

#include <cstddef>

namespace askwhen {

/// Returns the two-sided critical value t with P(|T| ≤ t) = `confidence`, where T has Student's t distribution.
/// `degrees_of_freedom` must be positive, and `confidence` must be in (0, 1).
double compute_t_critical_value(double confidence, std::size_t degrees_of_freedom);

}  // namespace askwhen
