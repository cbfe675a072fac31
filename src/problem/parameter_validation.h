#pragma once

#include <string_view>

#include "askwhen/matrix.h"

namespace askwhen {

/// Returns the average of `matrix` and its transpose. Throws an InputError that names `key` unless `matrix` is finite,
/// has `dimension` rows and columns, and is symmetric up to rounding error.
Matrix symmetrize_matrix(Matrix matrix, std::size_t dimension, std::string_view key);

/// Throws an InputError that names `key` unless `value` is finite and positive.
void validate_positive_parameter(double value, std::string_view key);

}  // namespace askwhen
