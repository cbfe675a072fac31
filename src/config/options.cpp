#include "config/options.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/name_matching.h"
#include "config/method_registry.h"

namespace askwhen {
namespace {

constexpr NumberRange grid_size_range{
    [](double number) { return number >= 1 && number <= 1e6 && number == std::floor(number); },
    "integers from 1 to 1000000"};
constexpr NumberRange loss_limit_range{positive_range.contains, R"(a number above 0, or a percentage such as "5%")",
                                       true};
constexpr NumberRange confidence_range{open_probability_range.contains, R"(above 0 and below 1, such as 0.95 or "95%")",
                                       true};

std::string_view get_table_name(std::string_view key) {
  const std::size_t dot_index = key.rfind('.');
  return dot_index == std::string_view::npos ? "" : key.substr(0, dot_index);
}

std::string_view get_leaf_name(std::string_view key) { return key.substr(key.rfind('.') + 1); }

/// An unknown table is treated as an unknown key of its parent table.
std::string suggest_key(std::string_view key, const std::vector<BoundOption>& options) {
  const std::string_view table = get_table_name(key);
  const std::string_view leaf_name = get_leaf_name(key);
  std::vector<std::string> sibling_names;
  std::vector<std::string> other_locations;
  for (const BoundOption& option : options) {
    const std::string_view option_table = option.get_table();
    if (option_table == table) {
      sibling_names.emplace_back(get_leaf_name(option.key));
    } else if (get_leaf_name(option.key) == leaf_name) {
      other_locations.push_back(option_table.empty() ? "at the top, before any table"
                                                     : std::format("under [{}]", option_table));
    }
    if (table.empty() && !option_table.empty() && !std::ranges::contains(sibling_names, option_table)) {
      sibling_names.emplace_back(option_table);
    }
  }
  if (!other_locations.empty()) return std::format("'{}' goes {}", leaf_name, join(other_locations, " or "));
  if (const auto suggestion = find_nearest_name(leaf_name, sibling_names))
    return std::format("did you mean '{}'?", *suggestion);
  if (sibling_names.empty()) return suggest_key(table, options);
  return std::format("the choices here are {}", join(sibling_names, ", "));
}

void validate_number(std::string_view key, double number, const NumberRange& range) {
  if (std::isfinite(number) && range.contains(number)) return;
  throw InputError(std::format("{} = {}: must be {}", key, format_number(number),
                               std::isfinite(number) ? range.description : "a finite number"));
}

template <class Table>
BoundOption bind_method_option(const OptionDescriptor<Table>& descriptor, std::string_view table_name, Table& table) {
  BoundOption option{.key = std::format("{}.{}", table_name, descriptor.name),
                     .field = std::visit([](auto* field) { return OptionField(field); }, descriptor.get_field(table)),
                     .range = descriptor.range,
                     .help = descriptor.help};
  if (std::holds_alternative<std::optional<double>*>(option.field)) option.value_name = "NUMBER";
  if (std::holds_alternative<std::optional<std::uint64_t>*>(option.field)) option.value_name = "N";
  if (std::holds_alternative<std::optional<std::string>*>(option.field)) option.value_name = "NAME";
  if (std::holds_alternative<std::vector<Matrix>*>(option.field)) option.value_name = "FILE";
  if (std::holds_alternative<ContextFractions*>(option.field)) option.value_name = "JSON";
  return option;
}

/// Appends the `name` option of the table, and then each option that any of its methods declares.
template <class Descriptor, class Table>
void bind_method_options(const std::vector<const Descriptor*>& methods, std::string_view table_name, Table& table,
                         std::vector<BoundOption>& options) {
  std::vector<std::string> summaries;
  for (const Descriptor* method : methods) summaries.push_back(std::format("{} ({})", method->name, method->help));
  options.push_back({std::format("{}.name", table_name), &table.name, {}, "NAME", join(summaries, ", ")});
  for (const Descriptor* method : methods) {
    for (const OptionDescriptor<Table>& descriptor : method->options) {
      BoundOption option = bind_method_option(descriptor, table_name, table);
      if (!std::ranges::contains(options, option.key, &BoundOption::key)) options.push_back(std::move(option));
    }
  }
}

void validate_against_existing_options(const BoundOption& new_option) {
  Task task;
  for (const BoundOption& option : bind_options(task)) {
    if (option.key != new_option.key && option.get_keyword() != new_option.get_keyword()) continue;
    if (option.key == new_option.key && get_leaf_name(option.key) != "name" &&
        option.field.index() == new_option.field.index() && option.range.description == new_option.range.description) {
      continue;
    }
    throw InputError(
        std::format("the option {} conflicts with {}; rename it, or declare it with the same table, type and range",
                    new_option.key, option.key));
  }
}

}  // namespace

std::string_view BoundOption::get_table() const { return get_table_name(key); }

std::string_view BoundOption::get_keyword() const { return key.ends_with(".name") ? get_table() : get_leaf_name(key); }

bool BoundOption::is_set() const {
  if (is_explicit != nullptr && *is_explicit) return true;
  return std::visit(
      [](const auto* value) {
        if constexpr (requires { value->empty(); }) {
          return !value->empty();
        } else {
          return static_cast<bool>(*value);
        }
      },
      field);
}

void BoundOption::clear() const {
  std::visit([]<class Value>(Value* value) { *value = Value{}; }, field);
}

std::vector<BoundOption> bind_options(Task& task) {
  ColumnRoles& roles = task.roles;
  ProblemSettings& problem = task.problem;
  GoalSettings& goal = task.settings.goal;
  std::vector<BoundOption> options{
      {"label", &roles.label, {}, "COLUMN", "The label's column, or a quoted glob; may be repeated"},
      {"features", &roles.features, {}, "COLUMN", "A column or glob to predict from; may be repeated (all the rest)"},
      {"ignore", &roles.ignore, {}, "COLUMN", "A column or glob to leave out; may be repeated"},
      {"text", &roles.text, {}, "COLUMN", "A column to read as free text; may be repeated"},
      {"categorical", &roles.categorical, {}, "COLUMN", "A column to read as categories; may be repeated"},
      {"id", &roles.id, {}, "COLUMN", "The column that names each item"},
      {"context", &roles.context, {}, "COLUMN", "The column that groups the items"},
      {"seed",
       &task.settings.seed,
       {},
       "N",
       "The seed of every random choice (0, or random for a new state with --max-loss)",
       nullptr,
       &task.has_explicit_seed},
      {"problem.kind",
       &problem.kind,
       {},
       "KIND",
       "classification, regression, or choose (the label columns of least cost). With a task file also "
       "shortest-path, knapsack, assignment, ball, portfolio or linear-program"},
      {"problem.sense", &problem.sense, {}, "min|max", "Whether the labels are costs or gains (min for choose)"},
      {"problem.count", &problem.count, positive_range, "N", "How many label columns to choose (1)"},
      {"problem.file", &problem.file},
      {"problem.grid", &problem.grid, grid_size_range},
      {"problem.edges", &problem.edges},
      {"problem.source", &problem.source},
      {"problem.sink", &problem.sink},
      {"problem.weights", &problem.weights, non_negative_range},
      {"problem.capacities", &problem.capacities, non_negative_range},
      {"problem.rows", &problem.rows, positive_range},
      {"problem.columns", &problem.columns, positive_range},
      {"problem.radius", &problem.radius, positive_range},
      {"problem.centre", &problem.centre},
      {"problem.shape", &problem.shape},
      {"problem.covariance", &problem.covariance},
      {"problem.max_variance", &problem.max_variance, positive_range},
      {"problem.time_limit", &problem.time_limit, positive_range, "SECONDS", "The time limit for one solve (30)"},
      {"goal.budget", &goal.budget, {}, "N|P%", "At most N labels, or P% of the stream (10%)"},
      {"goal.price", &goal.price, positive_range, "NUMBER", "Ask when a label should save more loss than this"},
      {"goal.horizon", &goal.horizon, positive_range, "N", "The number of items to plan for (the file's rows)"},
      {"goal.max_loss", &goal.max_loss, loss_limit_range, "P%|NUMBER", "Keep the mean loss served at or under this",
       &goal.max_loss_is_percentage},
      {"goal.loss_cap", &goal.loss_cap, positive_range, "NUMBER",
       "The maximum loss of one item; --max-loss needs it outside classification"},
      {"goal.confidence", &goal.confidence, confidence_range, "P%",
       "The probability that --max-loss holds throughout (95%)"},
      {"goal.per", &goal.per, {}, "context|class", "Hold --max-loss in each context or predicted class"},
      {"goal.break_even", &goal.break_even, {}, "", "Serve no more loss than the best ridge model"},
      {"goal.cascade", &goal.cascade, {}, "", "A label is served for its own item"},
  };
  bind_method_options(list_models(), "model", task.settings.model, options);
  bind_method_options(list_rules(), "rule", task.settings.rule, options);
  return options;
}

BoundOption find_option(Task& task, std::string_view key, std::string_view location) {
  const std::vector<BoundOption> options = bind_options(task);
  const auto position = std::ranges::find(options, key, &BoundOption::key);
  if (position != options.end()) return *position;
  if (is_table_name(key)) {
    throw InputError(std::format("{0}: '{1}' is a table; write [{1}] on a line, with its keys below", location, key));
  }
  throw InputError(std::format("{}: unknown key '{}'; {}", location, key, suggest_key(key, options)));
}

bool is_table_name(std::string_view name) {
  Task task;
  return !name.empty() && std::ranges::contains(bind_options(task), name, &BoundOption::get_table);
}

void validate_option_values(const Settings& settings) {
  Task task;
  task.settings = settings;
  for (const std::string& name : settings.model.options.list_names())
    find_option(task, "model." + name, "the settings");
  for (const std::string& name : settings.rule.options.list_names()) find_option(task, "rule." + name, "the settings");
  for (const BoundOption& option : bind_options(task)) {
    if (!option.is_set()) continue;
    if (const auto* number = std::get_if<std::optional<double>*>(&option.field)) {
      validate_number(option.key, (*number)->value_or(0), option.range);
    } else if (const auto* integer = std::get_if<std::optional<std::uint64_t>*>(&option.field)) {
      validate_number(option.key, static_cast<double>((*integer)->value_or(0)), option.range);
    } else if (const auto* fractions = std::get_if<ContextFractions*>(&option.field)) {
      for (const auto& [context, fraction] : **fractions) {
        validate_number(std::format("{}.{}", option.key, context), fraction, option.range);
      }
    }
  }
  const std::optional<Budget>& budget = settings.goal.budget;
  if (const auto* fraction = budget ? std::get_if<StreamShare>(&*budget) : nullptr) {
    validate_number("goal.budget's fraction", fraction->fraction, probability_range);
  }
}

void validate_new_option(const ModelOption& descriptor) {
  ModelSettings table;
  validate_against_existing_options(bind_method_option(descriptor, "model", table));
}

void validate_new_option(const RuleOption& descriptor) {
  RuleSettings table;
  validate_against_existing_options(bind_method_option(descriptor, "rule", table));
}

}  // namespace askwhen
