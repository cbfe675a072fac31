#include "model/auto/gaussian_process.h"

#include <algorithm>
#include <cmath>

#include "math/linear_algebra.h"

namespace askwhen {
namespace {

/// Limit on the basis points that the variances of a projected process use, because their cost is quadratic.
constexpr std::size_t max_variance_basis_size = 512;
/// Multiplies the diagonal of the basis covariance, so that near-duplicate points do not receive large weights of
/// opposite signs.
constexpr double basis_jitter_factor = 1.001;
/// Labels are accumulated in batches of this size, because one matrix product is faster than many rank-one updates.
constexpr std::size_t label_batch_size = 256;
/// The precision matrix is updated in panels of this many rows, which skips most of its unused lower triangle.
constexpr std::size_t precision_panel_height = 96;
// After a failed factorization, the relative jitter starts near the rounding error and grows geometrically.
constexpr double initial_relative_jitter = 1e-12;
constexpr double jitter_growth_factor = 100;
// Lower bounds on the posterior variance, relative to the prior variance. The bound for an exact process is higher,
// because its variance is a difference of single-precision values.
constexpr double min_projected_variance_ratio = 1e-12;
constexpr double min_exact_variance_ratio = 1e-7;

void archive_points(Archive& archive, std::vector<Point>& points) {
  BasicMatrix<float> values;
  BasicMatrix<float> ranks;
  std::vector<std::uint64_t> token_end_offsets;
  std::vector<std::uint32_t> token_keys;
  std::vector<float> token_values;
  for (const Point& point : points) {
    values.append_row(point.values);
    ranks.append_row(point.ranks);
    for (const SparseEntry& token : point.sparse_entries) {
      token_keys.push_back(token.key);
      token_values.push_back(token.value);
    }
    token_end_offsets.push_back(token_keys.size());
  }
  archive("values", values)("ranks", ranks);
  archive("token_end_offsets", token_end_offsets)("token_keys", token_keys)("token_values", token_values);
  if (!archive.is_loading()) return;
  points.assign(token_end_offsets.size(), {});
  for (std::size_t i = 0, token_index = 0; i < points.size(); ++i) {
    points[i].values.assign(values.get_row(i).begin(), values.get_row(i).end());
    points[i].ranks.assign(ranks.get_row(i).begin(), ranks.get_row(i).end());
    for (; token_index < token_end_offsets[i]; ++token_index) {
      points[i].sparse_entries.push_back({token_keys.at(token_index), token_values.at(token_index)});
    }
  }
}

/// Saves or loads the upper triangle of `precision`, which is empty or has the shape `size` × `size`.
void archive_precision(Archive& archive, std::size_t size, Matrix& precision) {
  Vector upper_triangle;
  for (std::size_t i = 0; i < precision.get_row_count(); ++i) {
    upper_triangle.insert(upper_triangle.end(), precision.get_row(i).begin() + static_cast<std::ptrdiff_t>(i),
                          precision.get_row(i).end());
  }
  archive("precision", upper_triangle);
  if (!archive.is_loading()) return;
  precision = upper_triangle.empty() ? Matrix() : Matrix(size, size);
  for (std::size_t i = 0, packed_index = 0; i < precision.get_row_count(); ++i) {
    for (std::size_t j = i; j < size; ++j) precision(i, j) = upper_triangle.at(packed_index++);
  }
}

}  // namespace

Matrix compute_kernel_matrix(const Kernel& kernel, const std::vector<Point>& points) {
  KernelRowEvaluator row_evaluator;
  Matrix covariance(points.size(), points.size());
  std::vector<float> kernel_row;
  // The points are appended in reverse order, so `row_evaluator` contains exactly the columns at or after index i.
  for (std::size_t i = points.size(); i-- > 0;) {
    row_evaluator.append_point(kernel, points[i]);
    row_evaluator.compute_row(kernel, points[i], kernel_row);
    std::copy_n(kernel_row.begin(), row_evaluator.size(), covariance.get_row(i).rbegin());
  }
  return covariance;
}

void GaussianProcess::reset_basis(const Kernel& kernel, std::vector<Point> basis) {
  const std::uint64_t previous_generation = generation_;
  *this = {};
  generation_ = previous_generation + 1;
  kernel_ = kernel;
  basis_ = std::move(basis);
  for (const Point& point : basis_) row_evaluator_.append_point(kernel_, point);
}

void GaussianProcess::set_posterior(const Matrix& inverse_factor, std::size_t row_count, const Matrix& weights) {
  inverse_cholesky_ = {};
  std::vector<float> factor_row;
  for (std::size_t i = 0; i < row_count; ++i) {
    factor_row.assign(inverse_factor.get_row(i).data(), inverse_factor.get_row(i).data() + i + 1);
    inverse_cholesky_.append_row(factor_row);
  }
  weights_.assign(weights.get_column_count(), std::vector<float>(weights.get_row_count()));
  for (std::size_t i = 0; i < weights.get_row_count(); ++i) {
    for (std::size_t k = 0; k < weights.get_column_count(); ++k) weights_[k][i] = static_cast<float>(weights(i, k));
  }
  ++generation_;
}

std::optional<GaussianProcess::LeaveOneOutResult> GaussianProcess::fit_exact(const Kernel& kernel,
                                                                             std::vector<Point> points,
                                                                             const Matrix& targets,
                                                                             VectorView noise_variances) {
  reset_basis(kernel, std::move(points));
  const std::size_t basis_size = basis_.size();
  Matrix covariance = compute_kernel_matrix(kernel_, basis_);
  for (std::size_t i = 0; i < basis_size; ++i) covariance(i, i) += noise_variances[i];
  const std::optional<InverseCholesky> factorization = InverseCholesky::factorize_matrix(std::move(covariance));
  if (!factorization) return std::nullopt;
  if (basis_size > 0) label_noise_ = std::ranges::min(noise_variances);
  const Matrix weights = factorization->solve_system(targets);
  const Matrix& inverse_factor = factorization->get_factor();
  set_posterior(inverse_factor, basis_size, weights);

  Vector precisions(basis_size);
  for (std::size_t i = 0; i < basis_size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) precisions[j] += inverse_factor(i, j) * inverse_factor(i, j);
  }
  LeaveOneOutResult leave_one_out{targets, {}, Vector(targets.get_column_count())};
  for (std::size_t i = 0; i < basis_size; ++i) {
    leave_one_out.variances.push_back(1 / precisions[i]);
    add_scaled(leave_one_out.means.get_row(i), -1 / precisions[i], weights.get_row(i));
    for (std::size_t k = 0; k < targets.get_column_count(); ++k)
      leave_one_out.quadratic_forms[k] += targets(i, k) * weights(i, k);
  }
  return leave_one_out;
}

void GaussianProcess::start_projection(const Kernel& kernel, std::vector<Point> basis, std::size_t output_count,
                                       double noise_variance) {
  // Variances use only the leading points, so the basis is reordered to start with an evenly spaced subset.
  const std::size_t stride = 1 + (basis.size() - 1) / max_variance_basis_size;
  std::vector<Point> reordered_basis;
  for (std::size_t offset = 0; offset < stride; ++offset) {
    for (std::size_t i = offset; i < basis.size(); i += stride) reordered_basis.push_back(std::move(basis[i]));
  }
  reset_basis(kernel, std::move(reordered_basis));
  precision_ = compute_kernel_matrix(kernel_, basis_);
  for (std::size_t i = 0; i < basis_.size(); ++i) precision_(i, i) *= basis_jitter_factor;
  cross_moments_ = {basis_.size(), output_count};
  label_noise_ = noise_variance;
}

bool GaussianProcess::add_label(const Point& point, VectorView target, double noise_variance) {
  std::vector<float> kernel_row;
  compute_kernel_row(point, kernel_row);
  if (is_projected()) {
    const auto divide_by_noise_stddev = [&](const auto& values, std::size_t size) {
      Vector result(size);
      for (std::size_t i = 0; i < size; ++i) result[i] = values[i] / std::sqrt(noise_variance);
      return result;
    };
    buffered_rows_.append_row(divide_by_noise_stddev(kernel_row, basis_.size()));
    buffered_targets_.resize(buffered_targets_.get_row_count(), target.size());
    buffered_targets_.append_row(divide_by_noise_stddev(target, target.size()));
    if (buffered_rows_.get_row_count() == label_batch_size) accumulate_buffered_labels();
    return true;
  }
  // The new row of W is (−Wᵀv, 1)/d, where v is `whitened_row` and d is `predictive_stddev`. The weights increase by
  // that row multiplied by residual/d.
  weights_.resize(target.size(), std::vector<float>(basis_.size()));
  Vector predictive_mean;
  compute_mean(kernel_row, predictive_mean);
  std::vector<float> whitened_row;
  const double predictive_stddev = std::sqrt(compute_variance(point, kernel_row, whitened_row) + noise_variance);
  if (!(compute_dot_product(whitened_row, whitened_row) < kernel_.compute_variance(point) + noise_variance / 2))
    return false;
  std::vector<float> factor_row = std::move(kernel_row);  // Reuses the allocation of `kernel_row`.
  inverse_cholesky_.multiply_transpose(whitened_row, factor_row);
  factor_row.push_back(-1);
  for (float& element : factor_row) element /= static_cast<float>(-predictive_stddev);
  inverse_cholesky_.append_row(factor_row);
  for (std::size_t k = 0; k < target.size(); ++k) {
    weights_[k].push_back(0);
    add_scaled(weights_[k], static_cast<float>((target[k] - predictive_mean[k]) / predictive_stddev), factor_row);
  }
  basis_.push_back(point);
  row_evaluator_.append_point(kernel_, point);
  return true;
}

void GaussianProcess::accumulate_buffered_labels() {
  if (buffered_rows_.empty()) return;
  const std::size_t basis_size = basis_.size();
  const MatrixView<const double> batch = make_view(buffered_rows_);
  for (std::size_t i = 0; i < basis_size; i += precision_panel_height) {
    const std::size_t height = std::min(precision_panel_height, basis_size - i);
    add_product(make_view(precision_).get_submatrix(i, i, height, basis_size - i), 1,
                batch.get_submatrix(0, i, batch.row_count, height).get_transpose(),
                batch.get_submatrix(0, i, batch.row_count, basis_size - i));
  }
  cross_moments_.resize(basis_size, buffered_targets_.get_column_count());
  add_product(make_view(cross_moments_), 1, batch.get_transpose(), make_view(buffered_targets_));
  buffered_rows_ = buffered_targets_ = {};
}

void GaussianProcess::flush_labels() {
  accumulate_buffered_labels();
  std::optional<InverseCholesky> factorization = InverseCholesky::factorize_matrix(precision_);
  for (double jitter = initial_relative_jitter; !factorization; jitter *= jitter_growth_factor) {
    for (std::size_t i = 0; i < basis_.size(); ++i) precision_(i, i) *= 1 + jitter;
    factorization = InverseCholesky::factorize_matrix(precision_);
  }
  set_posterior(factorization->get_factor(), std::min(basis_.size(), max_variance_basis_size),
                factorization->solve_system(cross_moments_));
}

void GaussianProcess::compute_mean(FloatView kernel_row, Vector& posterior_mean) const {
  posterior_mean.resize(weights_.size());
  for (std::size_t k = 0; k < posterior_mean.size(); ++k)
    posterior_mean[k] = compute_dot_product(weights_[k], kernel_row);
}

double GaussianProcess::compute_variance(const Point& point, FloatView kernel_row,
                                         std::vector<float>& whitened_row) const {
  inverse_cholesky_.multiply_vector(kernel_row, whitened_row);
  return compute_variance(point, whitened_row);
}

double GaussianProcess::compute_variance(const Point& point, FloatView whitened_row) const {
  const double squared_norm = compute_dot_product(whitened_row, whitened_row);
  const double prior_variance = kernel_.compute_variance(point);
  return is_projected() ? std::max(squared_norm, min_projected_variance_ratio * prior_variance)
                        : std::max(prior_variance - squared_norm, min_exact_variance_ratio * prior_variance);
}

void GaussianProcess::archive(Archive& archive) {
  archive("kernel", kernel_)("inverse_cholesky", inverse_cholesky_)("weights", weights_)("generation", generation_);
  archive("label_noise", label_noise_)("cross_moments", cross_moments_);
  archive("buffered_rows", buffered_rows_)("buffered_targets", buffered_targets_);
  archive_points(archive, basis_);
  archive_precision(archive, basis_.size(), precision_);
  if (!archive.is_loading()) return;
  row_evaluator_ = {};
  for (const Point& point : basis_) row_evaluator_.append_point(kernel_, point);
}

}  // namespace askwhen
