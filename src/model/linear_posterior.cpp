// The posterior covariance of the linear model: k(x, x′) = 1/n + (x − x̄)ᵀ(λS + Σ xxᵀ)⁻¹(x′ − x̄), plus one term for each
// hashed feature that occurs in both x and x′.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "math/covariance_functions.h"
#include "math/vectors.h"
#include "model/linear.h"

namespace askwhen {
namespace {

/// Limits the magnitude of an outlier's terms, so that a squared covariance does not overflow single precision.
constexpr double max_float_magnitude = 1e6;
/// The largest standard deviation of a 0/1 target, used for a class that has no noise estimate yet.
constexpr double max_bernoulli_stddev = 0.5;

float clamp_to_float(double value) {
  return static_cast<float>(std::clamp(value, -max_float_magnitude, max_float_magnitude));
}

}  // namespace

class LinearModel::LinearCrossCovarianceCache : public CrossCovarianceCache {
 public:
  LinearCrossCovarianceCache(const LinearModel& model, std::vector<Item> reference_items)
      : model_(model), reference_items_(std::move(reference_items)) {}

  void compute_covariances(const Prediction& prediction, const PointPosterior& point_posterior,
                           std::vector<float>& covariances) override {
    if (generation_ != model_.generation_) encode_reference_items();
    const FloatView coefficients = point_posterior.covariance_coefficients;
    covariances.assign(standardized_inputs_.get_column_count(), coefficients.back());
    add_product(make_row_view(covariances), 1.0F,
                make_row_view(coefficients.first(standardized_inputs_.get_row_count())),
                make_view(standardized_inputs_));
    covariances.resize(reference_items_.size());

    const auto* hashes = std::any_cast<FeatureHashes>(&prediction.model_cache);
    if (hashes == nullptr) return;
    for (const std::uint32_t hash : *hashes) {
      const auto postings = inverted_index_.find(hash);
      if (postings == inverted_index_.end()) continue;
      const double weight = model_.sparse_weights_.get_variance(hash) / std::sqrt(static_cast<double>(hashes->size()));
      for (const auto& [item_index, input] : postings->second) {
        covariances[item_index] += static_cast<float>(weight * input);
      }
    }
  }

 private:
  void encode_reference_items() {
    generation_ = model_.generation_;
    standardized_inputs_ = {model_.input_stddevs_.size(), compute_padded_size(reference_items_.size())};
    inverted_index_.clear();
    Vector dense_inputs;
    FeatureHashes hashes;
    for (std::size_t i = 0; i < reference_items_.size(); ++i) {
      const Vector& numeric_features = reference_items_[i].numbers;
      model_.encoder_.encode_item(reference_items_[i], dense_inputs, hashes);
      for (std::size_t j = 0; j < standardized_inputs_.get_row_count(); ++j) {
        // The encoder imputes a running mean, which changes within a generation, so a missing value is cached as 0.
        const bool is_missing = j < numeric_features.size() && std::isnan(numeric_features[j]);
        if (is_missing || !(model_.input_stddevs_[j] > 0)) continue;
        standardized_inputs_(j, i) =
            clamp_to_float((dense_inputs[j] - model_.input_means_[j]) / model_.input_stddevs_[j]);
      }
      for (const std::uint32_t hash : hashes) inverted_index_[hash].emplace_back(i, 1 / std::sqrt(hashes.size()));
    }
  }

  const LinearModel& model_;
  std::vector<Item> reference_items_;
  std::optional<std::uint64_t> generation_;
  BasicMatrix<float> standardized_inputs_;  ///< One column per reference item.
  /// Maps a feature hash to the index and the input value of each reference item that contains the feature.
  std::unordered_map<std::uint32_t, std::vector<std::pair<std::size_t, double>>> inverted_index_;
};

// The dense term of k(x, x′) is affine in x′. `covariance_coefficients` holds its gradient with respect to the
// standardized x′, followed by its value at x′ = `input_means_`.
void LinearModel::compute_point_posterior(const Prediction& prediction, PointPosterior& point_posterior) const {
  thread_local Vector gain;
  thread_local Vector centered_means;
  const VectorView encoding = prediction.encoding;
  point_posterior.variance = ridge_.compute_leverage(encoding.first(encoding.size() - 1), gain) + encoding.back();
  std::vector<float>& coefficients = point_posterior.covariance_coefficients;
  coefficients.resize(gain.size() + 1);
  for (std::size_t j = 0; j < gain.size(); ++j) coefficients[j] = clamp_to_float(gain[j] * input_stddevs_[j]);
  centered_means = input_means_;
  ridge_.center_input(centered_means);
  coefficients.back() =
      label_count_ == 0 ? 1 : clamp_to_float(1 / ridge_.get_total_weight() + compute_dot_product(gain, centered_means));
}

void LinearModel::compute_noise_stddev(const Prediction& prediction, Vector& noise_stddev) const {
  noise_stddev = ridge_.get_noise_stddev();
  noise_stddev.resize(prediction.mean.size());
  if (!is_classifier_ || noise_stddev.empty()) return;
  // Near a tie at probability p, a score change δ shifts the top two log probabilities by ±δ/p, so their gap by 2δ/p.
  const double scale = 2 / std::max(std::ranges::max(prediction.mean), 1 / static_cast<double>(noise_stddev.size()));
  for (double& stddev : noise_stddev) stddev = scale * (stddev > 0 ? stddev : max_bernoulli_stddev);
}

std::unique_ptr<CrossCovarianceCache> LinearModel::make_cross_covariance_cache(
    std::vector<Item> reference_items) const {
  return std::make_unique<LinearCrossCovarianceCache>(*this, std::move(reference_items));
}

}  // namespace askwhen
