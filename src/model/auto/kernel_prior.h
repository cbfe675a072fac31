#pragma once

#include <array>

#include "askwhen/matrix.h"
#include "model/auto/kernel.h"

namespace askwhen {

/// The logarithms of the kernel hyperparameters, or a gradient with respect to those logarithms.
struct LogHyperparameters {
  /// Indices into `scalars`. A `_term` is a variance, and an `_inverse_scale` is a multiplier of a distance.
  enum ScalarIndex : std::uint8_t {
    constant_term,
    linear_term,
    text_term,
    matern_term,
    laplacian_term,
    noise_term,
    matern_inverse_scale,
    laplacian_inverse_scale,
    text_inverse_scale,
    scalar_count
  };
  /// The hyperparameters that have a separate value for each coordinate (automatic relevance determination, ARD).
  static constexpr std::array ard_terms{linear_term, matern_inverse_scale, laplacian_inverse_scale};

  std::array<double, scalar_count> scalars{};
  Matrix ard_weights;  ///< One row per element of `ard_terms`, and one column per coordinate.
  /// B in the metric C·BᵀB·C, where C² = diag(`inverse_squared_lengthscales`). The elements are not logarithms. An
  /// empty matrix represents the identity.
  Matrix mixing_matrix;

  double compute_noise_variance() const;
  /// Returns the kernel, with all variances divided by the noise variance.
  Kernel make_kernel() const;
  /// Adds the terms of the chain rule for the division by the noise variance to `gradient`, which on entry treats the
  /// noise variance as a constant.
  void add_normalization_gradient(LogHyperparameters& gradient) const;
};

/// Maps a parameter vector with a standard normal prior to kernel hyperparameters. The zero vector maps to the prior
/// medians.
///
/// Each input has one relevance parameter that is common to all ARD terms, and one parameter per ARD term with a
/// narrower prior.
class KernelPrior {
 public:
  struct DataSummary {
    bool is_classification;
    /// True if the mean of each output was subtracted, in which case the constant term is not identifiable.
    bool is_centered;
    /// The label count multiplied by the effective output count.
    double effective_sample_size;
  };

  /// `input_indices` maps each coordinate to an input in [0, `input_count`), and must outlive this object.
  KernelPrior(std::span<const std::uint32_t> input_indices, std::size_t input_count, DataSummary summary);

  /// Returns the size of the parameter vector.
  std::size_t size() const;
  /// Resizes `parameters`, which is empty or the result of an earlier fit, to size().
  void resize_parameters(Vector& parameters) const;
  LogHyperparameters compute_log_hyperparameters(VectorView parameters) const;
  /// Applies the chain rule: gradient += scale · log_gradient · ∂(log hyperparameters)/∂parameters.
  void add_gradient(const LogHyperparameters& log_gradient, double scale, std::span<double> gradient) const;

 private:
  struct LogNormal {
    double median;
    double log_stddev;
  };

  /// Returns the index of the first parameter of the mixing matrix.
  std::size_t get_mixing_offset() const {
    return LogHyperparameters::scalar_count + (1 + LogHyperparameters::ard_terms.size()) * input_count_;
  }
  /// Calls `visitor(term_index, coordinate_index, parameter_index, coefficient)` for each parameter that contributes
  /// to the logarithm of an ARD weight.
  template <class Visitor>
  void visit_weight_coefficients(Visitor visitor) const;

  std::span<const std::uint32_t> input_indices_;
  std::size_t input_count_;
  double active_input_count_;
  std::array<LogNormal, LogHyperparameters::scalar_count> scalar_priors_{};
  double relevance_stddev_ = 0;
  double mixing_stddev_ = 0;
};

}  // namespace askwhen
