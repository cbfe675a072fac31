#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "askwhen/error.h"
#include "askwhen/matrix.h"

namespace askwhen {

/// A budget that limits the total number of queries.
struct LabelCount {
  std::uint64_t label_count = 0;  ///< The maximum number of labels to request.
};

/// A budget that limits the number of queries to a fraction of the observed items.
struct StreamShare {
  double fraction = 0;  ///< The fraction of the items to query, from 0 to 1.
};

/// A limit on the number of queries, either absolute or relative to the length of the stream.
using Budget = std::variant<LabelCount, StreamShare>;

/// The values of the options that have no member in ModelSettings or RuleSettings, by name.
/// `Value` is bool, std::uint64_t, double or std::string, as declared by OptionDescriptor::define_option.
class OptionValues {
 public:
  /// Returns the option's value, if it is set.
  template <class Value>
  std::optional<Value> get_value(const std::string& name) const {
    return OptionValues(*this).get_field<Value>(name);
  }

  /// Sets the option's value.
  template <class Value>
  void set_value(const std::string& name, std::type_identity_t<Value> value) {
    values_[name] = std::optional<Value>(std::move(value));
  }

  /// Returns the option's storage, and creates it if necessary. Throws InputError if it was set with another type.
  template <class Value>
  std::optional<Value>& get_field(const std::string& name) {
    auto* field = std::get_if<std::optional<Value>>(&values_.try_emplace(name, std::optional<Value>()).first->second);
    if (field == nullptr) throw InputError("the option '" + name + "' was not set with its declared type");
    return *field;
  }

  /// Returns the names of the options that have a value.
  std::vector<std::string> list_names() const;

 private:
  std::map<std::string, std::variant<std::optional<bool>, std::optional<std::uint64_t>, std::optional<double>,
                                     std::optional<std::string>>>
      values_;
};

/// The `[model]` table of a task file. An unset member takes its default value.
struct ModelSettings {
  std::optional<std::string> name;  ///< The name of a registered model.
  /// The training loss: "squared", "spo+", "absolute", "huber" or "logistic".
  std::optional<std::string> loss;
  std::optional<double> ridge;         ///< The L2 penalty, which is tuned if unset.
  std::optional<std::uint64_t> bound;  ///< The maximum absolute value of a coefficient of the integer model.
  /// The linear predictors of the finite model. Each matrix has a row for the intercept followed by one row per
  /// feature, and one column per label column.
  std::vector<Matrix> candidates;
  std::optional<double> diameter;    ///< The diameter D of the ogd model's feasible set of weights.
  std::optional<double> smoothness;  ///< The smoothness constant H of the ogd model's loss.
  OptionValues options{};            ///< The options of other registered models.
};

/// Pairs of a context's name and the fraction of the stream's items that have that context.
using ContextFractions = std::vector<std::pair<std::string, double>>;

/// The `[rule]` table of a task file. An unset member takes its default value.
struct RuleSettings {
  std::optional<std::string> name;  ///< The name of a registered rule.
  /// The multiplier of the iwal rule's slack term, or of its variants' scores. If unset, the budget sets the scale.
  std::optional<double> slack;
  /// The bound on a label's norm, for the iwal rule with `slack`. The default is the maximum norm observed.
  std::optional<double> label_bound;
  std::optional<double> floor;  ///< The minimum query probability of the iwal and margin rules.
  /// The failure probability of the confidence bounds, for the epoch rule or the iwal rule with `slack`.
  std::optional<double> delta;
  std::optional<std::uint64_t> first_epoch;  ///< The number of items in the epoch rule's first epoch.
  /// The context distribution for the epoch rule. If empty, the rule estimates it from the item counts.
  ContextFractions shares;
  std::optional<bool> tight;      ///< Whether the epoch rule solves the tight form of its rate program.
  std::optional<bool> two_phase;  ///< Whether the epoch rule uses the two-phase scheme.
  OptionValues options{};         ///< The options of other registered rules.
};

/// The key that partitions the items into groups, each of which must satisfy the loss limit.
enum class GroupBy : std::uint8_t {
  context,          ///< Groups the items by Item::context.
  predicted_class,  ///< Groups the items by the class that the model predicts.
};

/// The `[goal]` table of a task file. An unset member takes its default value.
struct GoalSettings {
  /// The value of `confidence` if it is unset, which is the conventional 95% level.
  static constexpr double default_confidence = 0.95;

  std::optional<Budget> budget;  ///< The limit on the number of queries.
  /// The expected number of items, over which a LabelCount budget or a price is planned.
  std::optional<std::uint64_t> horizon;
  std::optional<double> price;     ///< The cost of one label, in the unit of the loss.
  std::optional<double> max_loss;  ///< The limit on the mean served loss.
  /// The maximum loss of one item, which `max_loss` requires for every problem except classification.
  std::optional<double> loss_cap;
  std::optional<double> confidence;  ///< The probability that `max_loss` holds throughout the stream.
  std::optional<GroupBy> per;        ///< The groups in which `max_loss` must also hold.
  std::optional<bool> break_even;    ///< Whether the served loss must not exceed the loss of the best ridge model.
  /// Whether a label arrives in time to be served in place of the local decision for its item.
  std::optional<bool> cascade;
  /// Whether `max_loss` was written as a percentage, which is valid only for an error rate.
  bool max_loss_is_percentage = false;

  /// Returns the maximum number of labels if `budget` is a LabelCount, and std::nullopt otherwise.
  std::optional<std::uint64_t> get_label_count_budget() const {
    const auto* count_budget = budget ? std::get_if<LabelCount>(&*budget) : nullptr;
    return count_budget != nullptr ? std::optional(count_budget->label_count) : std::nullopt;
  }
};

/// Selects and configures a learner's model, rule and goal. The members mirror the task file.
struct Settings {
  ModelSettings model;     ///< The `[model]` table.
  RuleSettings rule;       ///< The `[rule]` table.
  GoalSettings goal;       ///< The `[goal]` table.
  std::uint64_t seed = 0;  ///< The seed of every random draw.
};

/// The set of valid values of a numeric option.
struct NumberRange {
  /// Returns whether a number is in the range.
  bool (*contains)(double) = [](double) { return true; };
  std::string_view description{};   ///< The text that follows "must be" in an error message.
  bool accepts_percentage = false;  ///< Whether "5%" may be written for 0.05.
};

/// The interval (0, ∞).
inline constexpr NumberRange positive_range{[](double number) { return number > 0; }, "above 0"};
/// The interval [0, ∞).
inline constexpr NumberRange non_negative_range{[](double number) { return number >= 0; }, "0 or more"};
/// The interval [0, 1].
inline constexpr NumberRange probability_range{[](double number) { return number >= 0 && number <= 1; }, "from 0 to 1"};
/// The interval (0, 1).
inline constexpr NumberRange open_probability_range{[](double number) { return number > 0 && number < 1; },
                                                    "above 0 and below 1"};

/// Declares one option of a model or rule. The task file's key, the command line's flag, the Python keyword and the
/// validation all derive from it. `Table` is ModelSettings or RuleSettings.
template <class Table>
struct OptionDescriptor {
  /// A pointer to an option's storage.
  using Field = std::variant<std::optional<bool>*, std::optional<std::uint64_t>*, std::optional<double>*,
                             std::optional<std::string>*, std::vector<Matrix>*, ContextFractions*>;

  /// Declares an option whose value is stored in `Table::options`.
  template <class Value>
  static OptionDescriptor define_option(const std::string& name, const std::string& help, NumberRange range = {}) {
    return {name, help, range,
            [name](Table& table) -> Field { return &table.options.template get_field<Value>(name); }};
  }

  /// Declares an option whose value is stored in `member`.
  template <class Member>
  static OptionDescriptor define_option(Member Table::* member, const std::string& name, const std::string& help,
                                        NumberRange range = {}) {
    return {name, help, range, [member](Table& table) -> Field { return &(table.*member); }};
  }

  std::string name;   ///< The option's key, in snake_case.
  std::string help;   ///< One line for `--help`, with the default in parentheses.
  NumberRange range;  ///< The valid values of a numeric option.
  /// Returns a pointer to the option's storage in a settings table.
  std::function<Field(Table&)> get_field;
};

/// Declares an option of the `[model]` table.
using ModelOption = OptionDescriptor<ModelSettings>;
/// Declares an option of the `[rule]` table.
using RuleOption = OptionDescriptor<RuleSettings>;

}  // namespace askwhen
