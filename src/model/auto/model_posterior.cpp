// The auto model's posterior variances, covariances and label noise.
#include <algorithm>
#include <cmath>

#include "model/auto/model.h"
#include "model/auto/prediction_cache.h"

namespace askwhen {
namespace {

constexpr double global_noise_weight = 0.05;
constexpr double local_noise_weight = 0.95;
/// The noise estimate is pooled over all classes, but the most probable classes have more than the mean. The standard
/// deviation is therefore scaled by (class count / 2) to this power.
constexpr double class_noise_exponent = 0.25;

}  // namespace

class AutoModel::KernelCovarianceCache : public CrossCovarianceCache {
 public:
  KernelCovarianceCache(const AutoModel& model, std::vector<Item> reference_items)
      : model_(model), reference_items_(std::move(reference_items)) {}

  void compute_covariances(const Prediction& prediction, const PointPosterior& point_posterior,
                           std::vector<float>& covariances) override {
    const GaussianProcess& process = model_.fitted_model_.process;
    update_cache(process);
    if (process.is_projected()) {
      covariances.assign(compute_padded_size(reference_items_.size()), 0);
    } else {
      row_evaluator_.compute_row(process.get_kernel(), get_prediction_cache(prediction).point, covariances);
    }
    add_product(make_row_view(covariances), process.is_projected() ? 1.0F : -1.0F,
                make_row_view(FloatView(point_posterior.covariance_coefficients).first(whitened_rows_.get_row_count())),
                make_view(whitened_rows_));
    covariances.resize(reference_items_.size());
  }

 private:
  /// Extends the cached matrices to the basis of `process`, or rebuilds them if `process` was refitted.
  void update_cache(const GaussianProcess& process) {
    if (generation_ != process.get_generation()) {
      generation_ = process.get_generation();
      row_evaluator_ = {};
      kernel_rows_ = whitened_rows_ = {};
      Point point;
      for (const Item& item : reference_items_) {
        model_.encoder_.encode_item(item, point);
        row_evaluator_.append_point(process.get_kernel(), point);
      }
    }
    if (kernel_rows_.get_row_count() == process.get_inverse_cholesky().size()) return;
    std::vector<float> kernel_row;
    while (kernel_rows_.get_row_count() < process.get_inverse_cholesky().size()) {
      row_evaluator_.compute_row(process.get_kernel(), process.get_basis()[kernel_rows_.get_row_count()], kernel_row);
      kernel_rows_.append_row(kernel_row);
    }
    process.get_inverse_cholesky().extend_product(kernel_rows_, whitened_rows_);
  }

  const AutoModel& model_;
  std::vector<Item> reference_items_;
  std::optional<std::uint64_t> generation_;
  KernelRowEvaluator row_evaluator_;
  // Both matrices have a row for each basis point and a column for each reference item.
  BasicMatrix<float> kernel_rows_;
  BasicMatrix<float> whitened_rows_;
};

void AutoModel::compute_point_posterior(const Prediction& prediction, PointPosterior& point_posterior) const {
  const PredictionCache& cache = get_prediction_cache(prediction);
  point_posterior.variance =
      fitted_model_.process.compute_variance(cache.point, cache.kernel_row, point_posterior.covariance_coefficients);
}

void AutoModel::compute_point_posteriors(std::span<const Prediction> predictions,
                                         std::span<PointPosterior> point_posteriors) const {
  const LowerTriangularMatrix& inverse_cholesky = fitted_model_.process.get_inverse_cholesky();
  // A row stride of an odd number of cache lines avoids cache conflict misses between rows.
  BasicMatrix<float> kernel_rows(predictions.size(), compute_padded_size(inverse_cholesky.size()) | simd_padding);
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    std::copy_n(get_prediction_cache(predictions[i]).kernel_row.begin(), inverse_cholesky.size(),
                kernel_rows.get_row(i).begin());
  }
  const BasicMatrix<float> whitened_rows = inverse_cholesky.multiply_rows(make_view(kernel_rows));
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    point_posteriors[i].covariance_coefficients.assign(whitened_rows.get_row(i).begin(),
                                                       whitened_rows.get_row(i).end());
    point_posteriors[i].variance = fitted_model_.process.compute_variance(get_prediction_cache(predictions[i]).point,
                                                                          point_posteriors[i].covariance_coefficients);
  }
}

std::optional<double> AutoModel::compute_uncertainty(const Item& /*item*/, const Prediction& prediction) const {
  thread_local PointPosterior point_posterior;
  compute_point_posterior(prediction, point_posterior);
  return std::sqrt(point_posterior.variance);
}

void AutoModel::compute_noise_stddev(const Prediction& prediction, Vector& noise_stddev) const {
  if (is_classification_) {
    const double pooled_stddev = fitted_model_.noise_stddevs.empty() ? 1 : fitted_model_.noise_stddevs[0];
    const double class_count_factor = std::pow(static_cast<double>(prediction.mean.size()) / 2, class_noise_exponent);
    noise_stddev.assign(prediction.mean.size(), fitted_model_.inverse_temperature * pooled_stddev * class_count_factor);
    return;
  }
  noise_stddev = fitted_model_.noise_stddevs;
  noise_stddev.resize(prediction.mean.size(), 1);
  // The noise is heteroscedastic: its variance scales with the squared residuals in the item's leaves of the forest.
  const double local_variance_ratio = fitted_model_.forest.empty() ? 1
                                                                   : fitted_model_.forest.compute_leaf_mean(
                                                                         fitted_model_.normalized_squared_residuals,
                                                                         get_prediction_cache(prediction).point.ranks);
  const double local_scale = std::sqrt(global_noise_weight + local_noise_weight * local_variance_ratio);
  for (std::size_t k = 0; k < noise_stddev.size(); ++k) {
    noise_stddev[k] *= local_scale * fitted_model_.link.warp.compute_inverse_derivative(prediction.mean[k]);
  }
}

std::unique_ptr<CrossCovarianceCache> AutoModel::make_cross_covariance_cache(std::vector<Item> reference_items) const {
  return std::make_unique<KernelCovarianceCache>(*this, std::move(reference_items));
}

}  // namespace askwhen
