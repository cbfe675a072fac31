#pragma once

#include <functional>
#include <string>
#include <vector>

#include "askwhen/dataset.h"
#include "askwhen/learner.h"

namespace askwhen {

/// Permutation feature importance: the change in a learner's decisions and loss when a column is permuted across items.
struct PermutationImportance {
  /// The importance of one column, or of a range of adjacent columns that are permuted together in a wide table.
  struct ColumnImportance {
    std::string first_column;
    std::string last_column;  ///< Empty for a single column.
    /// The fraction of decisions that changed or, for continuous decisions, their mean squared displacement.
    double decision_change = 0;
    /// The increase in the mean loss. Zero if the data has no labels.
    double loss_increase = 0;
  };
  /// The feature columns in schema order, followed by the context column if it is not a feature.
  std::vector<ColumnImportance> effects;
  std::size_t item_count = 0;
};

/// Returns the number of decisions for `problem` that take about one second.
std::size_t get_max_decision_count(const Problem& problem);

/// Computes the importances on as many items of `data` as `max_decision_count` decisions allow. `data.labels` may be
/// empty. `report_progress` receives the completed fraction of the work.
PermutationImportance compute_permutation_importance(const Learner& learner, const Dataset& data,
                                                     std::size_t max_decision_count,
                                                     const std::function<void(double)>& report_progress = {});

}  // namespace askwhen
