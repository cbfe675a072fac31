#include "store/learner_storage.h"

#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "learner/loss_estimator.h"

namespace askwhen {
namespace {

/// Calls `visit(name, component, layout)` for each component of the learner. The model precedes the rule.
template <class Visitor>
void for_each_component(Learner& learner, Visitor visit) {
  LearnerRecovery recovery(learner);
  LearnerComponents& components = recovery.get_components();
  visit("model", *components.model, components.model->get_layout());
  visit("rule", *components.rule, components.rule->get_layout());
  visit("goal", *components.goal, ArchiveLayout{StorageTier::account, components.goal->get_layout_version()});
  visit("loss_estimator", recovery.get_loss_estimator(),
        ArchiveLayout{StorageTier::account, LossEstimator::layout_version});
}

Learner load_facts_and_accounts(const Checkpoint& checkpoint, const ProblemPointer& problem, const Settings& settings) {
  Learner learner(checkpoint.facts.schema, problem, settings);
  LearnerRecovery(learner).set_facts(checkpoint.facts.learner);
  for_each_component(learner, [&](std::string_view name, auto& component, ArchiveLayout layout) {
    if (layout.tier != StorageTier::account) return;
    // A component that archives no fields has no rows.
    const StoredComponent empty_component{layout.version, {}};
    const auto position = checkpoint.accounts.find(name);
    const StoredComponent& account = position != checkpoint.accounts.end() ? position->second : empty_component;
    if (account.layout_version > layout.version) {
      throw InputError(
          std::format("the state's {} has layout version {}, and this program reads up to version {}; upgrade it", name,
                      account.layout_version, layout.version));
    }
    Archive archive = Archive::make_reader(account.fields, account.layout_version);
    component.archive(archive);
  });
  return learner;
}

/// Returns false if a component is missing, has another layout, or lacks a field. The learner is then partially loaded.
bool try_load_cache(Learner& learner, const StoredComponents& cache) try {
  bool is_complete = true;
  for_each_component(learner, [&](std::string_view name, auto& component, ArchiveLayout layout) {
    if (layout.tier != StorageTier::cache || !is_complete) return;
    const auto position = cache.find(name);
    is_complete = position != cache.end() && position->second.layout_version == layout.version;
    if (!is_complete) return;
    Archive archive = Archive::make_reader(position->second.fields, layout.version);
    component.archive(archive);
  });
  return is_complete;
} catch (const InputError&) {
  return false;
}

}  // namespace

Checkpoint make_checkpoint(Learner& learner, const Task& task, std::int64_t last_event_id) {
  Checkpoint checkpoint{
      {format_task_json(task), learner.get_schema(), LearnerRecovery(learner).get_facts(), last_event_id}, {}, {}};
  for_each_component(learner, [&](const char* name, auto& component, ArchiveLayout layout) {
    StoredComponent& stored_component =
        (layout.tier == StorageTier::account ? checkpoint.accounts : checkpoint.cache)[name];
    stored_component.layout_version = layout.version;
    Archive archive = Archive::make_writer(stored_component.fields);
    component.archive(archive);
  });
  return checkpoint;
}

TrainingHistory read_training_history(Journal& journal, const StoredReservoir& reservoir, std::int64_t max_event_id) {
  const auto for_each_example = [&journal, max_event_id](const TrainingHistory::ExampleVisitor& visit) {
    journal.for_each_labeled_record(max_event_id, [&](const Record& record) {
      visit(record.item, record.label.value(), record.item_number, record.query_probability);
    });
  };
  return {reservoir.read_items(), journal.count_stream_labels(max_event_id), for_each_example};
}

// A rule's cache is derived from the model's cache, so both caches are loaded or rebuilt together.
LoadedLearner load_learner(const Checkpoint& checkpoint, const ProblemPointer& problem, const Settings& settings,
                           const std::function<TrainingHistory()>& read_history) {
  Learner learner = load_facts_and_accounts(checkpoint, problem, settings);
  if (try_load_cache(learner, checkpoint.cache)) return {std::move(learner), false};
  learner = load_facts_and_accounts(checkpoint, problem, settings);
  const TrainingHistory history = read_history();
  LearnerRecovery recovery(learner);
  if (learner.get_model().get_layout().tier == StorageTier::cache) recovery.rebuild_model(history);
  if (learner.get_rule().get_layout().tier == StorageTier::cache) recovery.rebuild_rule(history);
  return {std::move(learner), true};
}

}  // namespace askwhen
