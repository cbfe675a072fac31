#pragma once

#include "askwhen/problem.h"
#include "features/point_encoder.h"
#include "model/auto/decision_subspace.h"
#include "model/auto/forest.h"
#include "model/auto/gaussian_process.h"
#include "model/auto/warp.h"

namespace askwhen {

class KernelTuner;

/// The training examples of the auto model, oldest first.
struct TrainingExamples {
  std::vector<Item> items;
  Matrix targets;
  std::vector<std::uint32_t> is_queried;  ///< 1 for a queried label, and 0 for a label imported without a query.

  std::size_t size() const { return items.size(); }
};

/// The mapping between labels and the targets of the Gaussian process.
struct LinkFunction {
  Warp warp;
  Vector offsets;           ///< Subtracted from the warped labels.
  Vector residual_stddevs;  ///< Measured on the warped scale, and used to correct the retransformation bias.

  /// Writes the target for `label`. Columns at or after `offsets.size()` are new classes, and are copied unchanged.
  void transform_label(VectorView label, Vector& target) const;
  /// Replaces the predicted `target` with the corresponding mean label.
  void invert_target(std::span<double> target) const;
  void archive(Archive& archive) { archive("warp", warp)("offsets", offsets)("residual_stddevs", residual_stddevs); }
};

/// The fitted components from which the auto model computes a prediction.
struct FittedModel {
  /// The initial inverse temperature, used until the first calibration. A larger value makes the first class
  /// probabilities more confident.
  static constexpr double initial_inverse_temperature = 4;

  LinkFunction link;
  GaussianProcess process;
  Forest forest;
  double forest_weight = 0;
  /// The class probabilities are softmax(`inverse_temperature` · predictions).
  double inverse_temperature = initial_inverse_temperature;
  /// The noise standard deviation of each output, on the warped scale.
  Vector noise_stddevs;
  /// The standardized squared leave-one-out residual of each training point of `forest`, scaled to a mean of 1.
  Vector normalized_squared_residuals;

  void archive(Archive& archive);
};

/// Fits the auto model. Each fit warm-starts from the hyperparameters of the previous fit.
class ModelFitter {
 public:
  /// Above this label count, the Gaussian process uses the projected process approximation, which bounds the cost per
  /// item.
  static constexpr std::size_t max_basis_size = 2048;

  ModelFitter(ProblemPointer problem, std::uint64_t seed)
      : problem_(std::move(problem)), random_(seed, random_stream_id) {}

  /// Updates `fitted_model` from `examples`. If `is_full_tuning` is true, all candidate warps are compared and the
  /// optimizer has a higher evaluation limit.
  void fit_model(const PointEncoder& encoder, const TrainingExamples& examples, bool is_full_tuning,
                 FittedModel& fitted_model);
  /// Makes the next fit independent of the labels of earlier fits.
  void clear_warm_start() {
    label_count_at_subspace_fit_ = 0;
    parameters_by_warp_.assign(Warp::kind_count, {});
  }
  void archive(Archive& archive);

 private:
  static constexpr std::uint64_t random_stream_id = 0xf17;

  struct Candidate;
  bool is_classification() const { return problem_->get_form() == Problem::Form::classification; }
  Candidate evaluate_leave_one_out(const LinkFunction& link, const Kernel& kernel, const std::vector<Point>& points,
                                   const Matrix& labels, GaussianProcess& process) const;
  Candidate tune_candidate(KernelTuner& tuner, const Matrix& labels, const Warp& warp, bool is_full_tuning);
  Candidate select_warp(KernelTuner& tuner, const Matrix& labels, const std::vector<Warp>& warps, bool is_full_tuning);
  void estimate_noise(const Candidate& candidate, FittedModel& fitted_model) const;
  void blend_forest(const std::vector<Point>& points, const Matrix& labels, Matrix predictions,
                    FittedModel& fitted_model);

  ProblemPointer problem_;
  Random random_;
  DecisionSubspace subspace_;
  std::uint64_t label_count_at_subspace_fit_ = 0;
  std::vector<Vector> parameters_by_warp_{Warp::kind_count};  ///< The tuned kernel parameters, indexed by warp kind.
};

}  // namespace askwhen
