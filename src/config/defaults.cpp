// Applies default settings and rejects incompatible settings, using the descriptors of the models and rules.
#include "config/defaults.h"

#include <algorithm>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/learner.h"
#include "base/format.h"
#include "base/option_name.h"
#include "config/method_registry.h"
#include "config/options.h"
#include "goal/budget.h"

namespace askwhen {
namespace {

template <class Descriptor>
bool declares_option(const Descriptor& method, std::string_view option_name) {
  return std::ranges::any_of(method.options, [&](const auto& option) { return option.name == option_name; });
}

/// Returns the options of `table_name` that are set in `task`, although `method` does not declare them.
template <class Descriptor>
std::vector<BoundOption> find_undeclared_options(Task& task, std::string_view table_name, const Descriptor& method) {
  std::vector<BoundOption> options = bind_options(task);
  std::erase_if(options, [&](const BoundOption& option) {
    return option.get_table() != table_name || option.get_keyword() == table_name || !option.is_set() ||
           declares_option(method, option.get_keyword());
  });
  return options;
}

template <class Descriptor>
void reject_undeclared_options(const Settings& settings, std::string_view table_name, const Descriptor& method,
                               const std::vector<const Descriptor*>& all_methods) {
  Task task{.roles = {}, .problem = {}, .settings = settings};
  const std::vector<BoundOption> options = find_undeclared_options(task, table_name, method);
  if (options.empty()) return;
  std::vector<std::string> method_names;
  for (const Descriptor* candidate : all_methods) {
    if (declares_option(*candidate, options.front().get_keyword())) method_names.push_back(candidate->name);
  }
  throw InputError(std::format("the {0} {1} does not take {2}; remove the key, or set {1}.name to {3}", method.name,
                               table_name, options.front().key, join(method_names, " or ")));
}

template <class Descriptor>
Settings clear_undeclared_options(Settings settings, std::string_view table_name, const Descriptor& method) {
  Task task{.roles = {}, .problem = {}, .settings = std::move(settings)};
  for (const BoundOption& option : find_undeclared_options(task, table_name, method)) option.clear();
  return std::move(task.settings);
}

std::vector<std::string> list_rule_names(GuaranteeKind guarantee) {
  std::vector<std::string> names;
  for (const RuleDescriptor* rule : list_rules()) {
    if (rule->guarantee == guarantee) names.push_back(rule->name);
  }
  return names;
}

std::string get_default_rule(const Settings& settings) {
  if (settings.goal.max_loss) return list_rule_names(GuaranteeKind::loss_limit).front();
  if (settings.goal.break_even != true) return get_model_descriptor(settings.model.name.value_or("auto")).default_rule;
  const std::vector<std::string> names = list_rule_names(GuaranteeKind::break_even);
  const auto uses_model = [&](const std::string& name) {
    return get_rule_descriptor(name).model_name == settings.model.name;
  };
  const auto position = std::ranges::find_if(names, uses_model);
  return position != names.end() ? *position : names.front();
}

std::string get_default_model(const Settings& settings, const RuleDescriptor& rule) {
  if (!rule.model_name.empty()) return rule.model_name;
  return settings.model.loss || settings.model.ridge ? "linear" : "auto";
}

void validate_guarantee(const GoalSettings& goal, const RuleDescriptor& rule) {
  if (goal.max_loss && goal.break_even == true) {
    throw InputError(
        std::format("{} and {} are two goals; drop one", format_option("max_loss"), format_option("break_even")));
  }
  const std::string option = format_option(goal.max_loss ? "max_loss" : "break_even");
  if (goal.price || (goal.budget && !goal.get_label_count_budget())) {
    throw InputError(std::format("{} and {} are two goals; drop one, or cap the calls with a counted budget", option,
                                 goal.price ? "a price" : "a percentage budget"));
  }
  if (goal.cascade == false) {
    throw InputError(std::format("{} serves each label for its own item; remove goal.cascade = false", option));
  }
  const GuaranteeKind required_kind = goal.max_loss ? GuaranteeKind::loss_limit : GuaranteeKind::break_even;
  if (rule.guarantee != required_kind && rule.guarantee != GuaranteeKind::any) {
    throw InputError(std::format("the {} rule cannot keep the promise of {}; use the {} rule, or {} with a budget",
                                 rule.name, option, join(list_rule_names(required_kind), " or "),
                                 format_option("cascade")));
  }
}

void validate_price(const GoalSettings& goal, const RuleDescriptor& rule) {
  if (!rule.estimates_value) {
    throw InputError(std::format(
        "a price requires an estimate of each label's value, and the {} rule has none; use the value rule, or a budget",
        rule.name));
  }
  if (!goal.horizon) throw InputError("a price depends on the number of remaining items; add a horizon");
  if (goal.budget && !goal.get_label_count_budget()) {
    throw InputError("a price and a percentage budget are two goals; drop one, or cap the price with a counted budget");
  }
}

}  // namespace

void validate_settings(const Settings& settings) {
  const GoalSettings& goal = settings.goal;
  const RuleDescriptor& rule = get_rule_descriptor(settings.rule.name.value());
  if (!goal.max_loss && rule.guarantee == GuaranteeKind::loss_limit) {
    throw InputError(std::format("the {} rule requires a loss limit; add {}", rule.name, format_option("max_loss")));
  }
  if (!goal.max_loss && (goal.loss_cap || goal.confidence || goal.per)) {
    throw InputError(std::format("{}, {} and {} apply to a loss limit; add {}, or remove them",
                                 format_option("loss_cap"), format_option("confidence"), format_option("per"),
                                 format_option("max_loss")));
  }
  if (goal.break_even == false && rule.guarantee == GuaranteeKind::break_even) {
    throw InputError(std::format("the {} rule is for breaking even; remove goal.break_even = false", rule.name));
  }
  if (has_guarantee(goal)) validate_guarantee(goal, rule);
  reject_undeclared_options(settings, "model", get_model_descriptor(settings.model.name.value()), list_models());
  reject_undeclared_options(settings, "rule", rule, list_rules());
  if (goal.price) validate_price(goal, rule);
}

Settings apply_defaults(Settings settings) {
  GoalSettings& goal = settings.goal;
  if (!settings.rule.name) settings.rule.name = get_default_rule(settings);
  const RuleDescriptor& rule = get_rule_descriptor(*settings.rule.name);
  if (!settings.model.name) settings.model.name = get_default_model(settings, rule);
  if (rule.guarantee == GuaranteeKind::break_even && !goal.break_even && !goal.max_loss) goal.break_even = true;
  if (has_guarantee(goal) && !goal.cascade) goal.cascade = true;
  if (!goal.budget && !goal.price && !has_guarantee(goal) && !rule.sets_query_rate(settings.rule)) {
    goal.budget = StreamShare{BudgetGoal::default_fraction};
  }
  return settings;
}

Settings replace_rule(Settings settings, const std::string& rule_name) {
  settings.rule.name = rule_name;
  return clear_undeclared_options(std::move(settings), "rule", get_rule_descriptor(rule_name));
}

Settings replace_model(Settings settings, const std::string& model_name) {
  settings.model.name = model_name;
  return clear_undeclared_options(std::move(settings), "model", get_model_descriptor(model_name));
}

}  // namespace askwhen
