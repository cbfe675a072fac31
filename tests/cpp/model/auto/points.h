#pragma once

#include <cmath>
#include <map>

#include "math/random.h"
#include "model/auto/kernel.h"

// Random test points, and a scalar reference implementation of the kernel.
namespace askwhen::testing {

inline std::vector<Point> make_random_points(std::size_t point_count, Random& random) {
  std::vector<Point> points(point_count);
  for (Point& point : points) {
    for (int j = 0; j < 3; ++j) {
      point.values.push_back(static_cast<float>(random.draw_normal()));
      point.ranks.push_back(std::tanh(point.values.back()));
    }
    for (std::uint32_t key = 1; key <= 4; ++key) {
      if (random.draw_index(3) == 0) point.sparse_entries.push_back({key, static_cast<float>(random.draw_uniform())});
    }
  }
  return points;
}

inline Kernel make_test_kernel() {
  Kernel kernel;
  kernel.constant_variance = 2;
  kernel.text_variance = 0.7F;
  kernel.matern_variance = 3;
  kernel.laplacian_variance = 1.5F;
  kernel.text_inverse_squared_lengthscale = 0.4F;
  kernel.linear_weights = {0.5F, 1, 0.1F};
  kernel.inverse_squared_lengthscales = {1, 0.2F, 0.6F};
  kernel.laplacian_inverse_lengthscales = {0.3F, 0.9F, 0.5F};
  return kernel;
}

inline double evaluate_reference_kernel(const Kernel& kernel, const Point& left, const Point& right) {
  double sum = kernel.constant_variance;
  double squared_distance = 0;
  double manhattan_distance = 0;
  for (std::size_t j = 0; j < left.values.size(); ++j) {
    sum += kernel.linear_weights[j] * left.values[j] * right.values[j];
    manhattan_distance += kernel.laplacian_inverse_lengthscales[j] * std::abs(left.ranks[j] - right.ranks[j]);
    for (std::size_t k = 0; k < left.values.size(); ++k) {
      const double diagonal_element = j == k ? kernel.inverse_squared_lengthscales[j] : 0;
      squared_distance += (kernel.metric.empty() ? diagonal_element : kernel.metric(j, k)) *
                          (left.values[j] - right.values[j]) * (left.values[k] - right.values[k]);
    }
  }
  std::map<std::uint32_t, std::pair<double, double>> tokens;
  for (const SparseEntry& token : left.sparse_entries) tokens[token.key].first = token.value;
  for (const SparseEntry& token : right.sparse_entries) tokens[token.key].second = token.value;
  for (const auto& [key, token_values] : tokens) {
    sum += kernel.text_variance * token_values.first * token_values.second;
    squared_distance += kernel.text_inverse_squared_lengthscale * std::pow(token_values.first - token_values.second, 2);
  }
  const double matern_distance = std::sqrt(squared_distance);
  return sum + kernel.matern_variance * (1 + matern_distance) * std::exp(-matern_distance) +
         kernel.laplacian_variance * std::exp(-manhattan_distance);
}

}  // namespace askwhen::testing
