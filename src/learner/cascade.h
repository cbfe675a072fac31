#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "askwhen/learner.h"

// The summary of a cascade: the teacher calls, the served loss and the guaranteed bound.
namespace askwhen {

/// Accumulates the teacher calls and the served loss. Requires the label of every item.
class CascadeMetrics {
 public:
  struct GroupMetrics {
    std::uint64_t item_count = 0;
    std::uint64_t query_count = 0;
    double total_loss = 0;
  };
  using MetricsByGroup = std::map<std::string, GroupMetrics, std::less<>>;

  explicit CascadeMetrics(const GoalSettings& goal) : goal_(goal) {}

  /// Adds one item. `local_loss`, the loss of the model's decision, is clipped to the goal's loss cap, and counts as 0
  /// if the item was queried.
  void add_item(const Learner& learner, const Item& item, const Step& step, double local_loss);

  const GroupMetrics& get_total() const { return total_; }
  const MetricsByGroup& get_groups(GroupBy group_by) const {
    return group_by == GroupBy::context ? contexts_ : classes_;
  }

 private:
  GoalSettings goal_;
  GroupMetrics total_;
  MetricsByGroup contexts_;
  MetricsByGroup classes_;
};

struct CascadeSummary {
  GoalSettings goal;
  /// The name of the loss in which the served losses are measured.
  std::string loss_name;
  /// The name of the loss that the bounds refer to. For classification, break-even bounds the Brier loss, whereas
  /// CascadeMetrics counts errors.
  std::string bound_name;
  /// Whether the served losses are exact. Otherwise they are the rule's estimates.
  bool is_exact = false;
  GuaranteeStatus total;
  /// Both lists are sorted by descending item count.
  std::vector<GuaranteeStatus> contexts;
  std::vector<GuaranteeStatus> classes;
};

/// If `metrics` is null, the served losses are the rule's estimates and only the rule's groups are listed.
CascadeSummary summarize_cascade(const Learner& learner, const GoalSettings& goal,
                                 const CascadeMetrics* metrics = nullptr);

}  // namespace askwhen
