#pragma once

#include <optional>
#include <vector>

#include "askwhen/compare.h"
#include "learner/cascade.h"
#include "study/permutation_importance.h"
#include "study/query_histogram.h"

namespace askwhen {

/// Statistics of one method that only the HTML report uses, and that `compare` therefore does not collect.
struct MethodDiagnostics {
  QueryHistogram query_histogram;
  /// The importances on each trial's test set.
  std::vector<PermutationImportance> trial_importances;
  /// The summary of the first trial. Empty unless the goal has a loss guarantee.
  std::optional<CascadeSummary> cascade;
};

/// Repeats the first trials of `comparison` for `method`, with the same seeds, and collects their diagnostics.
MethodDiagnostics collect_method_diagnostics(const Study& study, const CompareOptions& options,
                                             const ComparedMethod& method, const Comparison& comparison);

}  // namespace askwhen
