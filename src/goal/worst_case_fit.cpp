#include "goal/worst_case_fit.h"

#include <algorithm>

namespace askwhen {

void WorstCaseFit::remove_pending_row(Ticket ticket) {
  if (std::erase_if(pending_rows_, [&](const PendingRow& row) { return row.ticket == ticket; }) > 0)
    cached_fit_.reset();
}

bool WorstCaseFit::update_cached_fit(const LeastSquares& fit) {
  if (!cached_fit_ || base_row_count_ != fit.get_row_count()) {
    cached_fit_ = fit;
    base_row_count_ = fit.get_row_count();
    applied_row_count_ = 0;
  }
  for (; applied_row_count_ < pending_rows_.size(); ++applied_row_count_) {
    const PendingRow& row = pending_rows_[applied_row_count_];
    if (cached_fit_->add_row(row.inputs, row.prediction, -row.weight)) continue;
    cached_fit_.reset();
    return false;
  }
  return true;
}

const LeastSquares* WorstCaseFit::get_worst_case_fit(const LeastSquares& fit) {
  // Each label rebuilds the cached fit in pending rows × inputs² operations. These limits trade that latency against
  // extra queries, and allow a few pending rows for any input count.
  constexpr std::size_t max_operation_count = std::size_t{1} << 22U;
  constexpr std::size_t min_row_capacity = 16;
  const std::size_t input_count = pending_rows_.empty() ? 0 : pending_rows_.back().inputs.size();
  if (pending_rows_.size() > min_row_capacity && pending_rows_.size() * input_count * input_count > max_operation_count)
    return nullptr;
  return update_cached_fit(fit) && cached_fit_ ? &*cached_fit_ : nullptr;
}

std::optional<double> WorstCaseFit::compute_max_balance_decrease(const LeastSquares& fit) {
  if (pending_rows_.empty()) return 0;
  if (!update_cached_fit(fit) || !cached_fit_) return std::nullopt;
  double max_decrease = fit.get_residual_sum_of_squares() - cached_fit_->get_residual_sum_of_squares();
  for (const PendingRow& row : pending_rows_) max_decrease += row.reserve;
  return max_decrease;
}

void WorstCaseFit::PendingRow::archive(Archive& archive) {
  archive("ticket", ticket)("inputs", inputs)("prediction", prediction)("weight", weight)("reserve", reserve);
}

void WorstCaseFit::archive(Archive& archive) {
  archive("pending_rows", pending_rows_);
  if (archive.is_loading()) cached_fit_.reset();
}

}  // namespace askwhen
