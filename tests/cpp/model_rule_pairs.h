#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "streams.h"

// The combinations of a model and a rule for parameterized tests. Add each new model or rule to
// `make_model_rule_pairs`.
namespace askwhen::testing {

struct ModelRulePair {
  std::string name;
  Settings settings;
  bool is_classification = false;
};

inline Settings make_finite_settings(std::optional<double> slack) {
  Settings settings = make_method_settings("finite", "iwal", StreamShare{0.5});
  Random random(7);
  for (int i = 0; i < 30; ++i) settings.model.candidates.push_back(make_normal_matrix(4, 3, random));
  settings.rule.slack = slack;
  return settings;
}

inline Settings set_slack(Settings settings, double slack) {
  settings.rule.slack = slack;
  return settings;
}

inline Settings make_loss_settings(const std::string& loss) {
  Settings settings = make_method_settings("linear", "iwal", StreamShare{0.15});
  settings.model.loss = loss;
  return settings;
}

/// A small `diameter` makes the query rates decrease within a short stream.
inline Settings make_short_epoch_settings() {
  Settings settings = make_method_settings("ogd", "epoch");
  settings.model.diameter = 0.1;
  settings.rule.first_epoch = 90;
  return settings;
}

inline Settings make_certified_settings(const std::string& model, std::optional<double> loss_cap,
                                        std::optional<GroupBy> group_by) {
  Settings settings = make_method_settings(model, "certified");
  settings.goal.max_loss = 0.4;
  settings.goal.loss_cap = loss_cap;
  settings.goal.per = group_by;
  return settings;
}

inline std::vector<ModelRulePair> make_model_rule_pairs() {
  const StreamShare budget{0.15};
  return {
      {"auto_value", make_method_settings("auto", "value", budget)},
      {"auto_value_classes", make_method_settings("auto", "value", budget), true},
      {"auto_iwal", make_method_settings("auto", "iwal", budget)},
      {"linear_value", make_method_settings("linear", "value", budget)},
      {"linear_value_classes", make_method_settings("linear", "value", budget), true},
      {"huber_value", replace_rule(make_loss_settings("huber"), "value")},
      {"certified", make_certified_settings("linear", 1, {})},
      {"certified_integer", make_certified_settings("integer", 1, {})},
      {"certified_classes", make_certified_settings("auto", {}, GroupBy::predicted_class), true},
      {"always", make_method_settings("linear", "always", LabelCount{30})},
      {"random", make_method_settings("linear", "random", budget)},
      {"iwal", make_method_settings("linear", "iwal", budget)},
      {"ogd", make_method_settings("ogd", "margin", budget)},
      {"epoch_classes", make_short_epoch_settings(), true},
      {"finite", make_finite_settings({})},
      {"finite_slack", make_finite_settings(0.02)},
      {"integer", make_method_settings("integer", "iwal", budget)},
      {"integer_slack", set_slack(make_method_settings("integer", "iwal"), 0.001)},
      {"direction", make_method_settings("linear", "iwal-direction", budget)},
      {"density", make_method_settings("integer", "iwal-density", budget)},
      {"density_classes", make_method_settings("linear", "iwal-density", budget), true},
      {"ledger", make_method_settings("linear", "ledger")},
      {"ledger_classes", make_method_settings("linear", "ledger"), true},
      {"margin", make_method_settings("linear", "margin", budget)},
      {"spo_plus", make_loss_settings("spo+")},
      {"absolute", make_loss_settings("absolute")},
      {"huber", make_loss_settings("huber")},
      {"logistic", make_loss_settings("logistic"), true},
      {"iwal_classes", make_method_settings("linear", "iwal", budget), true},
  };
}

class ModelRulePairTest : public ::testing::TestWithParam<ModelRulePair> {
 protected:
  static constexpr std::size_t row_count = 300;

  static Schema make_schema() { return Schema::numeric(3, GetParam().is_classification ? 1 : 3); }

  static ProblemPointer make_test_problem() {
    if (GetParam().is_classification) return problems::classification();
    return GetParam().settings.rule.name == "ledger" ? problems::regression() : problems::choose();
  }

  static Learner make_learner() { return {make_schema(), make_test_problem(), GetParam().settings}; }

  /// Class names depend on `seed`, so a label that leaks from another stream appears in the learner's classes.
  static Dataset make_stream(std::uint64_t seed) {
    Dataset dataset = make_linear_stream(Schema::numeric(3, 3), row_count, 0.3, seed);
    if (!GetParam().is_classification) return dataset;
    for (Label& label : dataset.labels) {
      const Vector costs = std::get<Vector>(label);
      label = std::to_string(10 * seed + static_cast<std::size_t>(std::ranges::min_element(costs) - costs.begin()));
    }
    return dataset;
  }

  static void expect_equal_steps(std::span<const Step> actual, std::span<const Step> expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      ASSERT_EQ(actual[i].ticket, expected[i].ticket) << i;
      ASSERT_EQ(actual[i].probability, expected[i].probability) << i;
      ASSERT_EQ(actual[i].prediction.mean, expected[i].prediction.mean) << i;
      ASSERT_EQ(actual[i].solution, expected[i].solution) << i;
    }
  }
};

}  // namespace askwhen::testing
