#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "askwhen/learner.h"

namespace askwhen {

/// The fields of a learner that depend on no model, rule or goal.
struct LearnerFacts {
  StreamCounters counters;
  std::uint64_t seed = 0;
  /// The item count when the rule was configured.
  std::uint64_t rule_origin = 0;
  std::vector<std::string> classes;
  std::vector<PendingQuery> pending_queries;
};

/// The stored data from which a model and a rule are rebuilt.
struct TrainingHistory {
  /// `item_number` is 0 unless the label answers a query about an item of the stream.
  using ExampleVisitor = std::function<void(const Item&, const Label&, std::uint64_t item_number, double probability)>;

  std::vector<Item> sample;
  /// The number of examples whose `item_number` is not 0.
  std::uint64_t stream_example_count = 0;
  std::function<void(const ExampleVisitor&)> for_each_example;
};

/// The result of an item's Bernoulli draw, and the values that were fixed before the draw.
struct ItemOutcome {
  double probability = 0;
  bool is_queried = false;
  /// For a queried item, the local solution that its label evaluates. Otherwise empty.
  Vector solution{};
  DrawParameters draw_parameters{};
};

/// The operations on a learner that only State uses: checkpoints, journal replay and rebuilding.
class LearnerRecovery {
 public:
  explicit LearnerRecovery(Learner& learner) : learner_(learner) {}

  LearnerFacts get_facts() const;
  void set_facts(LearnerFacts facts);
  LearnerComponents& get_components() { return learner_.components_; }
  LossEstimator& get_loss_estimator() { return *learner_.loss_estimator_; }

  /// Returns the outcome of the last observed item.
  ItemOutcome get_last_outcome() const;
  /// Observes the next item with its original `outcome`. The result equals the original observation if the model does,
  /// and otherwise still keeps a loss limit's bound valid.
  std::optional<Ticket> restore_item(const Item& item, const ItemOutcome& outcome);
  /// Observes `item` as the stream's item `item_number`, and issues a query for it with `probability`. The unqueried
  /// items before it are lost, as are its draw parameters.
  void restore_query(const Item& item, std::uint64_t item_number, double probability);
  /// Counts the items up to `item_count` as observed, if there are fewer.
  void skip_to_item_count(std::uint64_t item_count);
  /// Continues after a failure has lost at most `max_item_count` unqueried items, or an unknown number: reseeds the
  /// Bernoulli draws, and notifies the guarantee.
  void continue_after_lost_items(std::optional<std::uint64_t> max_item_count);

  /// Trains the learner's model, which must be new. Throws InputError if the model rejects a stored item.
  void rebuild_model(const TrainingHistory& history);
  /// Initializes the learner's rule, which must be new. Call it after the model is loaded or rebuilt.
  void rebuild_rule(const TrainingHistory& history);
  /// Replaces the model's fit after a correction. `new_model` is an untrained model with the same settings.
  void retrain_model(Model& new_model, const TrainingHistory& history);

 private:
  std::vector<Item> filter_valid_items(const std::vector<Item>& items) const;
  void train(Model& model, const TrainingHistory& history);

  Learner& learner_;
};

/// Copies the archived fields between two components of the same type and layout.
template <class Component>
void copy_archived_fields(Component& source, Component& destination) {
  Snapshot snapshot;
  Archive::make_writer(snapshot)("component", source);
  Archive::make_reader(snapshot)("component", destination);
}

}  // namespace askwhen
