#include "askwhen/learner.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "askwhen/error.h"
#include "base/class_counter.h"
#include "base/format.h"
#include "features/value_key.h"
#include "learner/loss_estimator.h"
#include "learner/loss_forecast.h"
#include "math/parallel.h"
#include "math/random.h"
#include "problem/cost_sign_tracker.h"

namespace askwhen {
namespace {

/// Limits the absolute value of a feature or a label, so that sums of squares do not overflow.
constexpr double max_magnitude = 1e100;
/// Keeps each class probability positive, and the normalizing sum nonzero.
constexpr double min_class_score = 1e-12;
/// The number of items per parallel task, which trades scheduling overhead against load balance.
constexpr std::size_t items_per_task = 128;

/// Clips `scores` from below at `min_class_score`, and rescales them to sum to 1.
void normalize_class_scores(Vector& scores) {
  for (double& score : scores) score = std::max(score, min_class_score);
  const double score_sum = std::accumulate(scores.begin(), scores.end(), 0.0);
  for (double& score : scores) score /= score_sum;
}

}  // namespace

Learner::Learner(Schema schema, ProblemPointer problem, LearnerComponents components, std::uint64_t seed)
    : schema_(std::move(schema)),
      problem_(std::move(problem)),
      components_(std::move(components)),
      seed_(seed),
      loss_estimator_(std::make_unique<LossEstimator>()) {
  numeric_column_count_ = schema_.count_numeric_columns();
  const std::size_t required_column_count =
      is_classification()
          ? 1
          : problem_->get_label_column_count().value_or(std::max<std::size_t>(schema_.labels.size(), 1));
  if (schema_.labels.size() != required_column_count) {
    throw InputError(
        std::format("the problem requires {} label column{} but {} are named; change `label` or the problem",
                    required_column_count, required_column_count == 1 ? "" : "s", schema_.labels.size()));
  }
}

Learner::Learner(Learner&&) noexcept = default;
Learner& Learner::operator=(Learner&&) noexcept = default;
Learner::~Learner() = default;

void Learner::validate_input(const Item& item) const {
  if (item.numbers.size() != numeric_column_count_ ||
      item.string_features.size() != schema_.features.size() - numeric_column_count_) {
    throw InputError(std::format("the item has {} numeric and {} string features, but the schema requires {} and {}",
                                 item.numbers.size(), item.string_features.size(), numeric_column_count_,
                                 schema_.features.size() - numeric_column_count_));
  }
  for (const double number : item.numbers) {
    if (std::abs(number) > max_magnitude) {
      throw InputError(std::format("the feature value {} exceeds the limit of 1e100; rescale its column", number));
    }
  }
  components_.model->validate_item(item);
  components_.rule->validate_item(item);
}

void Learner::validate_input(const Label& label) const {
  if (is_classification()) {
    const auto* class_name = std::get_if<std::string>(&label);
    if (class_name == nullptr || class_name->empty())
      throw InputError("the label must be a class name, as a non-empty string");
    if (classes_.size() >= max_class_count && find_name_index(class_indices_, *class_name) == nullptr)
      throw_class_limit_error(*class_name);
    return;
  }
  const auto* label_values = std::get_if<Vector>(&label);
  if (label_values == nullptr || label_values->size() != schema_.labels.size()) {
    throw InputError(std::format("the label must be {} number(s), one for each label column", schema_.labels.size()));
  }
  for (std::size_t k = 0; k < label_values->size(); ++k) {
    if (!(std::abs((*label_values)[k]) <= max_magnitude)) {
      throw InputError(std::format("column '{}': the label {} must be a finite number within ±1e100", schema_.labels[k],
                                   (*label_values)[k]));
    }
  }
}

Vector Learner::encode_label(const Label& label) {
  if (const auto* tracker = CostSignTracker::find_tracker(*problem_)) tracker->record_label(std::get<Vector>(label));
  if (!is_classification()) return std::get<Vector>(label);
  const auto& class_name = std::get<std::string>(label);
  if (find_name_index(class_indices_, class_name) == nullptr) {
    add_name_index(class_indices_, class_name, classes_.size());
    classes_.push_back(class_name);
  }
  Vector target(classes_.size());
  target[*find_name_index(class_indices_, class_name)] = 1;
  return target;
}

Label Learner::resolve_label(Label label) const {
  if (auto* class_name = std::get_if<std::string>(&label)) {
    if (const std::size_t* index = find_name_index(class_indices_, *class_name)) *class_name = classes_[*index];
  }
  return label;
}

// An earlier rule's query probabilities are not valid importance weights for the current rule, and the guarantee of a
// model in the account tier does not cover that rule's queries.
Example Learner::make_example(const Model& model, const Item& item, VectorView target, std::uint64_t item_number,
                              double probability) const {
  if (item_number > rule_origin_)
    return {item, target, components_.rule->uses_importance_weights() ? 1 / probability : 1, true, item_number};
  return {item, target, 1, item_number != 0 && model.get_layout().tier == StorageTier::cache, item_number};
}

void Learner::solve_prediction(Decision& decision) const {
  if (is_classification()) normalize_class_scores(decision.prediction.mean);
  if (const auto* tracker = CostSignTracker::find_tracker(*problem_)) tracker->clamp_costs(decision.prediction.mean);
  problem_->solve(decision.prediction.mean, decision.solution);
}

void Learner::decide(const Item& item, Decision& decision) const {
  validate_input(item);
  components_.model->predict_outside_stream(item, decision.prediction);
  solve_prediction(decision);
}

Decision Learner::decide(const Item& item) const {
  Decision decision;
  decide(item, decision);
  return decision;
}

void Learner::decide(std::span<const Item> items, std::vector<Decision>& decisions, unsigned thread_count) const {
  decisions.resize(items.size());
  parallel_for((items.size() + items_per_task - 1) / items_per_task, thread_count, [&](std::size_t task_index) {
    const std::size_t end_index = std::min(items.size(), (task_index + 1) * items_per_task);
    for (std::size_t i = task_index * items_per_task; i < end_index; ++i) decide(items[i], decisions[i]);
  });
}

void Learner::prepare_step(const Item& item) {
  components_.model->update_feature_statistics(item);
  components_.model->predict(item, step_.prediction);
  solve_prediction(step_);
  const QueryScore query_score =
      components_.rule->assess({++counters_.item_count, item, step_.prediction, step_.solution});
  counters_.pending_count = pending_queries_.size();
  step_.probability = components_.goal->probability(query_score, counters_);
}

void Learner::finalize_step(const Item& item, bool is_queried) {
  step_.ticket.reset();
  loss_estimator_->record_item(step_.probability, is_queried);
  if (!is_queried) {
    components_.rule->on_item_skipped(step_.probability);
    return;
  }
  const Ticket ticket{++counters_.query_count};
  step_.ticket = ticket;
  PendingQuery query{ticket, counters_.item_count, item, step_.prediction.mean, step_.solution, step_.probability};
  components_.rule->on_query_issued(pending_queries_.emplace(ticket, std::move(query)).first->second);
}

const Step& Learner::observe(const Item& item) {
  validate_input(item);
  prepare_step(item);
  // The Bernoulli draw depends only on `seed_` and the item number, so a resumed run reproduces it.
  finalize_step(item, Random(~seed_, counters_.item_count).draw_uniform() < step_.probability);
  return step_;
}

Ticket Learner::ask(const Item& item) {
  Decision decision = decide(item);
  const Ticket ticket{++counters_.query_count};
  ++counters_.picked_count;
  pending_queries_[ticket] = {ticket, 0, item, std::move(decision.prediction.mean), std::move(decision.solution)};
  return ticket;
}

std::map<Ticket, PendingQuery>::iterator Learner::find_pending_query(Ticket ticket) {
  const auto position = pending_queries_.find(ticket);
  if (position == pending_queries_.end()) {
    const auto ticket_number = std::to_underlying(ticket);
    const bool is_issued = ticket_number >= 1 && ticket_number <= counters_.query_count;
    throw InputError(std::format("ticket {} {}", ticket_number, is_issued ? "is already closed" : "was never issued"));
  }
  return position;
}

void Learner::cancel(Ticket ticket) {
  const auto position = find_pending_query(ticket);
  if (position->second.item_number > rule_origin_) components_.rule->on_query_canceled(position->second);
  pending_queries_.erase(position);
}

void Learner::withdraw(Ticket ticket) {
  const auto position = find_pending_query(ticket);
  if (position->second.item_number > rule_origin_) components_.rule->on_query_withdrawn(position->second);
  loss_estimator_->remove_query(position->second.item_number);
  pending_queries_.erase(position);
}

void Learner::answer(Ticket ticket, const Label& label) {
  const auto position = find_pending_query(ticket);
  const PendingQuery& query = position->second;
  if (query.item_number == 0) {
    teach(query.item, label);
    pending_queries_.erase(position);
    return;
  }
  const double local_loss = compute_loss(query.solution, label);
  const Vector target = encode_label(label);
  components_.model->learn(make_example(*components_.model, query.item, target, query.item_number, query.probability));
  if (query.item_number > rule_origin_) {
    components_.rule->on_label_received(query, target, local_loss);
  } else {
    components_.rule->on_example_added(query.item);
  }
  loss_estimator_->record_loss(query.item_number, local_loss);
  pending_queries_.erase(position);
  ++counters_.label_count;
}

void Learner::teach(const Item& item, const Label& label) {
  validate_input(item);
  validate_input(label);
  components_.model->update_feature_statistics(item);
  components_.model->learn({item, encode_label(label)});
  components_.rule->on_example_added(item);
  ++counters_.label_count;
}

void Learner::run_with_deferred_fit(const std::function<void()>& callback) {
  components_.model->set_fit_deferred(true);
  try {
    callback();
  } catch (...) {
    components_.model->set_fit_deferred(false);
    throw;
  }
  components_.model->set_fit_deferred(false);
}

void Learner::finalize_fit() { components_.model->finalize_fit(); }

double Learner::compute_loss(VectorView solution, const Label& label) const {
  validate_input(label);
  if (is_classification()) return get_class_name(solution) == std::get<std::string>(resolve_label(label)) ? 0 : 1;
  const auto* tracker = CostSignTracker::find_tracker(*problem_);
  return (tracker != nullptr ? tracker->get_exact_problem() : *problem_)
      .compute_loss(std::get<Vector>(label), solution);
}

std::optional<std::string_view> Learner::get_class_name(VectorView solution) const {
  if (!is_classification() || solution.empty()) return std::nullopt;
  return classes_.at(static_cast<std::size_t>(std::ranges::max_element(solution) - solution.begin()));
}

Status Learner::get_status() const {
  Status status{counters_.item_count,
                counters_.query_count,
                counters_.label_count,
                pending_queries_.size(),
                loss_estimator_->compute_estimate(is_classification()),
                std::nullopt};
  if (const auto loss_reduction = components_.rule->estimate_loss_reduction(Status::forecast_label_count)) {
    const double measured_loss =
        status.recent_loss ? status.recent_loss->mean : loss_estimator_->compute_conservative_mean();
    status.expected_loss_reduction =
        limit_loss_forecast(*this, status.label_count, *loss_reduction, Status::forecast_label_count, measured_loss);
  }
  return status;
}

std::vector<GuaranteeStatus> Learner::get_guarantee_statuses() const {
  const Guarantee* guarantee = components_.rule->get_guarantee();
  return guarantee != nullptr ? guarantee->get_statuses() : std::vector<GuaranteeStatus>{};
}

void Learner::archive(Archive& archive) {
  std::vector<PendingQuery> queries;
  for (const auto& entry : pending_queries_) queries.push_back(entry.second);
  archive("item_count", counters_.item_count)("query_count", counters_.query_count);
  archive("label_count", counters_.label_count)("pool_query_count", counters_.picked_count);
  archive("classes", classes_)("pending_queries", queries)("seed", seed_)("rule_origin", rule_origin_);
  archive("model", *components_.model)("rule", *components_.rule)("goal", *components_.goal);
  archive("loss_estimator", *loss_estimator_);
  if (const auto* tracker = CostSignTracker::find_tracker(*problem_)) {
    bool has_negative_label = tracker->has_negative_label();
    archive("has_negative_label", has_negative_label);
    tracker->set_negative_label(has_negative_label);
  }
  if (!archive.is_loading()) return;
  pending_queries_.clear();
  for (PendingQuery& query : queries) pending_queries_[query.ticket] = std::move(query);
  index_classes();
}

void Learner::index_classes() {
  class_indices_.clear();
  for (std::size_t k = 0; k < classes_.size(); ++k) add_name_index(class_indices_, classes_[k], k);
}

}  // namespace askwhen
