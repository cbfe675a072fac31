#include <gtest/gtest.h>

#include <algorithm>

#include "math/covariance_functions.h"
#include "math/lower_triangular_matrix.h"
#include "math/random.h"
#include "math/vectors.h"

namespace askwhen {
namespace {

BasicMatrix<float> make_normal_float_matrix(std::size_t row_count, std::size_t column_count, Random& random) {
  BasicMatrix<float> matrix(row_count, column_count);
  for (float& element : matrix.get_elements()) element = static_cast<float>(random.draw_normal());
  return matrix;
}

TEST(RankCounts, MatchesScalarCountsForEverySize) {
  Random random(1);
  Vector values;
  for (int size = 0; size < 40; ++size) {
    const RankCounts rank = compute_rank(values, 0);
    EXPECT_EQ(rank.greater_count, std::ranges::count(values, 1.0));
    EXPECT_EQ(rank.equal_count, std::ranges::count(values, 0.0));
    values.push_back(static_cast<double>(random.draw_index(3)) - 1);
  }
}

TEST(LowerTriangularMatrix, ProductsMatchScalarLoopsForEverySize) {
  Random random(1);
  const auto dense_matrix = make_normal_float_matrix(70, 70, random);
  const auto input_vector = make_normal_float_matrix(1, 70, random);
  LowerTriangularMatrix triangular_matrix;
  std::vector<float> direct_product;
  std::vector<float> transpose_product;
  for (std::size_t size = 1; size <= dense_matrix.get_row_count(); ++size) {
    triangular_matrix.append_row(dense_matrix.get_row(size - 1).first(size));
    triangular_matrix.multiply_vector(input_vector.get_row(0), direct_product);
    triangular_matrix.multiply_transpose(direct_product, transpose_product);
    for (std::size_t i = 0; i < size; ++i) {
      double expected_product = 0;
      double expected_transpose_product = 0;
      for (std::size_t j = 0; j <= i; ++j) expected_product += dense_matrix(i, j) * input_vector(0, j);
      for (std::size_t j = i; j < size; ++j) expected_transpose_product += dense_matrix(j, i) * direct_product[j];
      ASSERT_NEAR(direct_product[i], expected_product, 1e-4);
      ASSERT_NEAR(transpose_product[i], expected_transpose_product, 1e-3);
    }
  }
}

TEST(LowerTriangularMatrix, IncrementalProductIsBitIdenticalToBatchProduct) {
  Random random(2);
  const auto dense_matrix = make_normal_float_matrix(150, 150, random);
  const auto right = make_normal_float_matrix(150, 2 * simd_padding, random);
  LowerTriangularMatrix triangular_matrix;
  BasicMatrix<float> incremental_product;
  for (std::size_t i = 0; i < dense_matrix.get_row_count(); ++i) {
    triangular_matrix.append_row(dense_matrix.get_row(i).first(i + 1));
    if (i % 7 < 3) triangular_matrix.extend_product(right, incremental_product);
  }
  triangular_matrix.extend_product(right, incremental_product);
  BasicMatrix<float> batch_product;
  triangular_matrix.extend_product(right, batch_product);
  EXPECT_TRUE(batch_product == incremental_product);
  for (std::size_t i = 0; i < dense_matrix.get_row_count(); ++i) {
    double sum = 0;
    for (std::size_t j = 0; j <= i; ++j) sum += dense_matrix(i, j) * right(j, i % right.get_column_count());
    EXPECT_NEAR(batch_product(i, i % right.get_column_count()), sum, 1e-4);
  }
}

TEST(CovarianceFunctions, ManhattanDistancesAndGradientMatchScalarLoops) {
  Random random(3);
  for (const std::size_t point_count : {simd_padding, 5 * simd_padding}) {
    const auto points = make_normal_float_matrix(7, point_count, random);
    const auto query = make_normal_float_matrix(1, 7, random);
    const auto weights = make_normal_float_matrix(1, 7, random);
    const auto coefficients = make_normal_float_matrix(1, point_count, random);
    std::vector<float> distances(point_count);
    Vector gradient(7, 1);
    compute_manhattan_distances(distances, query.get_row(0), weights.get_row(0), make_view(points));
    add_manhattan_gradient(gradient, query.get_row(0), coefficients.get_row(0), make_view(points));
    for (std::size_t k = 0; k < point_count; ++k) {
      double sum = 0;
      for (std::size_t j = 0; j < 7; ++j) {
        sum += weights(0, j) * std::abs(query(0, j) - points(j, k));
        gradient[j] -= coefficients(0, k) * std::abs(query(0, j) - points(j, k));
      }
      EXPECT_NEAR(distances[k], sum, 1e-4);
    }
    for (const double remainder : gradient) EXPECT_NEAR(remainder, 1, 1e-4);
  }
}

TEST(CovarianceFunctions, ExponentialAndMaternMatchClosedForms) {
  const std::vector<float> inputs{-1e-6F, 0, 1e-9F, 1e-3F, 0.1F, 0.5F, 1, 2, 5, 10, 19, 50, 399, 401, 1e6F, 1e30F};
  std::vector<float> exponentials = inputs;
  std::vector<float> matern_correlations = inputs;
  std::vector<float> matern_exponentials(inputs.size());
  apply_exponential_decay(exponentials);
  apply_matern_correlation(matern_correlations, matern_exponentials);
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const double distance = std::sqrt(std::max(inputs[k], 0.0F));
    EXPECT_NEAR(exponentials[k], std::exp(-inputs[k]), 1e-6);
    EXPECT_NEAR(matern_exponentials[k], std::exp(-distance), 1e-6);
    EXPECT_NEAR(matern_correlations[k], (1 + distance) * std::exp(-distance), 1e-6);
  }
}

}  // namespace
}  // namespace askwhen
