#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>

#include "askwhen/error.h"
#include "math/linear_algebra.h"
#include "math/moments.h"
#include "streams.h"

namespace askwhen {
namespace {

/// The label delay, historical labels and query failures of a simulated stream.
struct LabelSchedule {
  std::size_t max_delay = 0;  ///< The maximum delay of a label, in items.
  std::size_t history_size = 0;
  std::size_t failure_period = 0;
};

/// Runs the ledger rule on a stream with 3 numeric features, and recomputes its statistics through the public API.
class LedgerSimulation {
 public:
  LedgerSimulation(const Dataset& data, std::uint64_t seed, LabelSchedule schedule = {})
      : learner(Schema::numeric(3, get_output_count(data)),
                is_classification(data) ? problems::classification() : problems::regression(),
                {.model = {}, .rule = {}, .goal = make_break_even_goal(), .seed = seed}),
        data_(data),
        weights_(data.size()) {
    Random random(seed, 1);
    std::multimap<std::size_t, std::pair<std::size_t, Step>> labels_by_due_time;
    for (std::size_t i = 0; i < schedule.history_size; ++i) learner.teach(data.items[i], data.labels[i]);
    for (std::size_t i = schedule.history_size; i < data.size(); ++i) {
      const Step& step = learner.observe(data.items[i]);
      const bool is_query_failed = schedule.failure_period > 0 && i % schedule.failure_period == 0;
      if (is_query_failed && step.ticket) learner.cancel(*step.ticket);
      if (is_query_failed) continue;
      if (step.ticket) labels_by_due_time.emplace(i + random.draw_index(schedule.max_delay + 1), std::pair(i, step));
      if (!step.ticket) served_loss += compute_loss(step, i);
      for (; !labels_by_due_time.empty() && (labels_by_due_time.begin()->first <= i || i + 1 == data.size());
           labels_by_due_time.erase(labels_by_due_time.begin())) {
        const auto& [row_index, query_step] = labels_by_due_time.begin()->second;
        learner.answer(query_step.ticket.value(), data.labels[row_index]);
        weights_[row_index] = 1 / query_step.probability;
        estimated_loss += (weights_[row_index] - 1) * compute_loss(query_step, row_index);
        min_balance = std::min(min_balance, get_balance());
      }
    }
  }

  static GoalSettings make_break_even_goal() {
    GoalSettings goal;
    goal.break_even = true;
    return goal;
  }
  double get_balance() const { return learner.get_rule().get_metrics().at(0).second; }
  double compute_weighted_minimum() const { return compute_ridge_minimum(weights_); }
  double compute_hindsight_loss() const { return compute_ridge_minimum(Vector(data_.size(), 1)); }

  /// Computes the sum of the ridge minima of all contexts from the normal equations.
  double compute_ridge_minimum(const Vector& weights) const {
    struct NormalEquations {
      Vector origin;
      Vector feature_scales = Vector(4);
      Matrix gram_matrix{4, 4};
      Matrix cross_products;
    };
    std::map<std::string, NormalEquations> contexts;
    double objective = 0;
    for (std::size_t i = 0; i < data_.size(); ++i) {
      const Item& item = data_.items[i];
      const Vector y = get_target(i);
      NormalEquations& equations = contexts[item.context];
      if (equations.origin.empty()) equations.origin = item.numbers;
      Vector x{1};
      for (std::size_t j = 1; j < 4; ++j) {
        x.push_back(item.numbers[j - 1] - equations.origin[j - 1]);
        if (std::abs(x[j]) > 2 * equations.feature_scales[j]) equations.feature_scales[j] = std::abs(x[j]);
      }
      equations.cross_products.resize(4, y.size());
      add_outer_product(equations.gram_matrix, weights[i], x, x);
      add_outer_product(equations.cross_products, weights[i], x, y);
      objective += weights[i] * compute_dot_product(y, y);
    }
    for (auto& [name, equations] : contexts) {
      for (std::size_t j = 1; j < 4; ++j)
        equations.gram_matrix(j, j) +=
            equations.feature_scales[j] > 0 ? 0.01 * std::pow(equations.feature_scales[j], 2) : 1;
      const Matrix whitened_products =
          InverseCholesky::factorize_matrix(equations.gram_matrix).value().apply_factor(equations.cross_products);
      objective -= compute_dot_product(whitened_products.get_elements(), whitened_products.get_elements());
    }
    return objective;
  }

  Learner learner;
  double served_loss = 0;
  double estimated_loss = 0;
  double min_balance = 0;

 private:
  static bool is_classification(const Dataset& data) { return std::holds_alternative<std::string>(data.labels[0]); }
  static std::size_t get_output_count(const Dataset& data) {
    return is_classification(data) ? 1 : std::get<Vector>(data.labels[0]).size();
  }

  /// Returns the numeric or one-hot target. A class that is unknown to the learner has the last index.
  Vector get_target(std::size_t row_index) const {
    if (!is_classification(data_)) return std::get<Vector>(data_.labels[row_index]);
    const auto& classes = learner.get_classes();
    Vector one_hot(classes.size() + 1);
    const auto class_index =
        std::ranges::find(classes, std::get<std::string>(data_.labels[row_index])) - classes.begin();
    one_hot[static_cast<std::size_t>(class_index)] = 1;
    return one_hot;
  }

  double compute_loss(const Step& step, std::size_t row_index) const {
    Vector residuals = get_target(row_index);
    add_scaled(std::span(residuals).first(step.prediction.mean.size()), -1, step.prediction.mean);
    return compute_dot_product(residuals, residuals);
  }

  const Dataset& data_;
  Vector weights_;
};

/// Generates a stream whose contexts appear sequentially and differ in noise, whose features differ in scale by 10⁹,
/// and whose labels have two change points.
Dataset make_change_point_stream(std::size_t row_count, std::size_t output_count, std::size_t context_count,
                                 std::uint64_t seed) {
  Dataset data = testing::make_linear_stream(Schema::numeric(3, output_count), row_count, 0.05, seed);
  Random random(seed, 2);
  for (std::size_t i = 0; i < row_count; ++i) {
    const std::size_t context_index = random.draw_index(std::min(context_count, 1 + 4 * i * context_count / row_count));
    data.items[i].context = std::to_string(context_index);
    data.items[i].numbers[0] *= 1e6;
    data.items[i].numbers[1] = 50 + data.items[i].numbers[1] * 1e-3;
    for (double& y : std::get<Vector>(data.labels[i]))
      y += static_cast<double>(context_index % 3) * random.draw_normal() + (3 * i / row_count == 1 ? 1 : 0);
  }
  return data;
}

/// Converts the labels to classes. The two halves of the stream have disjoint classes.
Dataset convert_to_classes(Dataset data) {
  for (std::size_t i = 0; i < data.size(); ++i) {
    const Vector y = std::get<Vector>(data.labels[i]);
    data.labels[i] = std::to_string(std::ranges::max_element(y) - y.begin()) + (2 * i < data.size() ? "a" : "b");
  }
  return data;
}

TEST(Ledger, BalanceAndEstimateSumToTheWeightedRidgeMinimum) {
  for (std::uint64_t seed = 0; seed < 36; ++seed) {
    Dataset data = make_change_point_stream(600, 1 + seed % 3, seed % 4 == 0 ? 40 : 3, seed);
    if (seed % 2 == 1) data = convert_to_classes(data);
    const LedgerSimulation simulation(data, seed, {.max_delay = seed < 18 ? 0U : 40U});
    const double ridge_minimum = simulation.compute_weighted_minimum();
    EXPECT_NEAR(simulation.get_balance() + simulation.estimated_loss, ridge_minimum, 1e-10 * ridge_minimum) << seed;
    const GuaranteeStatus total_status = simulation.learner.get_guarantee_statuses().at(0);
    EXPECT_NEAR(total_status.served_loss.value() * 600, simulation.estimated_loss, 1e-10 * ridge_minimum) << seed;
    EXPECT_NEAR(total_status.loss_bound.value() * 600, ridge_minimum, 1e-10 * ridge_minimum) << seed;
    EXPECT_GE(simulation.min_balance, -1e-10 * ridge_minimum) << seed;
    EXPECT_TRUE(total_status.is_satisfied) << seed;
    EXPECT_LT(total_status.query_count, 600U);
  }
}

// Delayed labels with equal residuals are the worst case: each adds its full loss to S, but only the first label
// increases M substantially.
TEST(Ledger, SingleContextBalanceStaysNonnegativeWithDelayedOutliers) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Dataset data = testing::make_linear_stream(Schema::numeric(3, 1), 900, 0, seed);
    for (std::size_t i = 0; i < data.size(); ++i) {
      const std::size_t segment_index = i / 150;
      std::get<Vector>(data.labels[i])[0] += std::pow(-30.0, static_cast<double>(segment_index));
    }
    const LedgerSimulation simulation(data, seed, {.max_delay = 10 * seed});
    EXPECT_GE(simulation.min_balance, -1e-12 * simulation.estimated_loss) << seed;
  }
}

TEST(Ledger, BreaksEvenInExpectationOnAFixedDriftingStream) {
  const Dataset regression_data = make_change_point_stream(800, 2, 3, 1);
  const Dataset classification_data = convert_to_classes(regression_data);
  for (const Dataset* data : {&regression_data, &classification_data}) {
    for (const LabelSchedule schedule :
         {LabelSchedule{}, {.max_delay = 30}, {.history_size = 200}, {.failure_period = 7}}) {
      Vector label_weights(data->size(), 1);
      for (std::size_t i = 0; schedule.failure_period > 0 && i < data->size(); i += schedule.failure_period)
        label_weights[i] = 0;
      Moments regret;
      Moments bias;
      for (std::uint64_t seed = 0; seed < 20; ++seed) {
        const LedgerSimulation simulation(*data, seed, schedule);
        regret.add_sample(simulation.served_loss - simulation.compute_ridge_minimum(label_weights));
        bias.add_sample(simulation.estimated_loss - simulation.served_loss);
      }
      EXPECT_LT(regret.mean, 0);
      EXPECT_NEAR(bias.mean, 0, 4 * std::sqrt(bias.get_variance() / bias.sample_count));
    }
  }
}

TEST(Ledger, QueryCountIsInvariantToFeatureAndLabelScales) {
  const Dataset data = make_change_point_stream(2000, 1, 3, 4);
  Dataset rescaled_data = data;
  for (Item& item : rescaled_data.items)
    item.numbers = {item.numbers[0] * 1e-60, item.numbers[1] * 1e60, item.numbers[2] + 1e6};
  for (Label& label : rescaled_data.labels) label = Vector{std::get<Vector>(label)[0] * 1e3 - 1e7};
  const LedgerSimulation unscaled_run(data, 0);
  const LedgerSimulation scaled_run(rescaled_data, 0);
  EXPECT_EQ(scaled_run.learner.get_status().query_count, unscaled_run.learner.get_status().query_count);
  EXPECT_NEAR(scaled_run.served_loss / unscaled_run.served_loss, 1e6, 1);
  EXPECT_LT(unscaled_run.served_loss, unscaled_run.compute_hindsight_loss());
}

TEST(Ledger, HistoricalLabelsReduceQueriesWithoutIncreasingTheBalance) {
  const Dataset data = testing::make_linear_stream(Schema::numeric(3, 1), 2000, 1, 5);
  const Dataset remaining_data{{data.items.begin() + 1000, data.items.end()},
                               {data.labels.begin() + 1000, data.labels.end()}};
  const LedgerSimulation pretrained_run(data, 0, {.history_size = 1000});
  EXPECT_LT(pretrained_run.learner.get_status().query_count,
            0.6 * static_cast<double>(LedgerSimulation(remaining_data, 0).learner.get_status().query_count));
  EXPECT_LT(pretrained_run.get_balance(), 100);
}

TEST(Ledger, ExhaustedBudgetOrCanceledQueryInvalidatesTheGuarantee) {
  const Dataset data = make_change_point_stream(600, 1, 3, 6);
  const LedgerSimulation unlimited_run(data, 0);
  const std::vector<GuaranteeStatus> statuses = unlimited_run.learner.get_guarantee_statuses();
  ASSERT_EQ(statuses.size(), 4U);
  EXPECT_EQ(statuses[1].item_count + statuses[2].item_count + statuses[3].item_count, 600U);
  EXPECT_FALSE(LedgerSimulation(data, 0, {.failure_period = 7}).learner.get_guarantee_statuses()[0].is_satisfied);
  for (const std::uint64_t max_query_count : {statuses[0].query_count + 1, statuses[0].query_count / 2}) {
    Learner learner(Schema::numeric(3, 1), problems::regression(),
                    testing::make_method_settings("linear", "ledger", LabelCount{max_query_count}));
    testing::replay_rows(learner, data);
    const GuaranteeStatus total_status = learner.get_guarantee_statuses()[0];
    EXPECT_EQ(total_status.query_count, std::min(max_query_count, statuses[0].query_count));
    EXPECT_EQ(total_status.is_satisfied, max_query_count > statuses[0].query_count);
    EXPECT_EQ(total_status.served_loss.has_value(), total_status.is_satisfied);
  }
}

TEST(Ledger, NegativeBalanceAfterAnOutlierInvalidatesTheGuarantee) {
  Dataset data = testing::make_linear_stream(Schema::numeric(3, 1), 3000, 0.01, 7);
  Random random(7, 2);
  for (std::size_t i = 0; i < data.size(); ++i) {
    data.items[i].context = i % 2 == 0 ? "noisy" : "quiet";
    std::get<Vector>(data.labels[i])[0] += i % 2 == 0 ? 10 * random.draw_normal() : 0;
  }
  Learner learner(Schema::numeric(3, 1), problems::regression(), testing::make_method_settings("linear", "ledger"));
  testing::replay_rows(learner, data);
  EXPECT_TRUE(learner.get_guarantee_statuses()[0].is_satisfied);
  std::optional<Ticket> ticket;
  while (!ticket) ticket = learner.observe(data.items[1]).ticket;
  learner.answer(*ticket, Vector{1e6});
  EXPECT_FALSE(learner.get_guarantee_statuses()[0].is_satisfied);
}

TEST(Ledger, ResumesExactlyFromASnapshotWithPendingQueries) {
  const Dataset data = make_change_point_stream(600, 2, 3, 8);
  const auto make_learner = [] {
    return Learner(Schema::numeric(3, 2), problems::regression(), testing::make_method_settings("linear", "ledger"));
  };
  Learner reference_learner = make_learner();
  Learner resumed_learner = make_learner();
  std::deque<std::pair<Ticket, std::size_t>> pending_queries;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (i % 25 == 0) {
      const Snapshot snapshot = testing::make_learner_snapshot(resumed_learner);
      resumed_learner = make_learner();
      Archive::make_reader(snapshot)("learner", resumed_learner);
    }
    const Step& step = reference_learner.observe(data.items[i]);
    ASSERT_EQ(resumed_learner.observe(data.items[i]).probability, step.probability) << i;
    if (step.ticket) pending_queries.emplace_back(*step.ticket, i);
    for (; !pending_queries.empty() && pending_queries[0].second + 20 <= i; pending_queries.pop_front()) {
      for (Learner* learner : {&reference_learner, &resumed_learner})
        learner->answer(pending_queries[0].first, data.labels[pending_queries[0].second]);
    }
  }
}

TEST(Ledger, LearnsFromCategoriesTextAndMissingValues) {
  Schema schema = Schema::numeric(1, 1);
  schema.features.push_back({"color", ColumnType::category});
  schema.features.push_back({"note", ColumnType::text});
  Learner learner(schema, problems::regression(), testing::make_method_settings("linear", "ledger"));
  Random random(9);
  const auto make_item = [](double x, std::size_t color_index, bool is_urgent) {
    return Item{{x}, {std::to_string(color_index), is_urgent ? "very urgent" : "very calm"}, "", ""};
  };
  for (int i = 0; i < 1000; ++i) {
    const double x = i % 5 == 0 ? std::nan("") : 2000 + random.draw_normal();
    const std::size_t color_index = random.draw_index(4);
    const bool is_urgent = random.draw_index(2) == 0;
    const double y = (std::isnan(x) ? 7 : x - 2000) + (color_index == 2 ? 3 : 0) + (is_urgent ? 5 : 0);
    if (const auto ticket = learner.observe(make_item(x, color_index, is_urgent)).ticket)
      learner.answer(*ticket, Vector{y});
  }
  EXPECT_LT(learner.get_status().query_count, 250U);
  EXPECT_NEAR(learner.decide(make_item(2001, 2, false)).solution[0], 4, 0.01);
  EXPECT_NEAR(learner.decide(make_item(std::nan(""), 0, true)).solution[0], 12, 0.01);
}

TEST(Ledger, RejectsUnsupportedModelsLossesAndProblems) {
  const Schema schema = Schema::numeric(3, 3);
  EXPECT_THROW(Learner(schema, problems::regression(), testing::make_method_settings("auto", "ledger")), InputError);
  EXPECT_THROW(Learner(schema, problems::choose(), testing::make_method_settings("linear", "ledger")), InputError);
  Settings huber_settings = testing::make_method_settings("linear", "ledger");
  huber_settings.model.loss = "huber";
  EXPECT_THROW(Learner(schema, problems::regression(), huber_settings), InputError);
}

}  // namespace
}  // namespace askwhen
