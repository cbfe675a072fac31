#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "askwhen/state.h"

// Finds the records and labels of items that have an id. Files can reuse an id, so the features must match too.
namespace askwhen {

/// The origin of a decision.
enum class DecisionSource : std::uint8_t {
  model,
  teacher,  ///< The label that was requested for this row.
  stored,   ///< A label that the state already had.
};

std::string_view get_source_name(DecisionSource source);

/// Returns the newest labeled record with the id and the features of `item`, or else the newest pending one. Only the
/// newest `max_record_count` records with that id are compared.
std::optional<Record> find_item_record(const State& state, const Item& item,
                                       std::size_t max_record_count = std::numeric_limits<std::size_t>::max());

/// Returns whether a stored label is itself the decision, which is true of classification and regression.
bool serves_stored_labels(const Learner& learner);

/// Finds the stored labels that replace the model's decisions.
class StoredLabelFinder {
 public:
  explicit StoredLabelFinder(const State& state) : state_(state) {}

  /// Returns the solution that the stored label of `item` implies, or std::nullopt if the model decides.
  std::optional<Vector> find_solution(const Item& item);
  /// Replaces the solution of `decision` if `item` has a stored label, and returns the solution's source.
  DecisionSource apply_stored_label(const Item& item, Decision& decision);

 private:
  std::optional<Label> query_label(const Item& item);
  std::optional<Label> find_label(const Item& item);

  const State& state_;
  /// Labels are queried by id until `query_cost_`, the queries plus the records read, reaches `label_count_`. Then all
  /// labels are loaded.
  std::uint64_t query_cost_ = 0;
  std::optional<std::uint64_t> label_count_;
  bool is_loaded_ = false;
  std::unordered_map<std::string, std::vector<Record>> records_by_id_;
};

}  // namespace askwhen
