#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "askwhen/goal.h"
#include "askwhen/item.h"
#include "askwhen/model.h"
#include "askwhen/problem.h"
#include "askwhen/rule.h"
#include "askwhen/settings.h"

namespace askwhen {

class LossEstimator;

/// An estimate of the mean loss of the local decisions on recent items, with its 95% confidence interval.
struct LossEstimate {
  double mean = 0;               ///< The point estimate.
  double lower_bound = 0;        ///< The lower bound of the confidence interval.
  double upper_bound = 0;        ///< The upper bound of the confidence interval.
  std::uint64_t item_count = 0;  ///< The number of most recent items that the estimate covers.
};

/// The local model's prediction for an item, and the problem's solution for that prediction.
struct Decision {
  Prediction prediction;  ///< The predicted label.
  /// The optimal solution for `prediction`. For classification it is a one-hot vector over Learner::get_classes, and
  /// for regression it equals the predicted mean.
  Vector solution;
};

/// The result of Learner::observe: a decision, and whether the learner requests the item's label.
struct Step : Decision {
  double probability = 0;  ///< The probability with which the item was sampled for a query.
  /// Set if the learner requests the label. Pass the ticket to Learner::answer or Learner::cancel.
  std::optional<Ticket> ticket;
};

/// A learner's counters and loss estimates.
struct Status {
  /// The number of additional labels that `expected_loss_reduction` assumes.
  static constexpr int forecast_label_count = 100;

  std::uint64_t item_count = 0;     ///< The number of items observed.
  std::uint64_t query_count = 0;    ///< The number of queries issued.
  std::uint64_t label_count = 0;    ///< The number of labels received through Learner::answer and Learner::teach.
  std::uint64_t pending_count = 0;  ///< The number of queries that are neither answered nor cancelled.
  /// The estimated loss on recent items. Empty if too few of those items were queried at random.
  std::optional<LossEstimate> recent_loss;
  /// The expected reduction of the mean loss after `forecast_label_count` more labels, which is less than the loss
  /// measured on recent queries. Empty if the rule provides no informative estimate.
  std::optional<double> expected_loss_reduction;
};

/// The model, rule and goal of a learner, for callers that supply custom implementations.
struct LearnerComponents {
  std::unique_ptr<Model> model;  ///< Predicts labels.
  std::unique_ptr<Rule> rule;    ///< Scores each item for a query. A rule may hold a reference to `model`.
  std::unique_ptr<Goal> goal;    ///< Converts the rule's score to a query probability.
};

/// Returns `settings` with the default model name, rule name and goal in place of unset ones.
Settings apply_defaults(Settings settings);

/// Returns `settings` with the rule set to `rule_name`, and without the options that this rule does not declare.
Settings replace_rule(Settings settings, const std::string& rule_name);

/// Creates the model, rule and goal that `settings` selects. Throws InputError for an unknown name, a value outside
/// its range, or an incompatible combination.
LearnerComponents make_parts(const Schema& schema, const ProblemPointer& problem, const Settings& settings);

/// Runs the active learning loop for a problem, a model, a rule and a goal:
///
///     const Step& step = learner.observe(item);
///     if (step.ticket) learner.answer(*step.ticket, measure_label(item));
///
/// A call that throws InputError leaves the learner unchanged. Only the const methods may be called concurrently.
class Learner {
 public:
  /// Creates a learner with the components that `settings` selects. Throws InputError if `settings` is invalid, or if
  /// the number of label columns in `schema` does not match `problem`.
  Learner(const Schema& schema, const ProblemPointer& problem, const Settings& settings = {});
  /// Creates a learner that owns `components`. `seed` determines the Bernoulli draws that select the queries.
  Learner(Schema schema, ProblemPointer problem, LearnerComponents components, std::uint64_t seed);
  /// Transfers the components and the pending queries. A learner is not copyable.
  Learner(Learner&&) noexcept;
  /// Replaces this learner's components and pending queries with those of the argument.
  Learner& operator=(Learner&&) noexcept;
  /// Destroys the components, and discards the pending queries.
  ~Learner();

  /// Computes the decision for the next item of the stream, and may issue a query for its label. The returned
  /// reference is valid until the next call.
  const Step& observe(const Item& item);
  /// Issues a query for an item outside the stream, such as one selected from a pool. The label is learned as by
  /// `teach`. The query counts against a LabelCount budget, but not against a StreamShare budget.
  Ticket ask(const Item& item);
  /// Supplies the label for a pending ticket. Labels may arrive after any delay and in any order. Throws InputError if
  /// `ticket` is not pending or `label` is invalid.
  void answer(Ticket ticket, const Label& label);
  /// Closes a pending ticket without a label. The query still counts against the budget.
  void cancel(Ticket ticket);
  /// Closes a pending ticket for whose item no answer was served, for example because the teacher's exception reached
  /// the caller. The item adds no served loss. The query still counts against the budget.
  void withdraw(Ticket ticket);
  /// Trains the model on a label that was not requested. The label does not count against the budget.
  void teach(const Item& item, const Label& label);
  /// Calls `callback`, and lets the model defer fitting until the call returns. `callback` may supply labels, but must
  /// not request decisions.
  void run_with_deferred_fit(const std::function<void()>& callback);
  /// Completes any fitting that the model deferred for speed. Call it before computing many decisions or saving.
  void finalize_fit();

  /// Computes the decision for `item` in `decision`, whose storage is reused. The learner is not modified.
  void decide(const Item& item, Decision& decision) const;
  /// Returns the decision for `item`. The learner is not modified.
  Decision decide(const Item& item) const;
  /// Computes one decision per item on up to `thread_count` threads. A `thread_count` of 0 uses one thread per core.
  void decide(std::span<const Item> items, std::vector<Decision>& decisions, unsigned thread_count = 0) const;
  /// Returns the loss of `solution`, which this learner computed, under the true `label`. The model is not trained.
  double compute_loss(VectorView solution, const Label& label) const;

  /// Throws InputError if `item` does not match the schema, exceeds a limit, or is rejected by the model or the rule.
  void validate_input(const Item& item) const;
  /// Throws InputError if `label` has the wrong type or size for the problem, or exceeds a limit.
  void validate_input(const Label& label) const;

  /// Returns the name of the class that `solution` selects. Empty before the first label, and for other problems than
  /// classification.
  std::optional<std::string_view> get_class_name(VectorView solution) const;
  /// Returns the class names of the labels received, in order of first occurrence.
  const std::vector<std::string>& get_classes() const { return classes_; }
  /// Returns `label` with a known class spelled as in `get_classes`. For example, "TRUE" denotes the class "True", and
  /// "1.0" the class "1".
  Label resolve_label(Label label) const;
  /// Returns the queries that are neither answered nor cancelled, by ticket.
  const std::map<Ticket, PendingQuery>& get_pending_queries() const { return pending_queries_; }
  /// Returns the current counters and loss estimates.
  Status get_status() const;
  /// Returns the status of the rule's guarantee for the entire stream, followed by that of each group. The result is
  /// empty if the rule has no guarantee.
  std::vector<GuaranteeStatus> get_guarantee_statuses() const;
  /// Returns the number of items observed.
  std::uint64_t get_item_count() const { return counters_.item_count; }
  /// Returns the number of queries issued, which is also the last ticket.
  std::uint64_t get_query_count() const { return counters_.query_count; }
  /// Returns whether the problem is classification.
  bool is_classification() const { return problem_->is_classification(); }
  /// Returns the schema that was passed to the constructor.
  const Schema& get_schema() const { return schema_; }
  /// Returns the problem that was passed to the constructor, or a view of it that bounds costs at zero, as
  /// `Problem::is_hard_for_negative_costs` describes.
  const Problem& get_problem() const { return *problem_; }
  /// Returns the model, which the learner owns.
  const Model& get_model() const { return *components_.model; }
  /// Returns the rule, which the learner owns.
  const Rule& get_rule() const { return *components_.rule; }

  /// Saves or loads the learner. Loading requires the schema, problem and settings of the saved learner.
  void archive(Archive& archive);

 private:
  friend class LearnerRecovery;

  /// Counts `item` as observed, and stores its decision and query probability in `step_`.
  void prepare_step(const Item& item);
  /// Issues a ticket if `is_queried`, and reports the outcome to the rule and the loss estimator.
  void finalize_step(const Item& item, bool is_queried);
  /// Throws InputError if `ticket` is not pending.
  std::map<Ticket, PendingQuery>::iterator find_pending_query(Ticket ticket);
  /// Returns the training target for `label`. A class is one-hot encoded, and is appended to `classes_` if it is new.
  Vector encode_label(const Label& label);
  /// Returns the training example for a label. `item_number` is 0 unless the label answers a query from `observe`.
  Example make_example(const Model& model, const Item& item, VectorView target, std::uint64_t item_number,
                       double probability) const;
  void index_classes();
  /// Computes `decision.solution` from the model's output in `decision.prediction`.
  void solve_prediction(Decision& decision) const;

  Schema schema_;
  ProblemPointer problem_;
  LearnerComponents components_;
  std::uint64_t seed_;
  std::size_t numeric_column_count_ = 0;
  StreamCounters counters_;
  /// The item count when the rule was configured. Queries up to that item were issued by an earlier rule.
  std::uint64_t rule_origin_ = 0;
  std::unique_ptr<LossEstimator> loss_estimator_;
  std::vector<std::string> classes_;
  std::unordered_map<std::string, std::size_t> class_indices_;
  std::map<Ticket, PendingQuery> pending_queries_;
  Step step_;
};

}  // namespace askwhen
