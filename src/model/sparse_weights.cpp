#include "model/sparse_weights.h"

#include <cmath>

namespace askwhen {
namespace {

/// The prior variance of a weight, relative to the label noise variance. A larger value fits a feature from fewer
/// labels, but overfits rare features.
constexpr double prior_weight_variance = 8;

}  // namespace

double SparseWeights::add_prediction(Hashes hashes, std::span<double> prediction) const {
  if (hashes.empty()) return 0;
  if (weights_.empty()) return prior_weight_variance;
  const double input = 1 / std::sqrt(static_cast<double>(hashes.size()));
  double variance_sum = 0;
  for (const std::uint32_t hash : hashes) {
    const std::uint32_t row_number = row_number_by_bucket_[hash % bucket_count];
    variance_sum += row_number == 0 ? prior_weight_variance : variances_[row_number - 1];
    if (row_number == 0) continue;
    for (std::size_t k = 0; k < weights_.get_column_count(); ++k) prediction[k] += input * weights_(row_number - 1, k);
  }
  return variance_sum * input * input;
}

void SparseWeights::update_weights(Hashes hashes, VectorView residual, double example_weight) {
  if (hashes.empty()) return;
  row_number_by_bucket_.resize(bucket_count);
  const double input = 1 / std::sqrt(static_cast<double>(hashes.size()));
  double innovation_variance = 1 / example_weight;
  for (const std::uint32_t hash : hashes) {
    std::uint32_t& row_number = row_number_by_bucket_[hash % bucket_count];
    if (row_number == 0) {
      bucket_by_row_.push_back(hash % bucket_count);
      variances_.push_back(prior_weight_variance);
      row_number = static_cast<std::uint32_t>(variances_.size());
    }
    innovation_variance += variances_[row_number - 1] * input * input;
  }
  weights_.resize(variances_.size(), residual.size());
  for (const std::uint32_t hash : hashes) {
    const std::uint32_t row_index = row_number_by_bucket_[hash % bucket_count] - 1;
    const double kalman_gain = variances_[row_index] * input / innovation_variance;
    for (std::size_t k = 0; k < residual.size(); ++k) weights_(row_index, k) += kalman_gain * residual[k];
    variances_[row_index] *= 1 - kalman_gain * input;
  }
}

double SparseWeights::get_variance(std::uint32_t hash) const {
  const std::uint32_t row_number = weights_.empty() ? 0 : row_number_by_bucket_[hash % bucket_count];
  return row_number == 0 ? prior_weight_variance : variances_[row_number - 1];
}

void SparseWeights::archive(Archive& archive) {
  archive("bucket_by_row", bucket_by_row_)("variances", variances_)("weights", weights_);
  if (!archive.is_loading()) return;
  row_number_by_bucket_.assign(bucket_by_row_.empty() ? 0 : bucket_count, 0);
  for (std::uint32_t row_index = 0; row_index < bucket_by_row_.size(); ++row_index) {
    row_number_by_bucket_[bucket_by_row_[row_index] % bucket_count] = row_index + 1;
  }
}

}  // namespace askwhen
