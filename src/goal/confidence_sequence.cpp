#include "goal/confidence_sequence.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace askwhen {
namespace {

/// The size of the grid λ_j = 2^−(j+2). The optimal λ decreases with the loss budget, and the last λ suits a budget of
/// about 10⁹.
constexpr std::size_t lambda_count = 16;
/// The ratio of consecutive mixture weights. Large λ get the most weight because the penalty of a small weight matters
/// most on short streams.
constexpr double weight_ratio = 0.7;
/// The minimum factor by which an audit multiplies a martingale, which keeps the martingale positive.
constexpr double min_audit_factor = 0.05;
/// Exponents below this value are rounded up to avoid slow underflows. Rounding up can only increase the bound.
constexpr double min_exponent = -30;

double get_lambda(std::size_t j) { return 1 / static_cast<double>(std::size_t{4} << j); }

/// Returns the largest λ·(loss − predicted loss) whose audit factor is at least `min_audit_factor`. The result is 0 if
/// `probability` is 0.
double compute_max_exponent(double probability) {
  return std::log1p(probability * (1 - min_audit_factor) / (1 - probability));
}

/// Returns `lambda` times the predicted loss, increased if necessary so that no loss exceeds `max_exponent`.
double compute_compensator_increment(double lambda, const SamplingRecord& record, double max_exponent) {
  return std::max(lambda * record.predicted_loss, lambda - max_exponent);
}

/// Returns the martingale factor f of a queried item, which satisfies p·f + (1 − p)·exp(`exponent`) = 1.
double compute_audit_factor(double exponent, double probability) {
  return 1 - (1 - probability) / probability * std::expm1(exponent);
}

}  // namespace

ConfidenceSequence::ConfidenceSequence(double failure_probability) : compensators_(lambda_count) {
  const double first_weight = (1 - weight_ratio) / (1 - std::pow(weight_ratio, lambda_count));
  for (std::size_t j = 0; j < lambda_count; ++j)
    compensators_[j] = -std::log(failure_probability * first_weight * std::pow(weight_ratio, j));
  update_bounds();
}

double ConfidenceSequence::round_down_lambda(double max_lambda) {
  std::size_t j = 0;
  while (j + 1 < lambda_count && get_lambda(j) > max_lambda) ++j;
  return get_lambda(j);
}

void ConfidenceSequence::on_item_skipped(const SamplingRecord& record) {
  const double max_exponent = compute_max_exponent(record.probability);
  for (std::size_t j = 0; j < lambda_count; ++j)
    compensators_[j] += compute_compensator_increment(get_lambda(j), record, max_exponent);
  running_bound_ += 1;
  update_bounds();
}

void ConfidenceSequence::on_query_issued(const SamplingRecord& record) {
  if (record.probability >= 1) return;
  const double max_exponent = compute_max_exponent(record.probability);
  for (std::size_t j = 0; j < lambda_count; ++j) {
    const double increment = compute_compensator_increment(get_lambda(j), record, max_exponent);
    compensators_[j] -= std::log(compute_audit_factor(get_lambda(j) - increment, record.probability));
  }
  update_bounds();
}

void ConfidenceSequence::on_label_received(const SamplingRecord& record, double loss) {
  if (record.probability >= 1) return;
  const double max_exponent = compute_max_exponent(record.probability);
  for (std::size_t j = 0; j < lambda_count; ++j) {
    const double increment = compute_compensator_increment(get_lambda(j), record, max_exponent);
    compensators_[j] += std::log(compute_audit_factor(get_lambda(j) - increment, record.probability) /
                                 compute_audit_factor(get_lambda(j) * loss - increment, record.probability));
  }
  update_bounds();
}

void ConfidenceSequence::on_items_lost(double item_count) {
  for (std::size_t j = 0; j < lambda_count; ++j) compensators_[j] += get_lambda(j) * item_count;
  running_bound_ += item_count;
  update_bounds();
}

// The bound is the root H of log Σ exp(λ_j·H − C_j). That function is convex and increasing, so a Newton step from any
// point ends at or above the root. Starting from the root of the largest term, one step is nearly exact.
void ConfidenceSequence::update_bounds() {
  double initial_root = std::numeric_limits<double>::infinity();
  for (std::size_t j = 0; j < lambda_count; ++j)
    initial_root = std::min(initial_root, compensators_[j] / get_lambda(j));
  double term_sum = 0;
  double weighted_lambda_sum = 0;
  for (std::size_t j = 0; j < lambda_count; ++j) {
    const double term = std::exp(std::max(get_lambda(j) * initial_root - compensators_[j], min_exponent));
    term_sum += term;
    weighted_lambda_sum += term * get_lambda(j);
  }
  effective_lambda_ = weighted_lambda_sum / term_sum;
  current_bound_ = initial_root - std::log(term_sum) / effective_lambda_;
  running_bound_ = std::max(0.0, std::min(running_bound_, current_bound_));
}

void ConfidenceSequence::archive(Archive& archive) {
  archive("compensators", compensators_)("running_bound", running_bound_);
  archive("current_bound", current_bound_)("effective_lambda", effective_lambda_);
}

}  // namespace askwhen
