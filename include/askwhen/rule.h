#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "askwhen/archive.h"
#include "askwhen/item.h"
#include "askwhen/model.h"

namespace askwhen {

/// The information about an item that is available when a rule scores it.
struct QueryContext {
  std::uint64_t item_number;  ///< The one-based index of the item in the stream.
  const Item& item;
  const Prediction& prediction;
  VectorView solution;  ///< The optimal solution for `prediction`.
};

/// A rule's acquisition score for one item. The goal converts the score to a query probability.
struct QueryScore {
  /// How the goal interprets `score`.
  enum class Kind : std::uint8_t {
    probability,  ///< `score` is the query probability. A goal can only override it with zero.
    proportion,   ///< The query probability is proportional to `score`, and the goal sets the scale.
    rank,         ///< The items with the highest `score` are queried, up to the number that the goal allows.
  };
  Kind kind = Kind::probability;
  double score = 1;
  /// The minimum query probability, which applies while the goal has remaining budget.
  double min_probability = 0;
  /// The fraction of the queries that are sampled uniformly at random, regardless of `score`.
  double exploration_fraction = 0;
  /// The expected loss reduction on each later item if this item is labeled. Empty if the rule has no estimate.
  std::optional<double> future_loss_reduction{};
  /// The expected loss reduction on this item when a cascade serves the teacher's label.
  double immediate_loss_reduction = 0;
};

/// A queried item that awaits its label, with the local model's output at the time of the query.
struct PendingQuery {
  Ticket ticket{};
  std::uint64_t item_number =
      0;  ///< The one-based index of the item in the stream, or 0 for an item outside the stream.
  Item item;
  Vector prediction;
  Vector solution;
  double probability = 1;  ///< The probability with which the item was queried.

  /// Saves or loads all fields.
  void archive(Archive& archive);
};

/// Numeric diagnostics for a summary, keyed by snake_case names.
using Metrics = std::vector<std::pair<std::string, double>>;

/// The loss-guarantee statistics of one group: the entire stream, one context or one predicted class.
struct GuaranteeStatus {
  std::string group;  ///< Empty for the entire stream.
  std::uint64_t item_count = 0;
  std::uint64_t query_count = 0;
  /// An estimate of the mean loss of the served decisions.
  std::optional<double> served_loss{};
  /// The guaranteed upper bound on the mean loss of the served decisions.
  std::optional<double> loss_bound{};
  /// False after a limit on teacher calls has overridden the rule. For the ledger rule, also false after a query is
  /// canceled, and while the balance is negative. Also false while `is_exceeded_by_failures` is true.
  bool is_satisfied = true;
  /// The number of canceled queries that `loss_bound` counts at the maximum loss.
  std::uint64_t failed_query_count = 0;
  /// Whether the failed queries raise the bound above the loss limit. Later labels can lower the bound again.
  bool is_exceeded_by_failures = false;
};

/// The values that a guarantee fixed before an item's Bernoulli draw, other than the query probability.
struct DrawParameters {
  std::string group;          ///< The name of the item's group.
  double predicted_loss = 0;  ///< The predicted loss of the local decision, as a fraction of the maximum loss.
};

/// The loss guarantee that a rule maintains.
class Guarantee {
 public:
  virtual ~Guarantee() = default;

  /// Returns the status of the entire stream, followed by that of each group.
  virtual std::vector<GuaranteeStatus> get_statuses() const = 0;
  /// Returns the parameters of the last assessed item, which a state writes to its item log.
  virtual DrawParameters get_draw_parameters() const { return {}; }
  /// Called before an item is replayed. The next assessment must use the original `parameters`, because the model may
  /// differ from the original one. They are empty for a query whose record in the item log was lost.
  virtual void restore_draw_parameters(const std::optional<DrawParameters>& /*parameters*/) {}
  /// Called after a failure has discarded at most `max_item_count` unqueried items.
  virtual void on_items_lost(std::uint64_t /*max_item_count*/) { restart_bound(); }
  /// Called if the number of discarded items is unknown. A bound that depends on those items must restart.
  virtual void restart_bound() {}
  /// Called before the model is replaced by `corrected_model`, which was trained on the same items with corrected
  /// labels.
  virtual void on_model_replaced(const Model& /*corrected_model*/) {}
};

/// The stream data that a state stored before a rule was created.
struct StreamHistory {
  std::span<const Item> sample;  ///< A random sample of the items, which favors recent ones.
  std::uint64_t item_count = 0;
  std::uint64_t label_count = 0;
  /// The pending queries whose labels or cancellations will be reported to the rule.
  std::span<const PendingQuery> pending_queries;
};

/// Scores items to determine their query probabilities. A rule may store references to its learner's model and problem.
class Rule {
 public:
  virtual ~Rule() = default;

  /// Throws InputError if `item` would exceed the rule's capacity. Called for each stream item before `assess`.
  virtual void validate_item(const Item& /*item*/) const {}

  /// Returns the score of the item in `context`. Called once for each item, in stream order. The result must depend
  /// only on the items and labels received so far.
  virtual QueryScore assess(const QueryContext& context) = 0;

  /// Called when the most recently assessed item is queried.
  virtual void on_query_issued(const PendingQuery& /*query*/) {}
  /// Called when the most recently assessed item is not queried. `probability` was its query probability, which a
  /// goal's limit can reduce to zero.
  virtual void on_item_skipped(double /*probability*/) {}
  /// Called when `query` will receive no label, so the local decision was served for its item.
  virtual void on_query_canceled(const PendingQuery& /*query*/) {}
  /// Called when `query` will receive no label, and the local decision was not served for its item either.
  virtual void on_query_withdrawn(const PendingQuery& query) { on_query_canceled(query); }
  /// Called after the model has learned the label of `query`, possibly many items after the query was issued. `loss` is
  /// the loss of the local decision against `target`.
  virtual void on_label_received(const PendingQuery& /*query*/, VectorView /*target*/, double /*loss*/) {}
  /// Called after the model has learned a label for `item` that was supplied without a query.
  virtual void on_example_added(const Item& /*item*/) {}

  /// Called on a new rule that starts in the middle of a stream: after State::configure, or when its cache is rebuilt.
  /// The model has already learned every stored label.
  virtual void initialize_from_history(const StreamHistory& /*history*/) {}

  /// Returns whether the model should weight each label by the inverse of its query probability.
  virtual bool uses_importance_weights() const { return true; }

  /// Returns the expected reduction in mean loss from `additional_label_count` more labels, or std::nullopt if the rule
  /// has no estimate.
  virtual std::optional<double> estimate_loss_reduction(double /*additional_label_count*/) const {
    return std::nullopt;
  }

  /// Returns the rule's diagnostics for the stream so far.
  virtual Metrics get_metrics() const { return {}; }

  /// Returns the guarantee that the rule maintains, or null.
  virtual Guarantee* get_guarantee() { return nullptr; }

  /// Saves or loads the rule's fields, so that a loaded rule continues exactly as the saved one would.
  virtual void archive(Archive& /*archive*/) {}
  /// Identifies the fields of `archive`. By default a rule is stored in the account tier, which a state never discards.
  virtual ArchiveLayout get_layout() const { return {StorageTier::account, 1}; }
};

/// The goals whose guarantee a rule maintains.
enum class GuaranteeKind : std::uint8_t {
  none,        ///< The rule requires a budget or a price.
  loss_limit,  ///< `max_loss`, which the rule requires.
  break_even,  ///< `break_even`, which the rule implies.
  any,         ///< `max_loss` or `break_even`, because the rule queries every item.
};

/// A rule and the model that it refers to.
struct ModelAndRule {
  std::unique_ptr<Model> model;
  std::unique_ptr<Rule> rule;
};

/// The name, options and factory of a rule, for task files and states. See register_rule.
struct RuleDescriptor {
  std::string name;
  std::string help;  ///< A short description for `--help`.
  std::vector<RuleOption> options{};
  /// Throws InputError if the rule does not support the model, the problem or the settings.
  std::function<std::unique_ptr<Rule>(const MethodContext&, Model&)> create{};

  /// The name of the only model that the rule supports, if any, and a factory for the pair that replaces `create`.
  std::string model_name{};
  std::function<ModelAndRule(const MethodContext&)> create_with_model{};

  GuaranteeKind guarantee = GuaranteeKind::none;
  /// Whether `assess` sets QueryScore::future_loss_reduction, which a price requires.
  bool estimates_value = false;
  /// Whether the rule sets its own query rate under these settings. Otherwise the default budget applies.
  bool (*sets_query_rate)(const RuleSettings&) = [](const RuleSettings&) { return false; };
};

}  // namespace askwhen
