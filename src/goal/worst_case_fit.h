#pragma once

#include <optional>
#include <vector>

#include "askwhen/item.h"
#include "math/least_squares.h"

namespace askwhen {

/// Bounds the decrease of the ledger's balance that any labels of one context's pending queries can cause.
///
/// A label y with query probability p adds ‖y − Wᵀx‖²/p to the fit's objective, and subtracts b·‖y − ŷ‖² from the
/// balance, where ŷ is the prediction at query time. For all y, the difference is at least −w·‖ŷ − Wᵀx‖² with
/// 1/w = 1/b − p. The worst case is therefore a fit in which each pending query is a row with weight −w and label ŷ.
class WorstCaseFit {
 public:
  struct PendingRow {
    Ticket ticket{};
    Vector inputs;
    Vector prediction;
    double weight = 0;
    /// The part of the query's worst-case cost that `weight` does not account for.
    double reserve = 0;

    void archive(Archive& archive);
  };

  bool empty() const { return pending_rows_.empty(); }
  void add_pending_row(PendingRow row) { pending_rows_.push_back(std::move(row)); }
  void remove_pending_row(Ticket ticket);

  /// Returns `fit` with the pending rows added. Returns null if maintaining the result would be too expensive, or if
  /// the result has no minimum because of rounding error.
  const LeastSquares* get_worst_case_fit(const LeastSquares& fit);
  /// Returns the maximum decrease of the balance, or nullopt if the worst-case fit has no minimum.
  std::optional<double> compute_max_balance_decrease(const LeastSquares& fit);

  void archive(Archive& archive);

 private:
  /// Returns false if the worst-case fit has no minimum.
  bool update_cached_fit(const LeastSquares& fit);

  std::vector<PendingRow> pending_rows_;

  // `cached_fit_` is the fit at `base_row_count_` rows, plus the first `applied_row_count_` pending rows.
  std::optional<LeastSquares> cached_fit_;
  std::uint64_t base_row_count_ = 0;
  std::size_t applied_row_count_ = 0;
};

}  // namespace askwhen
