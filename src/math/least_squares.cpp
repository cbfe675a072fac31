#include "math/least_squares.h"

#include <algorithm>
#include <limits>

#include "math/vectors.h"

namespace askwhen {
namespace {

// Up to these sizes, a scalar loop is faster than a call to `add_product`.
constexpr std::size_t max_scalar_row_size = 32;
constexpr std::size_t max_scalar_target_count = 4;

// Scratch copies of the current row, which the rotations and the forward substitution overwrite.
thread_local Vector feature_buffer;
thread_local Vector target_buffer;

void copy_with_padding(VectorView source, std::size_t min_size, Vector& destination) {
  destination.assign(source.begin(), source.end());
  destination.resize(std::max(min_size, source.size()));
}

/// Applies the square-root-free Givens rotation that eliminates `leading_element` from `new_row`. `cosine` and `sine`
/// are Gentleman's scaled rotation coefficients.
void apply_givens_rotation(std::span<double> factor_row, std::span<double> new_row, double leading_element,
                           double cosine, double sine) {
  for (std::size_t k = 0; k < factor_row.size(); ++k) {
    const double value = new_row[k];
    new_row[k] -= leading_element * factor_row[k];
    factor_row[k] = cosine * factor_row[k] + sine * value;
  }
}

/// Solves Rᵀz = x by forward substitution, where R is `factor` and `z` contains x on entry. Processing four rows of R
/// per iteration avoids most of the loads and stores of z.
void solve_transposed_factor(const Matrix& factor, std::span<double> z) {
  const std::size_t size = z.size();
  std::size_t i = 0;
  for (; i + 4 <= size; i += 4) {
    const VectorView row0 = factor.get_row(i);
    const VectorView row1 = factor.get_row(i + 1);
    const VectorView row2 = factor.get_row(i + 2);
    const VectorView row3 = factor.get_row(i + 3);
    const double z0 = z[i];
    const double z1 = z[i + 1] -= z0 * row0[i + 1];
    const double z2 = z[i + 2] -= z0 * row0[i + 2] + z1 * row1[i + 2];
    const double z3 = z[i + 3] -= z0 * row0[i + 3] + z1 * row1[i + 3] + z2 * row2[i + 3];
    if (const std::size_t trailing_size = size - i - 4; trailing_size > max_scalar_row_size) {
      add_product(make_row_view(z.last(trailing_size)), -1, make_row_view(z.subspan(i, 4)),
                  make_view(factor).get_submatrix(i, i + 4, 4, trailing_size));
    } else {
      for (std::size_t k = i + 4; k < size; ++k) z[k] -= (z0 * row0[k] + z1 * row1[k]) + (z2 * row2[k] + z3 * row3[k]);
    }
  }
  for (; i < size; ++i) {
    for (std::size_t k = i + 1; k < size; ++k) z[k] -= z[i] * factor(i, k);
  }
}

}  // namespace

bool LeastSquares::add_row(VectorView features, VectorView targets, double weight) {
  copy_with_padding(features, pivots_.size(), feature_buffer);
  copy_with_padding(targets, rotated_targets_.get_column_count(), target_buffer);
  pivots_.resize(feature_buffer.size());
  factor_.resize(feature_buffer.size(), feature_buffer.size());
  rotated_targets_.resize(feature_buffer.size(), target_buffer.size());
  ++row_count_;
  for (std::size_t i = 0; i < feature_buffer.size(); ++i) {
    const double leading_element = feature_buffer[i];
    const double pivot_increment = weight * leading_element * leading_element;
    if (pivot_increment == 0) continue;
    const double pivot = pivots_[i] + pivot_increment;
    if (!(pivot > 0)) return false;
    const double cosine = pivots_[i] / pivot;
    const double sine = weight * leading_element / pivot;
    apply_givens_rotation(factor_.get_row(i).subspan(i + 1), std::span(feature_buffer).subspan(i + 1), leading_element,
                          cosine, sine);
    apply_givens_rotation(rotated_targets_.get_row(i), target_buffer, leading_element, cosine, sine);
    pivots_[i] = pivot;
    weight *= cosine;
  }
  residual_sum_of_squares_ += weight * compute_dot_product(target_buffer, target_buffer);
  return true;
}

// With Rᵀz = x, the prediction is (RW)ᵀz and the leverage is Σ z²/D.
double LeastSquares::predict_targets(VectorView features, Vector& prediction) const {
  const std::size_t size = pivots_.size();
  copy_with_padding(features, size, feature_buffer);
  const std::span<double> z = feature_buffer;
  solve_transposed_factor(factor_, z.first(size));
  double leverage = 0;
  for (std::size_t i = 0; i < z.size(); ++i) {
    const double z_squared = z[i] * z[i];
    if (z_squared == 0) continue;
    leverage += i < size && pivots_[i] > 0 ? z_squared / pivots_[i] : std::numeric_limits<double>::infinity();
  }
  prediction.assign(rotated_targets_.get_column_count(), 0);
  if (prediction.size() > max_scalar_target_count) {
    add_product(make_row_view(prediction), 1, make_row_view(z.first(size)), make_view(rotated_targets_));
    return leverage;
  }
  for (std::size_t k = 0; k < prediction.size(); ++k) {
    double sum = 0;
    for (std::size_t i = 0; i < size; ++i) sum += z[i] * rotated_targets_(i, k);
    prediction[k] = sum;
  }
  return leverage;
}

void LeastSquares::archive(Archive& archive) {
  archive("pivots", pivots_)("factor", factor_)("targets", rotated_targets_);
  archive("residual_sum_of_squares", residual_sum_of_squares_)("row_count", row_count_);
}

}  // namespace askwhen
