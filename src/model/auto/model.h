#pragma once

#include "askwhen/model.h"
#include "features/item_reservoir.h"
#include "model/auto/fit.h"
#include "model/auto/residual_bias_tracker.h"
#include "model/outlier_filter.h"

namespace askwhen {

/// A Gaussian process blended with a forest, whose hyperparameters are retuned as the label count grows.
///
/// The model ignores importance weights. Query probabilities depend only on observed data, so the likelihood is the
/// same as for uniformly sampled labels.
class AutoModel : public OutlierFilteredModel, public Posterior {
 public:
  AutoModel(const Schema& schema, const ProblemPointer& problem, std::uint64_t seed);

  void update_feature_statistics(const Item& item) override;
  void initialize_from_history(std::span<const Item> sample, std::uint64_t unlabeled_count) override;
  void predict(const Item& item, Prediction& prediction) const override;
  /// Omits the residual bias, which describes only the items that follow the latest labels.
  void predict_outside_stream(const Item& item, Prediction& prediction) const override;
  void learn_inlier(const Example& example) override;
  void discard_examples() override;
  void set_fit_deferred(bool is_deferred) override;
  void finalize_fit() override;
  void discard_training_data() override;
  std::optional<double> compute_uncertainty(const Item& item, const Prediction& prediction) const override;
  const Posterior* get_posterior() const override { return this; }
  void archive(Archive& archive) override;

  void compute_point_posterior(const Prediction& prediction, PointPosterior& point_posterior) const override;
  void compute_point_posteriors(std::span<const Prediction> predictions,
                                std::span<PointPosterior> point_posteriors) const override;
  void compute_noise_stddev(const Prediction& prediction, Vector& noise_stddev) const override;
  std::unique_ptr<CrossCovarianceCache> make_cross_covariance_cache(std::vector<Item> reference_items) const override;

 private:
  class KernelCovarianceCache;

  /// Exponentially weighted sums for the least-squares fit of the residual r of a projected process on the correction
  /// c, the forest's prediction minus that of the process. The enumerators index `forest_weight_sums_`.
  enum ForestWeightSum : std::uint8_t { cross_product_index, squared_correction_index, sample_count_index, sum_count };

  void refit_model(bool is_full_tuning);
  /// Adds the newest example to the Gaussian process without refitting.
  void update_process(const Example& example);
  /// Recomputes the posterior of a projected process if any labels are buffered.
  void flush_buffered_labels();
  /// Sets the forest weight to minimize the recent squared error of the blended predictions.
  void update_forest_weight(const Point& point, VectorView label);
  /// Returns whether the labels added since `previous_label_count` are at least `min_fraction` of `examples_`.
  bool has_new_label_fraction(std::uint64_t previous_label_count, double min_fraction) const;
  /// Returns whether the label count of some class has grown enough since the last fit to require a refit.
  bool has_underrepresented_class() const;

  void predict_without_bias(const Item& item, Prediction& prediction) const;
  void convert_scores_to_probabilities(Prediction& prediction) const;
  void update_bias_tracker(const Example& example);

  void append_example(const Example& example);
  /// Counts a queried label, and periodically tests for concept drift. Returns whether any examples were removed.
  bool remove_drifted_examples();
  void remove_examples(const std::vector<bool>& removal_mask);

  bool is_classification_;
  ItemReservoir reservoir_;
  TrainingExamples examples_;
  PointEncoder encoder_;
  ModelFitter fitter_;
  FittedModel fitted_model_;
  ResidualBiasTracker bias_tracker_;
  Vector forest_weight_sums_ = Vector(sum_count);
  Vector class_counts_;
  Vector class_counts_at_fit_;
  /// Whether the Gaussian process includes labels that were evicted from `examples_`, and that a refit would discard.
  bool has_evicted_examples_ = false;
  bool is_fit_deferred_ = false;
  bool is_fit_pending_ = false;  ///< True only while `is_fit_deferred_` is true.

  std::uint64_t label_count_ = 0;
  std::uint64_t queried_label_count_ = 0;
  std::uint64_t class_run_length_ = 0;  ///< The number of consecutive queried labels that repeat the previous class.
  std::uint64_t label_count_at_flush_ = 0;
  std::uint64_t label_count_at_fit_ = 0;
  std::uint64_t label_count_at_tuning_ = 0;
  std::uint64_t item_count_at_fit_ = 0;
};

}  // namespace askwhen
