#include "math/linear_algebra.h"

#include <gtest/gtest.h>

#include "streams.h"

namespace askwhen {
namespace {

Matrix compute_reference_product(MatrixView<const double> left, MatrixView<const double> right) {
  Matrix result(left.row_count, right.column_count);
  for (std::size_t i = 0; i < left.row_count; ++i) {
    for (std::size_t j = 0; j < right.column_count; ++j) {
      for (std::size_t k = 0; k < left.column_count; ++k) result(i, j) += left(i, k) * right(k, j);
    }
  }
  return result;
}

void expect_matrix_near(const Matrix& actual, const Matrix& expected) {
  ASSERT_EQ(actual.get_elements().size(), expected.get_elements().size());
  for (std::size_t i = 0; i < actual.get_elements().size(); ++i)
    ASSERT_NEAR(actual.get_elements()[i], expected.get_elements()[i], 1e-8);
}

TEST(MatrixProduct, MatchesReferenceForRandomShapes) {
  Random random(1);
  for (int trial_index = 0; trial_index < 40; ++trial_index) {
    const Matrix left = testing::make_normal_matrix(1 + random.draw_index(200), 1 + random.draw_index(11), random);
    const Matrix right = testing::make_normal_matrix(left.get_row_count(), 1 + random.draw_index(80), random);
    expect_matrix_near(multiply_matrices(make_view(left).get_transpose(), make_view(right)),
                       compute_reference_product(make_view(left).get_transpose(), make_view(right)));
  }
}

TEST(MatrixProduct, MatchesReferenceForLargeStrides) {
  Random random(1);
  const Matrix left = testing::make_normal_matrix(171, 171, random);
  const Matrix right = testing::make_normal_matrix(5, 259, random);
  for (const auto left_view :
       {make_view(left).get_submatrix(0, 0, 171, 5), make_view(left).get_submatrix(0, 0, 5, 171).get_transpose()}) {
    expect_matrix_near(multiply_matrices(left_view, make_view(right)),
                       compute_reference_product(left_view, make_view(right)));
  }
}

TEST(InverseCholesky, ComputesInverseAndSolvesSystem) {
  Random random(2);
  for (const std::size_t size : {1, 2, 7, 33, 175}) {
    const Matrix square_root = testing::make_normal_matrix(size + 5, size, random);
    const Matrix matrix = multiply_matrices(make_view(square_root).get_transpose(), make_view(square_root));
    Matrix identity(size, size);
    for (std::size_t i = 0; i < size; ++i) identity(i, i) = 1;
    const InverseCholesky factorization = InverseCholesky::factorize_matrix(matrix).value();
    const Matrix inverse = factorization.compute_inverse();
    expect_matrix_near(compute_reference_product(make_view(inverse), make_view(matrix)), identity);
    expect_matrix_near(factorization.solve_system(matrix), identity);
  }
}

TEST(InverseCholesky, ComputesLogDeterminantAndRejectsIndefiniteMatrix) {
  Matrix matrix(2, 2, 1);
  matrix(0, 0) = 4;
  EXPECT_NEAR(InverseCholesky::factorize_matrix(matrix)->compute_log_determinant(), std::log(3), 1e-12);
  matrix(0, 0) = 0.5;
  EXPECT_FALSE(InverseCholesky::factorize_matrix(matrix));
}

}  // namespace
}  // namespace askwhen
