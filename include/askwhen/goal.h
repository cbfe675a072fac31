#pragma once

#include <cstdint>

#include "askwhen/archive.h"
#include "askwhen/rule.h"

namespace askwhen {

/// The item, query and label counts of a stream.
struct StreamCounters {
  std::uint64_t item_count = 0;     ///< The number of items observed, including the current item.
  std::uint64_t query_count = 0;    ///< The number of queries issued before the current item.
  std::uint64_t label_count = 0;    ///< The number of labels, both queried and historical.
  std::uint64_t pending_count = 0;  ///< The number of queries that have no label yet.
  std::uint64_t picked_count = 0;   ///< The number of queries in `query_count` whose items are outside the stream.
};

/// The user's constraint on queries, such as a budget. A goal converts a rule's score to the final query probability.
class Goal {
 public:
  virtual ~Goal() = default;

  /// Returns the probability of querying the current item. The learner calls this method once for each item, in order.
  virtual double probability(const QueryScore& query_score, const StreamCounters& counters) = 0;

  /// Initializes a new goal that starts in the middle of a stream, after State::configure.
  virtual void initialize_from_history(const StreamCounters& /*counters*/) {}

  /// Saves or loads the goal's fields, which a state stores in the account tier.
  virtual void archive(Archive& /*archive*/) {}
  /// Returns the version of the fields that `archive` lists.
  virtual std::uint32_t get_layout_version() const { return 1; }
};

}  // namespace askwhen
