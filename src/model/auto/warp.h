#pragma once

#include <vector>

#include "askwhen/archive.h"

namespace askwhen {

/// The output transformation of a warped Gaussian process: the identity or, for labels of one sign, the square root or
/// the logarithm.
class Warp {
 public:
  static constexpr std::size_t kind_count = 3;

  /// Returns the identity, followed by the other warps that are valid for `labels`. The index of each is its kind.
  static std::vector<Warp> make_candidates(const Matrix& labels);

  std::size_t get_kind() const { return kind_; }
  bool is_identity() const { return kind_ == identity_kind; }
  /// Returns true if every element of `label` has a valid sign and magnitude for this warp.
  bool is_in_domain(VectorView label) const;
  double transform_label(double label) const;
  /// Returns the expected label, given the mean `warped_mean` and the standard deviation `warped_stddev` of its warped
  /// value.
  double compute_label_mean(double warped_mean, double warped_stddev) const;
  /// Returns the absolute derivative of the label with respect to its warped value, at `label`.
  double compute_inverse_derivative(double label) const;

  void archive(Archive& archive);

 private:
  // The remaining kind is the logarithm.
  static constexpr std::size_t identity_kind = 0;
  static constexpr std::size_t square_root_kind = 1;

  double apply_inverse(double warped_value) const;

  std::size_t kind_ = identity_kind;
  // The argument of the square root or logarithm is `sign_` · label / `scale_` + `shift_`.
  double sign_ = 1;
  double scale_ = 1;
  double shift_ = 0;
  /// The inverse grows rapidly, so it is extrapolated linearly above this warped value.
  double extrapolation_threshold_ = 0;
};

}  // namespace askwhen
