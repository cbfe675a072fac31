#pragma once

#include <string_view>
#include <unordered_map>

#include "model/linear.h"
#include "model/loss_fit.h"

namespace askwhen {

/// A linear model under the spo+, absolute, huber or logistic loss. The model stores all examples, and refits
/// whenever their count has grown by a constant factor.
class LinearLossModel : public OutlierFilteredModel {
 public:
  /// The L2 penalty is tuned unless `fixed_penalty` is set. Throws InputError if `loss_name` is unknown or is
  /// incompatible with `problem`.
  LinearLossModel(const Schema& schema, ProblemPointer problem, std::string_view loss_name,
                  std::optional<double> fixed_penalty);

  void update_feature_statistics(const Item& item) override;
  void predict(const Item& item, Prediction& prediction) const override;
  void learn_inlier(const Example& example) override;
  void discard_examples() override;
  void finalize_fit() override;
  void discard_training_data() override;
  /// Approximates the uncertainty by the confidence ellipsoid of the least-squares fit.
  std::optional<double> compute_uncertainty(const Item& item, const Prediction& prediction) const override {
    return least_squares_model_.compute_uncertainty(item, prediction);
  }
  const Posterior* get_posterior() const override { return &least_squares_model_; }
  void archive(Archive& archive) override;

 private:
  enum class LossFamily : std::uint8_t { spo_plus, robust, logistic };

  /// The default L2 penalty, used until there are enough examples for cross-validation. A larger value trades variance
  /// for bias.
  static constexpr double initial_relative_penalty = 4;

  /// Sets `inputs` to the dense inputs, preceded by a 1 for the intercept, and `buckets` to the hashed inputs' buckets.
  void encode_item(const Item& item, Vector& inputs, SparseIndices& buckets) const;
  /// Returns the robust noise scale of each output under a robust loss, and ones under any other loss.
  Vector estimate_output_scales() const;
  /// Fits `coefficients_` to all examples, with target column k divided by `output_scales[k]`.
  void refit_coefficients(FitMode fit_mode, VectorView output_scales);

  ProblemPointer problem_;
  LossPointer loss_;
  LossFamily loss_family_ = LossFamily::robust;
  std::optional<double> fixed_penalty_;
  LinearModel least_squares_model_;
  LinearEncoder encoder_;

  Matrix inputs_;
  std::vector<SparseIndices> sparse_indices_;
  Matrix targets_;
  Vector example_weights_;
  SparseIndices bucket_by_sparse_index_;
  std::unordered_map<std::uint32_t, std::uint32_t> sparse_index_by_bucket_;

  Coefficients coefficients_;                           ///< In the original units of the features and labels.
  double relative_penalty_ = initial_relative_penalty;  ///< The tuned penalty, divided by the mean example weight.
  std::uint64_t example_count_at_refit_ = 0;
  std::uint64_t example_count_at_tuning_ = 0;
  std::uint64_t example_count_at_finalization_ = 0;
};

}  // namespace askwhen
