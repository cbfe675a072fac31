#include "problem/parameter_validation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen {
namespace {

/// An asymmetry up to this fraction of the corresponding diagonal elements is treated as rounding error.
constexpr double symmetry_tolerance = 1e-9;

}  // namespace

Matrix symmetrize_matrix(Matrix matrix, std::size_t dimension, std::string_view key) {
  if (matrix.get_row_count() != dimension || matrix.get_column_count() != dimension) {
    throw InputError(std::format("{} is {} by {}; expected a row and a column for each of the {} label columns", key,
                                 matrix.get_row_count(), matrix.get_column_count(), dimension));
  }
  if (!std::ranges::all_of(matrix.get_elements(), [](double value) { return std::isfinite(value); })) {
    throw InputError(std::format("{} must contain only finite numbers", key));
  }
  for (std::size_t i = 0; i < dimension; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double max_asymmetry = symmetry_tolerance * (std::abs(matrix(i, i)) + std::abs(matrix(j, j)));
      if (std::abs(matrix(i, j) - matrix(j, i)) > max_asymmetry) {
        throw InputError(std::format("{} must be symmetric, but row {}, column {} is {} and row {}, column {} is {}",
                                     key, i + 1, j + 1, format_number(matrix(i, j)), j + 1, i + 1,
                                     format_number(matrix(j, i))));
      }
      matrix(i, j) = matrix(j, i) = std::midpoint(matrix(i, j), matrix(j, i));
    }
  }
  return matrix;
}

void validate_positive_parameter(double value, std::string_view key) {
  if (!std::isfinite(value) || value <= 0) {
    throw InputError(std::format("{} = {}: must be finite and greater than 0", key, format_number(value)));
  }
}

}  // namespace askwhen
