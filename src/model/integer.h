#pragma once

#include "model/predictor_class.h"

namespace askwhen {

/// Linear predictors with integer coefficients in [−bound, bound], fitted by rounding a continuous relaxation.
/// The class is too large to enumerate, so the members are the current predictor and random neighbors of it.
class IntegerModel : public PredictorClass {
 public:
  /// A larger bound represents more predictors, but increases ln |H| and therefore the number of queries.
  static constexpr std::uint64_t default_bound = 10;
  /// More neighbors approximate the confidence set better, but each one costs a prediction per item.
  static constexpr std::size_t neighbor_count = 100;

  struct Options {
    std::uint64_t bound = default_bound;
    std::uint64_t seed = 0;
  };

  IntegerModel(const Schema& schema, const Problem& problem, LossPointer loss, Options options);

  void learn(const Example& example) override;
  void finalize_fit() override;
  void discard_training_data() override;
  void archive(Archive& archive) override;
  double compute_log_class_size() const override;
  bool is_exact() const override { return false; }
  const Matrix& get_best_predictor() const override { return get_member(0); }

 private:
  /// Returns the total weighted loss of `predictor`. Row i of `subgradients` is set to the weighted subgradient of
  /// example i with respect to its prediction.
  double compute_training_loss(const Matrix& predictor, Matrix& subgradients) const;
  /// Improves `relaxed_predictor_` by projected subgradient descent, and returns the best rounded iterate.
  Matrix run_subgradient_descent(std::size_t max_step_count);
  /// Changes one coefficient of `predictor` at a time by ±1 while the training loss decreases.
  Matrix run_local_search(Matrix predictor) const;
  /// Replaces the members by `predictor` and `neighbor_count` random neighbors of it.
  void resample_members(const Matrix& predictor);
  /// Makes `predictor` the current predictor, and restarts the refit interval.
  void commit_fit(const Matrix& predictor);

  double bound_;
  std::uint64_t seed_;
  Matrix relaxed_predictor_;
  Matrix inputs_;
  Matrix targets_;
  Vector example_weights_;
  std::uint64_t label_count_at_refit_ = 0;
  std::uint64_t label_count_at_finalization_ = 0;
};

}  // namespace askwhen
