#pragma once

#include <algorithm>
#include <cmath>

#include "askwhen/matrix.h"

namespace askwhen {

inline double compute_infinity_norm(VectorView values) {
  double max_magnitude = 0;
  for (const double value : values) max_magnitude = std::max(max_magnitude, std::abs(value));
  return max_magnitude;
}

/// Multiplies `costs` by the power of two that brings their infinity norm into [1, 2), so that solver tolerances are
/// independent of the cost unit.
inline void normalize_costs(VectorView costs, std::span<double> normalized_costs) {
  const double norm = compute_infinity_norm(costs);
  const int exponent = norm == 0 ? 0 : -std::ilogb(norm);
  // The multiplier is split into two factors, because 2^exponent can overflow.
  const double first_factor = std::ldexp(1.0, exponent / 2);
  const double second_factor = std::ldexp(1.0, exponent - exponent / 2);
  std::ranges::transform(costs, normalized_costs.begin(),
                         [&](double cost) { return cost * first_factor * second_factor; });
}

inline Vector normalize_costs(VectorView costs) {
  Vector normalized_costs(costs.size());
  normalize_costs(costs, normalized_costs);
  return normalized_costs;
}

}  // namespace askwhen
