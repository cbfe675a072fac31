#include <gtest/gtest.h>

#include <functional>
#include <numbers>

#include "streams.h"

namespace askwhen {
namespace {

/// Returns the true class at (`x`, `y`). `time` is the elapsed fraction of the stream.
using LabelFunction = std::function<bool(double time, double x, double y)>;

Item make_planar_item(double x, double y) { return {{x, y}, {}, {}, {}}; }
std::string format_binary_class(bool is_positive) { return is_positive ? "yes" : "no"; }

Learner make_drift_classifier() {
  return {Schema::numeric(2, 1), problems::classification(),
          testing::make_method_settings("auto", "random", StreamShare{0.2})};
}

/// Streams `item_count` items to `learner`. Each label is flipped with probability 0.05.
void run_noisy_stream(Learner& learner, const LabelFunction& get_true_class, int item_count) {
  Random random(1);
  for (int i = 0; i < item_count; ++i) {
    const double x = random.draw_normal();
    const double y = random.draw_normal();
    const bool label = get_true_class(static_cast<double>(i) / item_count, x, y) != (random.draw_uniform() < 0.05);
    if (const auto ticket = learner.observe(make_planar_item(x, y)).ticket) {
      learner.answer(*ticket, format_binary_class(label));
    }
  }
}

double compute_final_error_rate(const Learner& learner, const LabelFunction& get_true_class) {
  Random random(2);
  double error_count = 0;
  for (int i = 0; i < 500; ++i) {
    const double x = random.draw_normal();
    const double y = random.draw_normal();
    error_count += learner.get_class_name(learner.decide(make_planar_item(x, y)).solution) !=
                   format_binary_class(get_true_class(1, x, y));
  }
  return error_count / 500;
}

double compute_error_rate_after_stream(const LabelFunction& get_true_class) {
  Learner learner = make_drift_classifier();
  run_noisy_stream(learner, get_true_class, 1500);
  return compute_final_error_rate(learner, get_true_class);
}

TEST(Drift, RecoversFromLateClassReversal) {
  EXPECT_LT(compute_error_rate_after_stream([](double time, double x, double) { return (x > 0) == (time < 0.7); }),
            0.12);
}

TEST(Drift, TracksRotatingDecisionBoundary) {
  // A boundary fitted to all labels differs from the final boundary by 90 degrees, so its error rate is 0.5.
  const LabelFunction get_rotating_class = [](double time, double x, double y) {
    return x * std::cos(std::numbers::pi * time) + y * std::sin(std::numbers::pi * time) > 0;
  };
  EXPECT_LT(compute_error_rate_after_stream(get_rotating_class), 0.3);
}

TEST(Drift, RetainsAllLabelsOfStationaryStream) {
  const LabelFunction get_radial_class = [](double, double x, double y) { return x * x + y * y > 1.4; };
  Learner learner = make_drift_classifier();
  run_noisy_stream(learner, get_radial_class, 1500);
  Snapshot snapshot = testing::make_learner_snapshot(learner);
  Matrix stored_targets;
  Archive::make_reader(snapshot)("learner/model/example_targets", stored_targets);
  EXPECT_EQ(stored_targets.get_row_count(), learner.get_status().label_count);
}

TEST(Drift, RetainsEveryClassOfSortedStream) {
  const LabelFunction get_true_class = [](double, double x, double y) { return x + y > 0; };
  Learner learner = make_drift_classifier();
  Random random(3);
  for (const bool label : {true, false}) {
    for (int class_item_count = 0; class_item_count < 600;) {
      const Item item = make_planar_item(random.draw_normal(), random.draw_normal());
      if (get_true_class(0, item.numbers[0], item.numbers[1] + 0.3 * random.draw_normal()) != label) continue;
      ++class_item_count;
      if (const auto ticket = learner.observe(item).ticket) learner.answer(*ticket, format_binary_class(label));
    }
  }
  EXPECT_LT(compute_final_error_rate(learner, get_true_class), 0.08);
}

TEST(Drift, RetainsImportedLabelsRegardlessOfOrder) {
  Learner learner = make_drift_classifier();
  Random random(4);
  for (int i = 0; i < 200; ++i) {
    const double x = random.draw_normal();
    learner.teach(make_planar_item(x, random.draw_normal()), format_binary_class((x > 0) == (i < 150)));
  }
  EXPECT_LT(compute_final_error_rate(learner, [](double, double x, double) { return x > 0; }), 0.2);
}

TEST(Drift, TracksTimeVaryingBias) {
  Learner learner(Schema::numeric(2, 1), problems::regression(),
                  testing::make_method_settings("auto", "random", StreamShare{0.25}));
  Random random(5);
  double mean_squared_error = 0;
  for (int i = 0; i < 1200; ++i) {
    const Item item = make_planar_item(random.draw_normal(), random.draw_normal());
    const double label = item.numbers[0] + std::sin(i / 20.0);
    const Step& step = learner.observe(item);
    if (i >= 600) mean_squared_error += std::pow(step.solution[0] - label, 2) / 600;
    if (step.ticket) learner.answer(*step.ticket, Vector{label});
  }
  EXPECT_LT(mean_squared_error, 0.3);  // The variance of the sinusoid is 0.5.
}

}  // namespace
}  // namespace askwhen
