#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "askwhen/state.h"
#include "session/stored_labels.h"
#include "session/ticket_numbering.h"

namespace askwhen {

/// The result that a client receives for an observed item.
struct ServedStep {
  Decision decision;
  double probability = 0;
  std::optional<std::uint64_t> ticket_number{};
  DecisionSource source = DecisionSource::model;
};

/// Observes the items of clients that may resend them. An item with the id and the features of an earlier one is not
/// observed again: a second ticket would never be answered, and a second draw would bias the loss estimate.
class StreamObserver {
 public:
  /// Creates the observer of an in-memory state.
  StreamObserver() = default;
  explicit StreamObserver(const std::filesystem::path& state_path) : watermark_(std::in_place, state_path) {}

  /// Returns the stored label of `item`, its pending ticket or its recent result, and otherwise observes it. An item
  /// whose ticket was cancelled is observed again. Calls must be serialized.
  ServedStep observe_item(State& state, const Item& item);
  /// Call before a ticket is issued other than by `observe_item`.
  void prepare_tickets(State& state);
  /// Call with the highest ticket number of an update, after that update is committed. Needs no lock.
  void confirm_ticket(std::uint64_t ticket_number) const;
  /// Discards the recent results, which a change of the settings makes obsolete.
  void clear_results();
  /// Call when the state is closed, after which a backup may replace its file. Needs no lock.
  void invalidate_cache();

 private:
  /// The result of an unqueried item, of which the state has no record.
  struct RecentResult {
    std::uint64_t item_hash = 0;
    std::uint64_t item_number = 0;
    Vector mean;
    Vector solution;
    double probability = 0;

    std::size_t get_byte_count() const;
  };

  std::optional<ServedStep> find_earlier_result(const State& state, const Item& item);
  void apply_invalidation();
  /// Discards the results if classes were renamed or merged since they were stored. Returns whether they remain.
  bool validate_result_classes(const std::vector<std::string>& classes);
  void add_result(RecentResult result);
  void remove_from_index(const RecentResult& result);

  std::optional<TicketWatermark> watermark_;
  std::deque<RecentResult> results_;  ///< Oldest first.
  std::unordered_map<std::uint64_t, const RecentResult*> results_by_hash_;
  std::size_t byte_count_ = 0;
  std::vector<std::string> result_classes_;  ///< The classes that the indices in `results_` refer to.
  bool is_invalidated_ = false;              ///< Accessed through std::atomic_ref, which keeps the class movable.
};

}  // namespace askwhen
