#pragma once

#include <optional>

#include "askwhen/archive.h"

namespace askwhen {

/// Returns 1 / `stddev`, or 0 for an input that is numerically constant, which removes that input from a fit.
inline double invert_stddev(double stddev) {
  constexpr double min_stddev = 1e-100;  // The squared reciprocal must not overflow.
  return stddev > min_stddev ? 1 / stddev : 0;
}

/// Weighted recursive least squares in constant memory, with an unpenalized intercept b:
///
///     minimize  Σ weight·‖y − b − Wᵀx‖² + λ·Σ_j stddev_j²·‖W_j‖²
///
/// Each example is an exact rank-one update, and `refit_weights` updates λ and S = diag(stddev²). While a
/// high-dimensional problem has fewer examples than inputs, the class uses the equivalent dual form, whose cost is
/// linear in the input count.
class RidgeRegression {
 public:
  /// λ maximizes the marginal likelihood unless `fixed_penalty` is set.
  explicit RidgeRegression(std::optional<double> fixed_penalty) : fixed_penalty_(fixed_penalty) {}

  /// `x` and `y` may be longer than in earlier calls. Earlier examples are then padded with zeros, and each new input
  /// is penalized as a 0/1 indicator until the next refit.
  void add_example(VectorView x, VectorView y, double weight);
  void discard_examples() { *this = RidgeRegression(fixed_penalty_); }
  /// Tunes λ and recomputes W, with S = diag(`input_stddevs`²).
  void refit_weights(VectorView input_stddevs);
  /// Returns whether the example count has grown by the refit factor since the last refit.
  bool is_refit_due() const;

  /// Subtracts the weighted mean input from `x`, as `predict_outputs` and `compute_leverage` require.
  void center_input(std::span<double> x) const;
  void predict_outputs(VectorView centered_x, Vector& y) const;
  /// Returns xᵀ(λS + Σ weight·xxᵀ)⁻¹x, plus the intercept's term 1 / Σ weight.
  double compute_leverage(VectorView centered_x) const;
  /// Also sets `gain` to (λS + Σ weight·xxᵀ)⁻¹x. Before the first example, `gain` is empty.
  double compute_leverage(VectorView centered_x, Vector& gain) const;
  /// Returns the residual standard deviation of each output at the last refit.
  const Vector& get_noise_stddev() const { return noise_stddev_; }

  double get_total_weight() const { return total_weight_; }
  double get_penalty() const { return penalty_; }
  /// Removes the rows that the dual form stores. Only `center_input` and `predict_outputs` are valid afterwards.
  void discard_training_data() { dual_inputs_ = dual_targets_ = woodbury_factor_ = {}; }
  void archive(Archive& archive);

 private:
  void resize_statistics(std::size_t input_count, std::size_t output_count);
  /// Sets `gain` to (λS + `scatter_xx_`)⁻¹x.
  void compute_gain(VectorView x, Vector& gain) const;
  void convert_to_primal_form();
  double compute_negative_log_posterior(const Matrix& gram, const Matrix& right_hand_side,
                                        double candidate_penalty) const;
  void update_penalty(const Matrix& gram, const Matrix& right_hand_side);
  void refit_primal_form(VectorView inverse_stddevs);
  void refit_dual_form(VectorView inverse_stddevs);

  std::optional<double> fixed_penalty_;
  double penalty_ = 1;
  double example_count_ = 0;
  double example_count_at_refit_ = 0;
  double total_weight_ = 0;
  Vector x_mean_;
  Vector y_mean_;
  // Weighted sums of products about the means. `scatter_yy_` holds only the diagonal.
  Matrix scatter_xx_;
  Matrix scatter_xy_;
  Vector scatter_yy_;
  Matrix inverse_gram_;  ///< (λS + `scatter_xx_`)⁻¹
  Matrix weights_;       ///< W
  Vector noise_stddev_;

  // The dual form stores neither `scatter_xx_` = RᵀR nor `inverse_gram_` = diag(d) − GᵀG. `scatter_xy_` equals RᵀT.
  bool is_dual_form_ = false;
  Matrix dual_inputs_;      ///< R
  Matrix dual_targets_;     ///< T
  Vector prior_variances_;  ///< d
  Matrix woodbury_factor_;  ///< G
};

}  // namespace askwhen
