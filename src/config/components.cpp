// Creates a learner's model, rule and goal from its settings.
#include <utility>

#include "askwhen/learner.h"
#include "config/defaults.h"
#include "config/method_registry.h"
#include "config/options.h"
#include "goal/budget.h"
#include "goal/price.h"
#include "problem/cost_sign_tracker.h"

namespace askwhen {
namespace {

ModelAndRule make_model_and_rule(const MethodContext& context) {
  const RuleDescriptor& rule_descriptor = get_rule_descriptor(context.settings.rule.name.value());
  if (rule_descriptor.create_with_model) return rule_descriptor.create_with_model(context);
  std::unique_ptr<Model> model = get_model_descriptor(context.settings.model.name.value()).create(context);
  std::unique_ptr<Rule> rule = rule_descriptor.create(context, *model);
  return {std::move(model), std::move(rule)};
}

std::unique_ptr<Goal> make_goal(const GoalSettings& goal) {
  if (goal.price) return std::make_unique<PriceGoal>(*goal.price, goal.horizon.value(), goal.get_label_count_budget());
  if (goal.budget) return std::make_unique<BudgetGoal>(*goal.budget, goal.horizon, goal.cascade.value_or(false));
  return std::make_unique<UnconstrainedGoal>();
}

Learner make_learner(const Schema& schema, const ProblemPointer& problem, const Settings& settings) {
  return {schema, problem, make_parts(schema, problem, settings), settings.seed};
}

}  // namespace

LearnerComponents make_parts(const Schema& schema, const ProblemPointer& problem, const Settings& settings) {
  validate_option_values(settings);
  const Settings resolved_settings = apply_defaults(settings);
  validate_settings(resolved_settings);
  auto [model, rule] = make_model_and_rule({schema, problem, resolved_settings});
  return {std::move(model), std::move(rule), make_goal(resolved_settings.goal)};
}

Learner::Learner(const Schema& schema, const ProblemPointer& problem, const Settings& settings)
    : Learner(make_learner(schema, CostSignTracker::wrap_problem(problem), settings)) {}

}  // namespace askwhen
