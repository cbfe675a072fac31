#include "study/estimate.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "askwhen/error.h"
#include "base/format.h"
#include "study/student_t.h"

namespace askwhen {
namespace {

double compute_sample_mean(VectorView values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

void validate_confidence_level(double confidence) {
  if (confidence > 0 && confidence < 1) return;
  throw InputError(std::format("invalid confidence level {}: it must be above 0 and below 1, such as 0.95",
                               format_number(confidence)));
}

double compute_sample_stddev(VectorView values) {
  const double mean = compute_sample_mean(values);
  // std::hypot avoids overflow when `values` are large squared errors.
  double norm = 0;
  for (const double value : values) norm = std::hypot(norm, value - mean);
  return norm / std::sqrt(static_cast<double>(values.size() - 1));
}

Estimate estimate_sample_mean(VectorView values, double confidence) {
  const double standard_error = compute_sample_stddev(values) / std::sqrt(static_cast<double>(values.size()));
  return {.mean = compute_sample_mean(values),
          .margin = compute_t_critical_value(confidence, values.size() - 1) * standard_error};
}

Estimate estimate_paired_difference(VectorView sample, VectorView reference, double confidence) {
  Vector differences(sample.size());
  std::ranges::transform(sample, reference, differences.begin(), std::minus());
  return estimate_sample_mean(differences, confidence);
}

}  // namespace askwhen
