#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "askwhen/learner.h"
#include "model/outlier_filter.h"

// The messages that name the cell of a label that a model does not learn.
namespace askwhen {

/// Formats the notice for `outlier`. An empty `location` is replaced by the item's id or its number in the stream.
std::string format_outlier_notice(const Schema& schema, const LabelOutlier& outlier, std::string location = {});

/// Returns a notice for each outlier of the learner's model that is not among `known_outliers`.
std::vector<std::string> format_new_outlier_notices(const Learner& learner,
                                                    const std::vector<LabelOutlier>& known_outliers);

/// Finds the outliers among all labels of a table, which distort a measured loss even if they are never queried.
class OutlierScanner {
 public:
  explicit OutlierScanner(const Problem& problem) : filter_(problem.get_form()) {}

  void add_label(const Label& label, std::uint64_t row_number);
  /// Returns a notice for each outlier. `source_name` identifies the table, and may be empty.
  std::vector<std::string> format_notices(const Schema& schema, const std::string& source_name) const;

 private:
  OutlierFilter filter_;
};

}  // namespace askwhen
