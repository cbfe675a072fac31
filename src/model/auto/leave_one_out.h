#pragma once

#include "askwhen/matrix.h"

// Statistics for model selection and calibration from leave-one-out predictions.
namespace askwhen {

/// Returns the effective number of independent columns of `centered_rows`: (tr C)² / tr C², where C is the covariance.
double estimate_effective_column_count(const Matrix& centered_rows);

/// Returns the residual standard deviation of each column, at an item whose predictive variance is the lower quartile
/// of `variances`. `residuals` has one row per label, and `variances` has the predictive variance of each row.
Vector compute_residual_stddev(const Matrix& residuals, Vector variances);

/// Performs temperature scaling: returns the multiplier of `scores` that minimizes the cross-entropy between their
/// softmax and `one_hot_labels`, under a weak log-normal prior.
double fit_inverse_temperature(const Matrix& scores, const Matrix& one_hot_labels);

/// Returns the paired t statistic of `errors` − `baseline_errors`, or 0 if the differences have no variance.
double compute_paired_t_statistic(VectorView errors, VectorView baseline_errors);

}  // namespace askwhen
