#pragma once

#include <cmath>
#include <limits>
#include <string>

#include "askwhen/dataset.h"
#include "askwhen/learner.h"
#include "math/random.h"

// Generators of small seeded datasets, and functions that run a learner on them.
namespace askwhen::testing {

inline Matrix make_normal_matrix(std::size_t row_count, std::size_t column_count, Random& random) {
  Matrix matrix(row_count, column_count);
  for (double& element : matrix.get_elements()) element = random.draw_normal();
  return matrix;
}

/// Returns standard normal features, and labels that are affine in the features plus Gaussian noise.
inline Dataset make_linear_stream(const Schema& schema, std::size_t row_count, double noise_stddev,
                                  std::uint64_t seed) {
  Random random(seed);
  const Matrix coefficients = make_normal_matrix(schema.labels.size(), schema.features.size() + 1, random);
  Dataset dataset;
  for (std::size_t i = 0; i < row_count; ++i) {
    Item& item = dataset.items.emplace_back();
    for (std::size_t j = 0; j < schema.features.size(); ++j) item.numbers.push_back(random.draw_normal());
    Vector label(coefficients.get_row_count());
    for (std::size_t k = 0; k < label.size(); ++k) {
      label[k] = coefficients(k, item.numbers.size()) + noise_stddev * random.draw_normal();
      for (std::size_t j = 0; j < item.numbers.size(); ++j) label[k] += coefficients(k, j) * item.numbers[j];
    }
    dataset.labels.emplace_back(label);
  }
  return dataset;
}

inline Settings make_method_settings(const std::string& model_name, const std::string& rule_name,
                                     std::optional<Budget> budget = {}) {
  Settings settings;
  settings.model.name = model_name;
  settings.rule.name = rule_name;
  settings.goal.budget = budget;
  return settings;
}

/// Observes the rows in [`begin_index`, `end_index`), answers each query immediately, and returns the steps.
inline std::vector<Step> replay_rows(Learner& learner, const Dataset& dataset, std::size_t begin_index = 0,
                                     std::size_t end_index = std::numeric_limits<std::size_t>::max()) {
  std::vector<Step> steps;
  for (std::size_t i = begin_index; i < std::min(end_index, dataset.size()); ++i) {
    steps.push_back(learner.observe(dataset.items[i]));
    if (steps.back().ticket) learner.answer(*steps.back().ticket, dataset.labels[i]);
  }
  return steps;
}

inline Snapshot make_learner_snapshot(Learner& learner) {
  Snapshot snapshot;
  Archive::make_writer(snapshot)("learner", learner);
  return snapshot;
}

}  // namespace askwhen::testing
