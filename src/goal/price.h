#pragma once

#include <cstdint>
#include <optional>

#include "askwhen/goal.h"

namespace askwhen {

/// Queries an item if its label's expected loss reduction over the remaining `horizon` exceeds `price`, and audits the
/// other items at random.
class PriceGoal : public Goal {
 public:
  PriceGoal(double price, std::uint64_t horizon, std::optional<std::uint64_t> max_query_count)
      : price_(price), horizon_(horizon), max_query_count_(max_query_count) {}

  double probability(const QueryScore& query_score, const StreamCounters& counters) override;

 private:
  double price_;
  std::uint64_t horizon_;
  std::optional<std::uint64_t> max_query_count_;
};

}  // namespace askwhen
