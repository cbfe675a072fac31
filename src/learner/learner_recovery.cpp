#include "learner/learner_recovery.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "askwhen/error.h"
#include "learner/loss_estimator.h"
#include "math/random.h"

namespace askwhen {

LearnerFacts LearnerRecovery::get_facts() const {
  return {learner_.counters_, learner_.seed_, learner_.rule_origin_, learner_.classes_,
          learner_.pending_queries_ | std::views::values | std::ranges::to<std::vector>()};
}

void LearnerRecovery::set_facts(LearnerFacts facts) {
  learner_.counters_ = facts.counters;
  learner_.seed_ = facts.seed;
  learner_.rule_origin_ = facts.rule_origin;
  learner_.classes_ = std::move(facts.classes);
  learner_.index_classes();
  learner_.pending_queries_.clear();
  for (PendingQuery& query : facts.pending_queries) learner_.pending_queries_[query.ticket] = std::move(query);
}

ItemOutcome LearnerRecovery::get_last_outcome() const {
  const Step& step = learner_.step_;
  const Guarantee* guarantee = learner_.components_.rule->get_guarantee();
  return {step.probability, step.ticket.has_value(), step.ticket ? step.solution : Vector{},
          guarantee != nullptr ? guarantee->get_draw_parameters() : DrawParameters{}};
}

std::optional<Ticket> LearnerRecovery::restore_item(const Item& item, const ItemOutcome& outcome) {
  learner_.validate_input(item);
  if (Guarantee* guarantee = learner_.components_.rule->get_guarantee())
    guarantee->restore_draw_parameters(outcome.draw_parameters);
  learner_.prepare_step(item);
  learner_.step_.probability = outcome.probability;
  // A longer solution refers to a class whose only label was never committed.
  if (outcome.is_queried && outcome.solution.size() <= learner_.step_.solution.size())
    learner_.step_.solution = outcome.solution;
  learner_.finalize_step(item, outcome.is_queried);
  return learner_.step_.ticket;
}

void LearnerRecovery::restore_query(const Item& item, std::uint64_t item_number, double probability) {
  learner_.validate_input(item);
  skip_to_item_count(item_number - 1);
  if (Guarantee* guarantee = learner_.components_.rule->get_guarantee())
    guarantee->restore_draw_parameters(std::nullopt);
  learner_.prepare_step(item);
  learner_.step_.probability = probability;
  learner_.finalize_step(item, true);
}

void LearnerRecovery::skip_to_item_count(std::uint64_t item_count) {
  if (item_count <= learner_.counters_.item_count) return;
  learner_.loss_estimator_->skip_items(item_count - learner_.counters_.item_count);
  learner_.counters_.item_count = item_count;
}

// The lost items' random draws are conditioned on issuing no query, so reusing them would bias the sampling.
void LearnerRecovery::continue_after_lost_items(std::optional<std::uint64_t> max_item_count) {
  learner_.seed_ = mix_bits(learner_.seed_ + 1);
  Guarantee* guarantee = learner_.components_.rule->get_guarantee();
  if (guarantee != nullptr && max_item_count) guarantee->on_items_lost(*max_item_count);
  if (guarantee != nullptr && !max_item_count) guarantee->restart_bound();
}

// A sampled item has no label, so it is skipped if a newly configured model cannot encode it.
std::vector<Item> LearnerRecovery::filter_valid_items(const std::vector<Item>& items) const {
  const auto is_valid = [&](const Item& item) {
    try {
      learner_.validate_input(item);
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
  return items | std::views::filter(is_valid) | std::ranges::to<std::vector>();
}

void LearnerRecovery::train(Model& model, const TrainingHistory& history) {
  if (model.get_layout().tier == StorageTier::cache) {
    const std::uint64_t item_count = learner_.counters_.item_count;
    model.initialize_from_history(filter_valid_items(history.sample),
                                  item_count - std::min(item_count, history.stream_example_count));
  }
  model.set_fit_deferred(true);
  history.for_each_example([&](const Item& item, const Label& label, std::uint64_t item_number, double probability) {
    model.validate_item(item);
    model.update_feature_statistics(item);
    model.learn(learner_.make_example(model, item, learner_.encode_label(label), item_number, probability));
  });
  model.set_fit_deferred(false);
  model.finalize_fit();
}

void LearnerRecovery::rebuild_model(const TrainingHistory& history) {
  Model& model = *learner_.components_.model;
  for (const PendingQuery& query : learner_.pending_queries_ | std::views::values) {
    model.validate_item(query.item);
    // Learner::answer requires the model's feature statistics to include `query.item`. A model in the cache tier
    // computes them from `history.sample` instead.
    if (query.item_number != 0 && model.get_layout().tier == StorageTier::account)
      model.update_feature_statistics(query.item);
  }
  train(model, history);
}

void LearnerRecovery::rebuild_rule(const TrainingHistory& history) {
  const auto is_reported_to_rule = [&](const PendingQuery& query) { return query.item_number > learner_.rule_origin_; };
  const auto pending_queries = learner_.pending_queries_ | std::views::values |
                               std::views::filter(is_reported_to_rule) | std::ranges::to<std::vector>();
  const std::vector<Item> sample = filter_valid_items(history.sample);
  learner_.components_.rule->initialize_from_history(
      {sample, learner_.counters_.item_count, learner_.counters_.label_count, pending_queries});
}

// The rule holds a reference to the model, so the fit is copied into that object.
void LearnerRecovery::retrain_model(Model& new_model, const TrainingHistory& history) {
  Model& model = *learner_.components_.model;
  Rule& rule = *learner_.components_.rule;
  if (model.get_layout().tier == StorageTier::account) new_model.copy_feature_statistics(model);
  train(new_model, history);
  if (Guarantee* guarantee = rule.get_guarantee()) guarantee->on_model_replaced(new_model);
  copy_archived_fields(new_model, model);
  // Loading the rule discards the values that it derived from the old fit.
  copy_archived_fields(rule, rule);
}

}  // namespace askwhen
