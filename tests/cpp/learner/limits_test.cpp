// Tests the validation of settings, the limits on contexts, and extreme loss magnitudes.
#include <gtest/gtest.h>

#include <functional>

#include "askwhen/error.h"
#include "askwhen/task.h"
#include "features/context_map.h"
#include "learner/loss_estimator.h"
#include "streams.h"

namespace askwhen {
namespace {

std::string capture_input_error(const std::function<void()>& callback) {
  try {
    callback();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

std::string capture_input_error(const Settings& settings, const ProblemPointer& problem = problems::regression()) {
  return capture_input_error([&] { make_parts(Schema::numeric(1, 1), problem, settings); });
}

TEST(Limits, ProgrammaticSettingsAreValidated) {
  const auto get_validation_error = [](const std::function<void(Settings&)>& modify_settings) {
    Settings settings = testing::make_method_settings("linear", "iwal");
    modify_settings(settings);
    return capture_input_error(settings);
  };
  EXPECT_EQ(get_validation_error([](Settings& settings) { settings.rule.floor = 2; }),
            "rule.floor = 2: must be from 0 to 1");
  EXPECT_EQ(get_validation_error([](Settings& settings) { settings.model.ridge = -1; }),
            "model.ridge = -1: must be 0 or more");
  EXPECT_EQ(get_validation_error([](Settings& settings) { settings.rule.slack = NAN; }),
            "rule.slack = nan: must be a finite number");
  EXPECT_EQ(get_validation_error([](Settings& settings) { settings.goal.horizon = 0; }),
            "goal.horizon = 0: must be above 0");
  EXPECT_EQ(get_validation_error([](Settings& settings) { settings.goal.budget = StreamShare{10}; }),
            "goal.budget's fraction = 10: must be from 0 to 1");
  EXPECT_EQ(get_validation_error([](Settings& settings) { settings.rule.floor = 1; }), "");
}

TEST(Limits, AutoModelRejectsLossOption) {
  Settings settings = testing::make_method_settings("auto", "value");
  settings.model.loss = "huber";
  EXPECT_TRUE(capture_input_error(settings).starts_with("the auto model does not take model.loss"));
}

TEST(Limits, PercentageIsValidOnlyForErrorRate) {
  Task task;
  set_task_option(task, "goal.max_loss", "5%", "");
  EXPECT_EQ(capture_input_error(task.settings, problems::classification()), "");
  EXPECT_EQ(format_task_json(task), R"({"goal":{"max_loss":0.05}})");
  set_task_option(task, "goal.loss_cap", "10", "");
  for (const Task& task_variant : {task, parse_task_json(format_task_json(task))}) {
    EXPECT_TRUE(capture_input_error(task_variant.settings).starts_with("a percentage is a limit on the error rate"));
  }
  set_task_option(task, "goal.max_loss", "0.05", "");
  EXPECT_EQ(capture_input_error(task.settings), "");
}

TEST(Limits, PerContextComponentsEnforceContextLimit) {
  Schema schema = Schema::numeric(0, 1);
  schema.context = "user";
  Settings certified_settings = testing::make_method_settings("linear", "certified", LabelCount{0});
  certified_settings.goal.max_loss = 0.5;
  certified_settings.goal.loss_cap = 1;
  certified_settings.goal.per = GroupBy::context;
  for (const Settings& settings : {certified_settings, testing::make_method_settings("ogd", "epoch", LabelCount{0}),
                                   testing::make_method_settings("ogd", "random")}) {
    Learner learner(schema, problems::regression(), settings);
    const auto add_context = [&](std::size_t user_index) {
      const Item item{{}, {}, "", std::to_string(user_index)};
      if (settings.rule.name == "random") {
        learner.teach(item, Vector{1});
      } else {
        learner.observe(item);
      }
    };
    for (std::size_t user_index = 0; user_index < max_context_count; ++user_index) add_context(user_index);
    EXPECT_TRUE(capture_input_error([&] {
                  add_context(max_context_count);
                }).starts_with("the context '100000' exceeds the limit of 100000"));
    add_context(7);
    EXPECT_EQ(learner.get_status().item_count + learner.get_status().label_count, max_context_count + 1);
  }
}

TEST(Limits, ContextLimitDecreasesWithContextSize) {
  ContextMap<int> contexts;
  for (const char* name : {"a", "b"}) contexts.insert_context(name);
  EXPECT_NO_THROW(contexts.check_capacity("c", std::size_t{1} << 26U));
  EXPECT_NO_THROW(contexts.check_capacity("a", std::size_t{1} << 27U));
  EXPECT_THROW(contexts.check_capacity("c", std::size_t{1} << 27U), InputError);
}

TEST(Limits, LossIntervalIsScaleEquivariant) {
  const auto estimate_scaled_loss = [](double scale) {
    LossEstimator estimator;
    Random random(1);
    for (std::uint64_t item_number = 1; item_number <= 1000; ++item_number) {
      estimator.record_item(0.1, item_number % 10 == 0);
      if (item_number % 10 == 0) estimator.record_loss(item_number, scale * std::pow(random.draw_normal(), 2));
    }
    return estimator.compute_estimate(false).value();
  };
  const LossEstimate unscaled_estimate = estimate_scaled_loss(1);
  for (const double scale : {1e-200, 1e200}) {
    EXPECT_NEAR(estimate_scaled_loss(scale).lower_bound / scale, unscaled_estimate.lower_bound, 1e-9);
    EXPECT_NEAR(estimate_scaled_loss(scale).upper_bound / scale, unscaled_estimate.upper_bound, 1e-9);
  }
}

}  // namespace
}  // namespace askwhen
