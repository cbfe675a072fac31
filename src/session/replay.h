#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "askwhen/dataset.h"
#include "askwhen/state.h"
#include "askwhen/table.h"
#include "learner/cascade.h"
#include "learner/outlier_notices.h"

// Replay streams labeled items, and reveals a label to the learner only when the learner queries the item.
namespace askwhen {

/// Replays one atomic batch into `state`, and returns the indices of the queried items. `first_row_index` is the index
/// of `items[0]` in the caller's table, for error messages.
std::vector<std::size_t> replay_batch(State& state, std::span<const Item> items, std::span<const Label> labels,
                                      std::size_t first_row_index);

/// Replays a stream into a new learner, and accumulates the exact loss of the learner's decisions.
class ScoredReplay {
 public:
  /// Receives each step with its 1-based row number, before the label is revealed.
  using StepCallback = std::function<void(std::uint64_t row_number, const Step& step)>;
  /// Returns a second reader of a table, or an empty optional for a pipe.
  using TableOpener = std::function<std::optional<Table>()>;

  /// With `stores_labels`, the learner is part of a State that can be saved, which is slower.
  ScoredReplay(const Task& task, const Schema& schema, const ProblemPointer& problem, bool stores_labels);

  /// Replays the remaining rows of `table` in order. Training slows down with the class count, so once there are many
  /// classes the later rows are checked against the class limit: all rows of the table that `reopen_table` returns, or
  /// else a bounded number of buffered rows.
  void replay_table(Table& table, const StepCallback& on_step, const TableOpener& reopen_table = {});
  /// Replays `dataset` in the order that `seed` determines. `source_name` identifies the dataset in error messages.
  void replay_shuffled(const Dataset& dataset, std::uint64_t seed, std::string_view source_name,
                       const StepCallback& on_step);

  const Learner& get_learner() const { return state_ ? state_->get_learner() : learner_.value(); }
  /// Requires `stores_labels`.
  State& get_state() { return state_.value(); }
  double compute_mean_loss() const { return total_loss_ / static_cast<double>(get_learner().get_item_count()); }
  const OutlierScanner& get_outlier_scanner() const { return outlier_scanner_; }
  /// Returns an empty optional unless the goal is a cascade.
  std::optional<CascadeSummary> make_cascade_summary() const;

 private:
  void replay_row(const Item& item, const Label& label, std::uint64_t row_number, const StepCallback& on_step);

  // Exactly one of `state_` and `learner_` has a value.
  std::optional<State> state_;
  std::optional<Learner> learner_;
  GoalSettings goal_;
  std::size_t class_check_count_;
  OutlierScanner outlier_scanner_;
  std::optional<CascadeMetrics> cascade_metrics_;
  double total_loss_ = 0;
};

}  // namespace askwhen
