#pragma once

#include "askwhen/model.h"
#include "features/linear_encoder.h"
#include "model/outlier_filter.h"
#include "model/ridge.h"
#include "model/sparse_weights.h"

namespace askwhen {

/// Online linear regression under the squared loss, in constant memory: ridge regression on the dense inputs, plus a
/// diagonal Kalman filter on the hashed inputs.
class LinearModel : public OutlierFilteredModel, public Posterior {
 public:
  /// `output_count` is the number of label columns, or 0 for classification, where the labels define the classes.
  /// The ridge penalty is tuned unless `fixed_penalty` is set. `form` determines whether numeric columns share a unit.
  LinearModel(const Schema& schema, std::size_t output_count, std::optional<double> fixed_penalty,
              Problem::Form form = Problem::Form::regression);

  void update_feature_statistics(const Item& item) override { encoder_.update_feature_statistics(item); }
  void predict(const Item& item, Prediction& prediction) const override;
  void learn_inlier(const Example& example) override;
  void discard_examples() override;
  void finalize_fit() override;
  void discard_training_data() override {
    OutlierFilteredModel::discard_training_data();
    ridge_.discard_training_data();
  }
  std::optional<double> compute_uncertainty(const Item& item, const Prediction& prediction) const override;
  const Posterior* get_posterior() const override { return this; }
  void archive(Archive& archive) override;

  void compute_point_posterior(const Prediction& prediction, PointPosterior& point_posterior) const override;
  void compute_noise_stddev(const Prediction& prediction, Vector& noise_stddev) const override;
  std::unique_ptr<CrossCovarianceCache> make_cross_covariance_cache(std::vector<Item> reference_items) const override;

 private:
  class LinearCrossCovarianceCache;
  using FeatureHashes = std::vector<std::uint32_t>;

  bool is_classifier_;
  std::size_t output_count_;
  double label_count_ = 0;
  LinearEncoder encoder_;
  RidgeRegression ridge_;
  SparseWeights sparse_weights_;

  // The dense inputs' statistics at the last refit. Cross-covariance caches standardize their inputs with these
  // values, which makes single precision sufficient.
  Vector input_means_;
  Vector input_stddevs_;
  std::uint64_t generation_ = 0;  ///< Incremented whenever `input_means_` or `input_stddevs_` changes.
};

}  // namespace askwhen
