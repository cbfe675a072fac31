#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "askwhen/learner.h"

namespace askwhen {

/// Counts queries by position in the stream and by group of items.
struct QueryHistogram {
  enum class Grouping : std::uint8_t { none, context, label_class, decision };

  struct GroupCounts {
    std::uint64_t label_count = 0;
    std::uint64_t item_count = 0;  ///< Zero if the unqueried items are unknown.

    GroupCounts& operator+=(const GroupCounts& other) {
      label_count += other.label_count;
      item_count += other.item_count;
      return *this;
    }
  };

  /// The resolution of the position histogram. A shorter stream has one bin per item.
  static constexpr std::uint64_t max_bin_count = 50;

  QueryHistogram(const Schema& schema, const Problem& problem, std::uint64_t stream_length)
      : grouping(schema.context                                        ? Grouping::context
                 : problem.get_form() == Problem::Form::classification ? Grouping::label_class
                 : problem.has_vertices()                              ? Grouping::decision
                                                                       : Grouping::none),
        item_count(stream_length),
        bins(std::min(stream_length, max_bin_count)) {}

  /// Counts a query for the item with the one-based `item_number`.
  void add_query(std::uint64_t item_number) { ++bins.at((item_number * bins.size() - 1) / item_count); }
  /// Returns the one-based number of the last item in the bin at `bin_index`.
  std::uint64_t get_bin_end(std::size_t bin_index) const { return (bin_index + 1) * item_count / bins.size(); }

  /// Adds the counts of `other`, which must have the same `item_count`.
  void merge_counts(const QueryHistogram& other) {
    run_count += other.run_count;
    for (std::size_t i = 0; i < bins.size(); ++i) bins[i] += other.bins[i];
    for (const auto& [name, counts] : other.groups) groups[name] += counts;
  }

  Grouping grouping;
  std::uint64_t item_count;
  /// The number of runs that `bins` and `groups` are summed over.
  std::uint64_t run_count = 1;
  std::vector<std::uint64_t> bins;
  std::map<std::string, GroupCounts> groups;
};

}  // namespace askwhen
