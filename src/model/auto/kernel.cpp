#include "model/auto/kernel.h"

#include <algorithm>

namespace askwhen {
namespace {

/// A posting list becomes dense once it has this many postings and covers at least one point in this many. A larger
/// ratio uses SIMD additions for rarer keys, but needs more memory.
constexpr std::size_t max_dense_sparsity_ratio = 12;
/// Avoids the first reallocations of a sparse posting list.
constexpr std::size_t initial_posting_capacity = 4;
// A dense posting list grows by a constant plus a fraction of its size, so that most insertions need no reallocation.
constexpr std::uint32_t min_dense_growth = 64;
constexpr std::uint32_t dense_growth_divisor = 4;

float compute_squared_token_norm(const std::vector<SparseEntry>& tokens) {
  float sum = 0;
  for (const SparseEntry& token : tokens) sum += token.value * token.value;
  return sum;
}

/// Returns weights ∘ values, in a thread-local buffer that the next call overwrites.
FloatView multiply_elementwise(FloatView weights, FloatView values) {
  thread_local std::vector<float> buffer;
  buffer.resize(values.size());
  for (std::size_t j = 0; j < values.size(); ++j) buffer[j] = weights[j] * values[j];
  return buffer;
}

/// Returns M · values for the metric M of `kernel`, in a thread-local buffer.
FloatView apply_metric(const Kernel& kernel, FloatView values) {
  if (kernel.metric.empty()) return multiply_elementwise(kernel.inverse_squared_lengthscales, values);
  thread_local std::vector<float> buffer;
  buffer.assign(values.size(), 0);
  add_product(make_row_view(buffer), 1, make_row_view(values), make_view(kernel.metric));
  return buffer;
}

}  // namespace

void PointSet::PostingList::add_posting(Posting posting) {
  if (dense_values.empty()) {
    sparse_postings.reserve(initial_posting_capacity);
    if (sparse_postings.size() < max_dense_sparsity_ratio ||
        max_dense_sparsity_ratio * sparse_postings.size() < posting.point_index) {
      return sparse_postings.push_back(posting);
    }
  }
  if (dense_values.size() <= posting.point_index) {
    dense_values.resize(
        compute_padded_size(posting.point_index + min_dense_growth + posting.point_index / dense_growth_divisor));
  }
  dense_values[posting.point_index] += posting.value;
  for (const auto [point_index, value] : sparse_postings) dense_values[point_index] += value;
  sparse_postings.clear();
}

void PointSet::append_point(const Point& point) {
  if (size_ == values_.get_column_count()) {
    // A row stride of an odd number of cache lines avoids cache conflict misses.
    const std::size_t capacity = compute_padded_size(size_ + size_ / 2 + 1) | simd_padding;
    values_.resize(point.values.size(), capacity);
    ranks_.resize(point.ranks.size(), capacity);
  }
  for (std::size_t j = 0; j < point.values.size(); ++j) {
    values_(j, size_) = point.values[j];
    ranks_(j, size_) = point.ranks[j];
  }
  for (const SparseEntry& token : point.sparse_entries) {
    const std::uint32_t key_index = keys_.insert(token.key);
    if (key_index == posting_lists_.size()) posting_lists_.emplace_back();
    posting_lists_[key_index].add_posting({static_cast<std::uint32_t>(size_), token.value});
  }
  ++size_;
}

void PointSet::compute_token_products(const Point& point, std::span<float> dot_products) const {
  std::ranges::fill(dot_products, 0.0F);
  for (const SparseEntry& token : point.sparse_entries) {
    const std::optional<std::uint32_t> key_index = keys_.find(token.key);
    if (!key_index) continue;
    const auto& [sparse_postings, dense_values] = posting_lists_[*key_index];
    if (!dense_values.empty()) {
      add_scaled(dot_products, token.value,
                 FloatView(dense_values).first(std::min(dense_values.size(), dot_products.size())));
    }
    for (const Posting& posting : sparse_postings) dot_products[posting.point_index] += token.value * posting.value;
  }
}

float Kernel::compute_squared_norm(const Point& point) const {
  return compute_dot_product(apply_metric(*this, point.values), point.values) +
         text_inverse_squared_lengthscale * compute_squared_token_norm(point.sparse_entries);
}

float Kernel::compute_variance(const Point& point) const {
  return constant_variance + compute_dot_product(multiply_elementwise(linear_weights, point.values), point.values) +
         text_variance * compute_squared_token_norm(point.sparse_entries) + matern_variance + laplacian_variance;
}

void Kernel::evaluate_terms(const Point& point, const PointSet& point_set, FloatView squared_norms,
                            const TermBuffers& terms) const {
  const std::size_t padded_size = terms.covariances.size();
  std::ranges::fill(terms.matern_correlations, compute_squared_norm(point));
  add_scaled(terms.matern_correlations, 1, squared_norms.first(padded_size));
  if (!point.sparse_entries.empty()) {
    add_scaled(terms.matern_correlations, -2 * text_inverse_squared_lengthscale, terms.covariances);
    for (float& token_product : terms.covariances) token_product *= text_variance;
  }
  add_product(make_row_view(terms.matern_correlations), -2, make_row_view(apply_metric(*this, point.values)),
              point_set.get_values(padded_size));
  apply_matern_correlation(terms.matern_correlations, terms.matern_exponentials);
  add_scaled(terms.covariances, matern_variance, terms.matern_correlations);

  add_product(make_row_view(terms.covariances), 1, make_row_view(multiply_elementwise(linear_weights, point.values)),
              point_set.get_values(padded_size));
  compute_manhattan_distances(terms.laplacian_correlations, point.ranks, laplacian_inverse_lengthscales,
                              point_set.get_ranks(padded_size));
  apply_exponential_decay(terms.laplacian_correlations);
  add_scaled(terms.covariances, laplacian_variance, terms.laplacian_correlations);
}

void Kernel::archive(Archive& archive) {
  archive("constant_variance", constant_variance)("text_variance", text_variance);
  archive("matern_variance", matern_variance)("laplacian_variance", laplacian_variance);
  archive("text_inverse_squared_lengthscale", text_inverse_squared_lengthscale);
  archive("linear_weights", linear_weights)("inverse_squared_lengthscales", inverse_squared_lengthscales);
  archive("laplacian_inverse_lengthscales", laplacian_inverse_lengthscales)("metric", metric);
}

void KernelRowEvaluator::append_point(const Kernel& kernel, const Point& point) {
  point_set_.append_point(point);
  squared_norms_.resize(compute_padded_size(point_set_.size()));
  squared_norms_[point_set_.size() - 1] = kernel.compute_squared_norm(point);
}

void KernelRowEvaluator::compute_row(const Kernel& kernel, const Point& point, std::vector<float>& kernel_row) const {
  const std::size_t padded_size = squared_norms_.size();
  thread_local std::vector<float> scratch_buffer;
  scratch_buffer.resize(3 * padded_size);
  kernel_row.resize(padded_size);
  if (padded_size == 0) return;
  const std::span<float> terms = scratch_buffer;
  point_set_.compute_token_products(point, kernel_row);
  kernel.evaluate_terms(
      point, point_set_, squared_norms_,
      {kernel_row, terms.first(padded_size), terms.subspan(padded_size, padded_size), terms.last(padded_size)});
  for (float& covariance : kernel_row) covariance += kernel.constant_variance;
}

}  // namespace askwhen
