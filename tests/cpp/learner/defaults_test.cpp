// Tests the value rule with each supported model, on every kind of problem and on degenerate data.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "askwhen/error.h"
#include "streams.h"
#include "study/run.h"

namespace askwhen {
namespace {

using testing::make_linear_stream;

/// A magnitude near the learner's limit of 1e100.
constexpr double large_magnitude = 1e90;

class DefaultMethods : public ::testing::TestWithParam<const char*> {
 protected:
  static constexpr std::size_t row_count = 160;

  /// Streams `dataset` with each label delayed by three items, and checks that every prediction is finite and every
  /// query probability is in [0, 1].
  static Learner train_learner(const Schema& schema, const ProblemPointer& problem, const Dataset& dataset) {
    Learner learner(schema, problem, testing::make_method_settings(GetParam(), "value", StreamShare{0.25}));
    std::vector<std::optional<Ticket>> tickets;
    for (std::size_t i = 0; i < dataset.size(); ++i) {
      const Step& step = learner.observe(dataset.items[i]);
      const bool is_finite = std::ranges::all_of(step.prediction.mean, [](double x) { return std::isfinite(x); });
      if (!is_finite || !(step.probability >= 0 && step.probability <= 1)) {
        ADD_FAILURE() << "item " << i << " has probability " << step.probability << ", finite " << is_finite;
        break;
      }
      tickets.push_back(step.ticket);
      if (i >= 3 && tickets[i - 3]) learner.answer(*tickets[i - 3], dataset.labels[i - 3]);
    }
    EXPECT_GT(learner.get_status().label_count, dataset.size() / 8);
    EXPECT_TRUE(std::isfinite(learner.get_rule().estimate_loss_reduction(100).value_or(NAN)));
    learner.finalize_fit();
    return learner;
  }

  /// Returns the trained learner's mean loss divided by the untrained learner's.
  static double compute_loss_ratio(const Schema& schema, const ProblemPointer& problem, const Dataset& dataset) {
    const double initial_loss =
        compute_mean_loss(Learner(schema, problem, testing::make_method_settings(GetParam(), "value")), dataset);
    const double final_loss = compute_mean_loss(train_learner(schema, problem, dataset), dataset);
    return final_loss == 0 ? 0 : final_loss / initial_loss;
  }

  /// Applies `modify_row` to a noise-free stream, and expects a loss ratio of at most `max_ratio` for regression,
  /// choose, ball, and classification of the minimum-cost column.
  static void expect_loss_ratio_below(const Schema& schema, double max_ratio,
                                      const std::function<void(std::size_t, Item&, Vector&)>& modify_row) {
    Dataset dataset = make_linear_stream(Schema::numeric(2, 2), row_count, 0, 5);
    for (std::size_t i = 0; i < row_count; ++i) {
      Vector& costs = std::get<Vector>(dataset.labels[i]) = dataset.items[i].numbers;
      modify_row(i, dataset.items[i], costs);
    }
    for (const auto& problem : {problems::regression(), problems::choose(), problems::ball(2)}) {
      EXPECT_LE(compute_loss_ratio(schema, problem, dataset), max_ratio)
          << "form " << static_cast<int>(problem->get_form());
    }
    for (Label& label : dataset.labels)
      label = std::get<Vector>(label)[0] < std::get<Vector>(label)[1] ? "left" : "right";
    Schema classification_schema = schema;
    classification_schema.labels.resize(1);
    EXPECT_LE(compute_loss_ratio(classification_schema, problems::classification(), dataset), max_ratio) << "classes";
  }

  static Schema make_schema_with_column(ColumnType type) {
    Schema schema = Schema::numeric(2, 2);
    schema.features.push_back({"extra", type});
    return schema;
  }
};

TEST_P(DefaultMethods, ReducesLossOnEveryProblemKind) {
  Matrix covariance(4, 4);
  for (std::size_t k = 0; k < 4; ++k) covariance(k, k) = 1;
  const Schema schema = Schema::numeric(3, 4);
  const problems::ProgramFile program_file{"mix.lp",
                                           "Minimize\n obj: y_0 + y_1 + y_2 + y_3 + 0.2 rest\nSubject To\n"
                                           " all: y_0 + y_1 + y_2 + y_3 + rest = 2\n pair: y_0 + 2 y_1 <= 1.5\nEnd\n"};
  const std::vector<ProblemPointer> test_problems{problems::regression(),
                                                  problems::choose(2, Sense::max),
                                                  problems::ball(4),
                                                  problems::portfolio(4, covariance, 0.5),
                                                  problems::shortest_path(problems::Grid{2, 2}),
                                                  problems::knapsack(Matrix(1, 4, 1), {2}),
                                                  problems::assignment(2, 2),
                                                  problems::linear_program(program_file, schema.labels)};
  const Dataset dataset = make_linear_stream(schema, row_count, 0.1, 1);
  for (std::size_t k = 0; k < test_problems.size(); ++k)
    EXPECT_LT(compute_loss_ratio(schema, test_problems[k], dataset), 0.05) << "kind " << k;
}

TEST_P(DefaultMethods, SupportsZeroFeatures) {
  expect_loss_ratio_below(Schema::numeric(0, 2), 0.3, [](std::size_t, Item& item, Vector& costs) {
    item.numbers.clear();
    costs[0] += 5;
  });
}

TEST_P(DefaultMethods, SupportsConstantAndMissingColumns) {
  expect_loss_ratio_below(Schema::numeric(5, 2), 0.2, [](std::size_t i, Item& item, Vector&) {
    item.numbers.insert(item.numbers.end(), {7, NAN, i % 3 == 0 ? NAN : 0.1});
  });
}

TEST_P(DefaultMethods, SupportsConstantLabels) {
  for (const Vector& label : {Vector{0, 0}, Vector{3, 3}, Vector{2, -1}}) {
    Dataset dataset = make_linear_stream(Schema::numeric(2, 2), row_count, 0, 1);
    std::ranges::fill(dataset.labels, label);
    for (const auto& problem : {problems::regression(), problems::choose(), problems::ball(2)}) {
      EXPECT_LT(compute_mean_loss(train_learner(Schema::numeric(2, 2), problem, dataset), dataset), 1e-3);
    }
  }
}

TEST_P(DefaultMethods, SupportsDuplicateRows) {
  expect_loss_ratio_below(Schema::numeric(2, 2), 0.05, [](std::size_t i, Item& item, Vector& costs) {
    costs = item.numbers = {i % 2 == 0 ? 2.0 : -1.0, 0.5};
  });
}

TEST_P(DefaultMethods, SupportsExtremeFeatureAndLabelScales) {
  for (const auto& scales :
       {std::pair{1e-12, large_magnitude}, {large_magnitude, 1e-12}, {large_magnitude, large_magnitude}}) {
    SCOPED_TRACE(::testing::PrintToString(scales));
    expect_loss_ratio_below(Schema::numeric(2, 2), 0.15, [&](std::size_t, Item& item, Vector& costs) {
      for (double& number : item.numbers) number *= scales.first;
      for (double& cost : costs) cost *= scales.second;
    });
  }
}

TEST_P(DefaultMethods, PredictionsRemainFiniteAfterOutliers) {
  for (const bool is_label_outlier : {false, true}) {
    Dataset dataset = make_linear_stream(Schema::numeric(2, 2), row_count, 0.1, 1);
    for (std::size_t i = 60; i < 80; ++i)
      (is_label_outlier ? std::get<Vector>(dataset.labels[i]) : dataset.items[i].numbers)[0] *= large_magnitude;
    for (const auto& problem : {problems::regression(), problems::choose(), problems::ball(2)}) {
      EXPECT_FALSE(std::isnan(compute_mean_loss(train_learner(Schema::numeric(2, 2), problem, dataset), dataset)));
    }
  }
}

TEST_P(DefaultMethods, SupportsUnseenCategories) {
  expect_loss_ratio_below(make_schema_with_column(ColumnType::category), 0.4,
                          [](std::size_t i, Item& item, Vector& costs) {
                            const bool is_new = i > row_count / 2 && i % 2 == 0;
                            item.string_features = {is_new ? "new" : "rare " + std::to_string(i % 3 == 0 ? i : 0)};
                            if (is_new) costs[0] += 4;
                          });
}

TEST_P(DefaultMethods, SupportsDateColumns) {
  expect_loss_ratio_below(make_schema_with_column(ColumnType::date), 0.3, [](std::size_t i, Item& item, Vector& costs) {
    item.numbers.push_back(20'000 + 0.3 * static_cast<double>(i));
    costs[0] += static_cast<double>(i) / 100;
  });
}

TEST_P(DefaultMethods, SupportsHighDimensionalEmbeddings) {
  Random random(1);
  const Matrix loadings = testing::make_normal_matrix(500, 2, random);
  Dataset dataset = make_linear_stream(Schema::numeric(2, 2), 100, 0.1, 1);
  for (Item& item : dataset.items) {
    const Vector latent_factors = std::exchange(item.numbers, {});
    for (std::size_t j = 0; j < 500; ++j)
      item.numbers.push_back(loadings(j, 0) * latent_factors[0] + loadings(j, 1) * latent_factors[1] +
                             random.draw_normal());
  }
  EXPECT_LT(compute_loss_ratio(Schema::numeric(500, 2), problems::regression(), dataset), 0.2);
}

TEST_P(DefaultMethods, LearnsClassIntroducedMidStream) {
  Dataset dataset = make_linear_stream(Schema::numeric(2, 1), 2 * row_count, 0, 1);
  for (std::size_t i = 0; i < dataset.size(); ++i) {
    dataset.labels[i] = dataset.items[i].numbers[0] > 0 ? "right" : "left";
    if (i < row_count || i % 3 != 0) continue;
    dataset.items[i].numbers[1] += 8;
    dataset.labels[i] = "late";
  }
  const Learner learner = train_learner(Schema::numeric(2, 1), problems::classification(), dataset);
  EXPECT_EQ(learner.get_class_name(learner.decide({{0, 8}, {}, {}, {}}).solution), "late");
  EXPECT_LT(compute_mean_loss(learner, dataset), 0.1);
}

TEST_P(DefaultMethods, DeferredFitIncludesEveryLabelWhenCallbackThrows) {
  const Schema schema = Schema::numeric(1, 1);
  Learner learner(schema, problems::classification(), testing::make_method_settings(GetParam(), "value"));
  const auto make_item = [](double x) { return Item{{x}, {}, {}, {}}; };
  const auto teach_labels = [&] {
    for (int i = 0; i < 800; ++i) learner.teach(make_item(i < 650 ? i % 2 * 0.01 : 1), i < 650 ? "early" : "late");
    learner.teach(make_item(0), "");
  };
  EXPECT_THROW(learner.run_with_deferred_fit(teach_labels), InputError);
  EXPECT_EQ(learner.get_class_name(learner.decide(make_item(1)).solution), "late");
}

INSTANTIATE_TEST_SUITE_P(Models, DefaultMethods, ::testing::Values("auto", "linear"),
                         [](const auto& test_info) { return test_info.param; });

}  // namespace
}  // namespace askwhen
