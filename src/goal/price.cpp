#include "goal/price.h"

#include <algorithm>
#include <cmath>

#include "rule/pending_query_conditioner.h"
#include "rule/reference_set.h"

namespace askwhen {

double PriceGoal::probability(const QueryScore& query_score, const StreamCounters& counters) {
  // Below this label count, a model cannot estimate the scale of the costs, and therefore the value of a label.
  constexpr std::uint64_t warmup_label_count = ReferenceSet::min_label_count;
  // Limits the pending queries while the rule has no finite value estimate, so that delayed labels have bounded cost.
  constexpr std::uint64_t max_warmup_pending_count = 10;
  if (max_query_count_ && counters.query_count >= *max_query_count_) return 0;

  if (counters.item_count < horizon_) {
    if (counters.label_count + counters.pending_count < warmup_label_count) return 1;
    const double label_value = query_score.future_loss_reduction.value_or(0);
    // `label_value` is conditioned on the latest pending queries only. The older pending queries are accounted for by
    // assuming that the value decreases as 1/n² in the label count n.
    const double conditioned_fraction =
        static_cast<double>(counters.label_count +
                            std::min<std::uint64_t>(counters.pending_count, PendingQueryConditioner::max_query_count) +
                            1) /
        static_cast<double>(counters.label_count + counters.pending_count + 1);
    const double loss_reduction = label_value * conditioned_fraction * conditioned_fraction *
                                      static_cast<double>(horizon_ - counters.item_count) +
                                  query_score.immediate_loss_reduction;
    const bool is_value_unknown = counters.label_count < warmup_label_count || std::isinf(label_value);
    if (loss_reduction > price_ && (!is_value_unknown || counters.pending_count < max_warmup_pending_count)) return 1;
  } else if (query_score.immediate_loss_reduction > price_) {
    return 1;
  }
  // The audit rate is a fraction of the mean query rate, so it decays as 1/t after the other queries stop. The sum of
  // 1/t diverges, so an overconfident model is always audited again, most often while many items remain.
  const double audit_rate =
      std::max(query_score.exploration_fraction * static_cast<double>(counters.query_count), 1.0) /
      static_cast<double>(counters.item_count);
  return std::clamp(audit_rate, query_score.min_probability, 1.0);
}

}  // namespace askwhen
