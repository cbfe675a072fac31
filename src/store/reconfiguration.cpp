#include "store/reconfiguration.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/name_matching.h"
#include "base/text.h"
#include "config/method_registry.h"
#include "config/settings_update.h"
#include "learner/loss_estimator.h"

namespace askwhen {
namespace {

void validate_class_renames(const Learner& learner, const ClassRenames& class_renames) {
  if (!class_renames.empty() && !learner.is_classification())
    throw InputError("the state's labels are numbers, so it has no classes to rename");
  for (const auto& [old_name, new_name] : class_renames) {
    if (!std::ranges::contains(learner.get_classes(), old_name)) {
      const std::optional<std::string> suggestion = find_nearest_name(old_name, learner.get_classes());
      throw InputError(std::format("the state has no class {}{}", quote_text(old_name),
                                   suggestion ? std::format("; did you mean {}?", quote_text(*suggestion)) : ""));
    }
    if (new_name.empty() || trim_whitespace(new_name) != new_name || !is_utf8(new_name)) {
      throw InputError(
          std::format("the new name of the class {} must be UTF-8 text that is not empty and has no surrounding spaces",
                      quote_text(old_name)));
    }
  }
}

const std::string& get_new_name(const ClassRenames& class_renames, const std::string& name) {
  const auto position = class_renames.find(name);
  return position != class_renames.end() ? position->second : name;
}

/// Classes with the same new name are merged, and their entries in each pending prediction and solution are summed.
void rename_classes(LearnerFacts& facts, const ClassRenames& class_renames) {
  if (class_renames.empty()) return;
  std::unordered_map<std::string, std::size_t> index_by_name;
  std::vector<std::size_t> new_indices;
  for (const std::string& old_name : std::exchange(facts.classes, {})) {
    const auto [position, is_inserted] =
        index_by_name.try_emplace(get_new_name(class_renames, old_name), facts.classes.size());
    if (is_inserted) facts.classes.push_back(position->first);
    new_indices.push_back(position->second);
  }
  const auto merge_entries = [&](Vector& values) {
    const Vector old_values = std::exchange(values, {});
    for (const auto [new_index, value] : std::views::zip(new_indices, old_values)) {
      values.resize(std::max(values.size(), new_index + 1));
      values[new_index] += value;
    }
  };
  for (PendingQuery& query : facts.pending_queries) {
    merge_entries(query.prediction);
    merge_entries(query.solution);
  }
}

/// Specifies which components are copied to the new learner.
struct ReusePlan {
  bool keeps_model = false;
  bool keeps_rule = false;
  bool keeps_goal = false;
  /// Whether the earlier queries count as issued by another rule, and are therefore excluded from the new rule's
  /// guarantee.
  bool resets_rule_origin = false;
};

ReusePlan make_reuse_plan(const Settings& old_settings, const Settings& new_settings, bool merges_classes) {
  const auto is_unchanged = [&](std::string_view key_prefix) {
    return has_equal_options(old_settings, new_settings, key_prefix);
  };
  const bool has_same_rule = is_unchanged("rule.");
  const bool has_same_limit = is_unchanged("goal.max_loss") && is_unchanged("goal.loss_cap") &&
                              is_unchanged("goal.per") &&
                              old_settings.goal.confidence.value_or(GoalSettings::default_confidence) ==
                                  new_settings.goal.confidence.value_or(GoalSettings::default_confidence);
  const GuaranteeKind guarantee = get_rule_descriptor(new_settings.rule.name.value()).guarantee;
  // The rule determines the example weights, so changing the rule requires a refit.
  const bool keeps_model = is_unchanged("model.") && has_same_rule && !merges_classes;
  // A loss limit's bound holds for any sequence of models, and merging classes only removes errors.
  const bool is_bound_still_valid =
      guarantee == GuaranteeKind::loss_limit && !(merges_classes && new_settings.goal.per == GroupBy::predicted_class);
  const bool keeps_rule = has_same_rule && has_same_limit && (keeps_model || is_bound_still_valid);
  return {.keeps_model = keeps_model,
          .keeps_rule = keeps_rule,
          .keeps_goal = is_unchanged("goal."),
          .resets_rule_origin = !has_same_rule || (!keeps_rule && guarantee != GuaranteeKind::none)};
}

/// Creates a learner with `facts`. Its components are copied from `source` or rebuilt from `history`, as `plan`
/// specifies.
Learner assemble_learner(LearnerRecovery& source, const Schema& schema, const ProblemPointer& problem,
                         const Settings& settings, const ReusePlan& plan, LearnerFacts facts,
                         const TrainingHistory& history) {
  Learner new_learner(schema, problem, settings);
  LearnerRecovery destination(new_learner);
  const LearnerComponents& old_components = source.get_components();
  const LearnerComponents& new_components = destination.get_components();
  if (plan.keeps_goal) {
    copy_archived_fields(*old_components.goal, *new_components.goal);
  } else {
    new_components.goal->initialize_from_history(facts.counters);
  }
  destination.set_facts(std::move(facts));
  destination.get_loss_estimator() = source.get_loss_estimator();
  if (plan.keeps_model) {
    copy_archived_fields(*old_components.model, *new_components.model);
  } else {
    destination.rebuild_model(history);
  }
  if (plan.keeps_rule) {
    copy_archived_fields(*old_components.rule, *new_components.rule);
  } else {
    destination.rebuild_rule(history);
  }
  return new_learner;
}

}  // namespace

Learner reconfigure_learner(Learner& learner, const ProblemPointer& problem, const Settings& old_settings,
                            const Settings& new_settings, const ClassRenames& class_renames, TrainingHistory history) {
  validate_class_renames(learner, class_renames);
  LearnerRecovery source(learner);
  LearnerFacts facts = source.get_facts();
  rename_classes(facts, class_renames);
  const ReusePlan plan =
      make_reuse_plan(old_settings, new_settings, facts.classes.size() < learner.get_classes().size());
  if (new_settings.seed != old_settings.seed) facts.seed = new_settings.seed;
  if (plan.resets_rule_origin) facts.rule_origin = facts.counters.item_count;
  history.for_each_example =
      [&class_renames, for_each_old_example = history.for_each_example](const TrainingHistory::ExampleVisitor& visit) {
        for_each_old_example([&](const Item& item, const Label& label, std::uint64_t item_number, double probability) {
          const auto* class_name = std::get_if<std::string>(&label);
          visit(item, class_name != nullptr ? Label(get_new_name(class_renames, *class_name)) : label, item_number,
                probability);
        });
      };

  return assemble_learner(source, learner.get_schema(), problem, new_settings, plan, std::move(facts), history);
}

Learner rebuild_learner_with_schema(Learner& learner, const ProblemPointer& problem, const Settings& settings,
                                    const Schema& schema, const std::function<Item(const Item&)>& convert_item,
                                    TrainingHistory history) {
  LearnerRecovery source(learner);
  LearnerFacts facts = source.get_facts();
  for (PendingQuery& query : facts.pending_queries) query.item = convert_item(query.item);
  for (Item& item : history.sample) item = convert_item(item);
  history.for_each_example =
      [&convert_item, for_each_old_example = history.for_each_example](const TrainingHistory::ExampleVisitor& visit) {
        for_each_old_example([&](const Item& item, const Label& label, std::uint64_t item_number, double probability) {
          visit(convert_item(item), label, item_number, probability);
        });
      };
  // A loss limit's bound holds for any sequence of models, whereas the other guarantees restart.
  const GuaranteeKind guarantee = get_rule_descriptor(settings.rule.name.value()).guarantee;
  if (guarantee != GuaranteeKind::none && guarantee != GuaranteeKind::loss_limit)
    facts.rule_origin = facts.counters.item_count;
  const ReusePlan plan{.keeps_rule = guarantee == GuaranteeKind::loss_limit, .keeps_goal = true};
  return assemble_learner(source, schema, problem, settings, plan, std::move(facts), history);
}

}  // namespace askwhen
