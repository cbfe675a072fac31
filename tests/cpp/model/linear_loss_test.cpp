#include "model/linear_loss.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "askwhen/error.h"
#include "math/vectors.h"
#include "streams.h"

namespace askwhen {
namespace {

using testing::make_linear_stream;

Vector predict_mean(const Model& model, const Item& item) {
  Prediction prediction;
  model.predict(item, prediction);
  return prediction.mean;
}

double get_example_weight(std::size_t row_index) { return 1 + static_cast<double>(row_index % 4); }

/// Fits a model to `dataset` with unequal example weights, and returns the in-sample predictions.
Matrix compute_fitted_values(const Dataset& dataset, const ProblemPointer& problem, const char* loss_name,
                             std::optional<double> fixed_penalty = {}) {
  const std::size_t output_count = std::get<Vector>(dataset.labels[0]).size();
  const Schema schema = Schema::numeric(dataset.items[0].numbers.size(), output_count);
  LinearLossModel model(schema, problem, loss_name, fixed_penalty);
  for (std::size_t i = 0; i < dataset.size(); ++i) {
    model.update_feature_statistics(dataset.items[i]);
    model.learn({dataset.items[i], std::get<Vector>(dataset.labels[i]), get_example_weight(i)});
  }
  model.finalize_fit();
  Matrix predictions;
  for (const Item& item : dataset.items) predictions.append_row(predict_mean(model, item));
  return predictions;
}

/// Returns the infinity norm of the weighted mean gradient of `loss` with respect to the coefficients.
double compute_gradient_norm(const Dataset& dataset, const Matrix& predictions, const Loss& loss) {
  Matrix gradient(dataset.items[0].numbers.size() + 1, predictions.get_column_count());
  Vector subgradient(predictions.get_column_count());
  double total_weight = 0;
  for (std::size_t i = 0; i < dataset.size(); ++i) {
    loss.compute_loss(predictions.get_row(i), std::get<Vector>(dataset.labels[i]), subgradient);
    add_scaled(gradient.get_row(0), get_example_weight(i), subgradient);
    for (std::size_t j = 1; j < gradient.get_row_count(); ++j) {
      add_scaled(gradient.get_row(j), get_example_weight(i) * dataset.items[i].numbers[j - 1], subgradient);
    }
    total_weight += get_example_weight(i);
  }
  return std::max(std::ranges::max(gradient.get_elements()), -std::ranges::min(gradient.get_elements())) / total_weight;
}

Dataset convert_labels_to_one_hot(Dataset dataset) {
  for (Label& label : dataset.labels) label = problems::choose()->solve(std::get<Vector>(label));
  return dataset;
}

TEST(Loss, SatisfiesSubgradientInequalityAndLipschitzBound) {
  Random random(1);
  for (const char* loss_name : {"squared", "absolute", "huber", "spo+", "logistic"}) {
    const LossPointer loss = make_loss(loss_name, problems::classification());
    const Matrix predictions = testing::make_normal_matrix(100, 3, random);
    Matrix targets(100, 3);
    for (std::size_t i = 0; i < 100; ++i) targets(i, i % 3) = 1;
    Matrix subgradients;
    const Vector losses = loss->compute_losses(predictions, targets, subgradients);
    for (std::size_t i = 1; i < 100; ++i) {
      const VectorView subgradient = subgradients.get_row(i);
      const double tangent_value = losses[i] + compute_dot_product(subgradient, predictions.get_row(i - 1)) -
                                   compute_dot_product(subgradient, predictions.get_row(i));
      EXPECT_GE(loss->compute_loss(predictions.get_row(i - 1), targets.get_row(i)), tangent_value - 1e-12) << loss_name;
      EXPECT_LE(std::sqrt(compute_dot_product(subgradient, subgradient)),
                loss->compute_lipschitz_constant(6, 3) + 1e-12)
          << loss_name;
    }
  }
}

TEST(Loss, RejectsUnknownNameAndIncompatibleProblem) {
  EXPECT_THROW(make_loss("hinge", problems::choose()), InputError);
  EXPECT_THROW(make_loss("spo+", problems::regression()), InputError);
  EXPECT_THROW(make_loss("logistic", problems::choose()), InputError);
}

// At least one least-absolute-deviations line interpolates two examples, so enumerating all pairs finds the minimum.
TEST(LinearLoss, AbsoluteLossFitMatchesExhaustiveSearch) {
  const Dataset dataset = make_linear_stream(Schema::numeric(1, 1), 40, 1, 3);
  const auto get_x = [&](std::size_t i) { return dataset.items[i].numbers[0]; };
  const auto get_y = [&](std::size_t i) { return std::get<Vector>(dataset.labels[i])[0]; };
  const auto compute_total_loss = [&](auto predict_row) {
    double total_loss = 0;
    for (std::size_t i = 0; i < dataset.size(); ++i) {
      total_loss += get_example_weight(i) * std::abs(predict_row(i) - get_y(i));
    }
    return total_loss;
  };
  double min_loss = 1e9;
  for (std::size_t j = 0; j < dataset.size(); ++j) {
    for (std::size_t k = 0; k < j; ++k) {
      const double slope = (get_y(k) - get_y(j)) / (get_x(k) - get_x(j));
      const auto evaluate_line = [&](std::size_t i) { return get_y(j) + slope * (get_x(i) - get_x(j)); };
      min_loss = std::min(min_loss, compute_total_loss(evaluate_line));
    }
  }
  const Matrix predictions = compute_fitted_values(dataset, problems::regression(), "absolute", 0);
  EXPECT_NEAR(compute_total_loss([&](std::size_t i) { return predictions(i, 0); }), min_loss, 2e-4 * min_loss);
}

TEST(LinearLoss, HuberFitIsStationaryAtThresholdFromMedianResidual) {
  const Dataset dataset = make_linear_stream(Schema::numeric(3, 1), 201, 1, 4);
  const Matrix predictions = compute_fitted_values(dataset, problems::regression(), "huber", 0);
  Vector absolute_residuals;
  for (std::size_t i = 0; i < dataset.size(); ++i) {
    absolute_residuals.push_back(std::abs(predictions(i, 0) - std::get<Vector>(dataset.labels[i])[0]));
  }
  std::ranges::sort(absolute_residuals);
  const LossPointer loss = make_loss("huber", problems::regression(), 1.345 * absolute_residuals[100] / 0.6745);
  EXPECT_LT(compute_gradient_norm(dataset, predictions, *loss), 2e-3);
}

TEST(LinearLoss, RobustLossesIgnoreLabelOutliers) {
  const Dataset clean_dataset = make_linear_stream(Schema::numeric(3, 2), 300, 0.01, 5);
  Dataset contaminated_dataset = clean_dataset;
  for (std::size_t i = 0; i < clean_dataset.size(); i += 11) std::get<Vector>(contaminated_dataset.labels[i])[0] = 1e9;
  for (const char* loss_name : {"absolute", "huber"}) {
    const Matrix predictions = compute_fitted_values(contaminated_dataset, problems::regression(), loss_name);
    for (std::size_t i = 0; i < clean_dataset.size(); ++i) {
      ASSERT_NEAR(predictions(i, 0), std::get<Vector>(clean_dataset.labels[i])[0], 0.05) << loss_name;
    }
  }
}

TEST(LinearLoss, LogisticFitIsStationary) {
  const Dataset dataset = convert_labels_to_one_hot(make_linear_stream(Schema::numeric(3, 3), 300, 1, 6));
  Matrix scores = compute_fitted_values(dataset, problems::classification(), "logistic", 0);
  for (double& score : scores.get_elements()) score = std::log(score);
  EXPECT_LT(compute_gradient_norm(dataset, scores, *make_loss("logistic", problems::classification())), 1e-4);
}

TEST(LinearLoss, SpoPlusFitIsStationaryOnSmoothProblem) {
  const ProblemPointer problem = problems::ball(4);
  const Dataset dataset = make_linear_stream(Schema::numeric(3, 4), 200, 0.5, 7);
  const Matrix predictions = compute_fitted_values(dataset, problem, "spo+", 0);
  EXPECT_LT(compute_gradient_norm(dataset, predictions, *make_loss("spo+", problem)), 1e-3);
}

TEST(LinearLoss, SpoPlusFitApproximatesExactMinimumOnGridShortestPath) {
  // `min_loss` is the optimum that HiGHS finds for the linear programming formulation of this fit.
  constexpr double min_loss = 0.69357993;
  const ProblemPointer problem = problems::shortest_path({5, 5});
  std::ifstream file(ASKWHEN_TEST_DATA "/grid_training.txt");
  std::string attribution_line;
  std::getline(file, attribution_line);
  std::vector<Item> items(100);
  Matrix costs(items.size(), 40);
  LinearLossModel model(Schema::numeric(5, costs.get_column_count()), problem, "spo+", 0);
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i].numbers.resize(5);
    for (double& feature : items[i].numbers) file >> feature;
    for (double& cost : costs.get_row(i)) file >> cost;
    model.update_feature_statistics(items[i]);
    model.learn({items[i], costs.get_row(i), 1});
  }
  ASSERT_TRUE(file);
  model.finalize_fit();
  const LossPointer loss = make_loss("spo+", problem);
  double mean_loss = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    mean_loss += loss->compute_loss(predict_mean(model, items[i]), costs.get_row(i)) / 100;
  }
  EXPECT_GT(mean_loss, min_loss - 1e-6);
  EXPECT_LT(mean_loss, 1.005 * min_loss);
  RecordProperty("relative_excess_loss", std::to_string(mean_loss / min_loss - 1));
}

// With one predicted cost and one fixed cost, SPO+ is a hinge loss, so the minimum is at one of its breakpoints.
TEST(LinearLoss, SpoPlusFitIncludesFixedObjectiveTerms) {
  const ProblemPointer problem = problems::linear_program(
      {"p.lp", "Minimize\n obj: a + 0.3 b\nSubject To\n one: a + b = 1\nBinary\n a b\nEnd\n"}, {"a"});
  Dataset dataset;
  Random random(8);
  dataset.items.resize(40);
  for (std::size_t i = 0; i < 40; ++i) dataset.labels.emplace_back(Vector{random.draw_normal()});
  const LossPointer loss = make_loss("spo+", problem);
  const auto compute_total_loss = [&](double prediction) {
    double total_loss = 0;
    for (std::size_t i = 0; i < dataset.size(); ++i) {
      total_loss += get_example_weight(i) * loss->compute_loss(Vector{prediction}, std::get<Vector>(dataset.labels[i]));
    }
    return total_loss;
  };
  double min_loss = 1e9;
  for (const Label& label : dataset.labels) {
    min_loss = std::min(min_loss, compute_total_loss((std::get<Vector>(label)[0] + 0.3) / 2));
  }
  EXPECT_NEAR(compute_total_loss(compute_fitted_values(dataset, problem, "spo+", 0)(0, 0)), min_loss, 1e-4 * min_loss);
}

TEST(LinearLoss, FitIsEquivariantUnderFeatureAndLabelScaling) {
  const Dataset dataset = make_linear_stream(Schema::numeric(2, 3), 60, 0.5, 9);
  Dataset scaled_dataset = dataset;
  for (Item& item : scaled_dataset.items) item.numbers = {item.numbers[0] * 0x1p20, item.numbers[1] * 0x1p-20};
  for (Label& label : scaled_dataset.labels) {
    for (double& cost : std::get<Vector>(label)) cost *= 1024;
  }
  for (const char* loss_name : {"spo+", "absolute", "huber"}) {
    const Matrix predictions = compute_fitted_values(dataset, problems::choose(), loss_name);
    const Matrix scaled_predictions = compute_fitted_values(scaled_dataset, problems::choose(), loss_name);
    for (std::size_t i = 0; i < predictions.get_elements().size(); ++i) {
      ASSERT_NEAR(scaled_predictions.get_elements()[i] / 1024, predictions.get_elements()[i], 1e-6) << loss_name;
    }
  }
}

TEST(LinearLoss, LogisticTextModelLearnsNewClassAfterSnapshotRestore) {
  Schema schema = Schema::numeric(0, 1);
  schema.features.push_back({"note", ColumnType::text});
  Settings settings = testing::make_method_settings("linear", "always");
  settings.model.loss = "logistic";
  const auto make_item = [](const std::string& word) { return Item{{}, {"about the " + word + " " + word}, {}, {}}; };
  Learner original_learner(schema, problems::classification(), settings);
  for (int i = 0; i < 60; ++i) {
    original_learner.teach(make_item(i % 2 == 0 ? "bill" : "parcel"), i % 2 == 0 ? "money" : "post");
  }
  Learner restored_learner(schema, problems::classification(), settings);
  Archive::make_reader(testing::make_learner_snapshot(original_learner))("learner", restored_learner);
  for (Learner* learner : {&original_learner, &restored_learner}) {
    for (int i = 0; i < 5; ++i) learner->teach(make_item("password"), "login");
    EXPECT_EQ(learner->decide(make_item("password")).prediction.mean.size(), 3U);
    learner->finalize_fit();
    EXPECT_GT(learner->decide(make_item("bill")).prediction.mean[0], 0.9);
    EXPECT_GT(learner->decide(make_item("password")).prediction.mean[2], 0.6);
  }
  EXPECT_TRUE(testing::make_learner_snapshot(original_learner) == testing::make_learner_snapshot(restored_learner));
}

}  // namespace

}  // namespace askwhen
