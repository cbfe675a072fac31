#include <algorithm>
#include <cmath>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/problem.h"
#include "base/format.h"
#include "math/linear_algebra.h"
#include "problem/cost_scaling.h"
#include "problem/parameter_validation.h"

namespace askwhen::problems {
namespace {

/// The number of rows per matrix product, which trades call overhead against the size of the temporary buffer.
constexpr std::size_t ball_chunk_row_count = 64;

class Ball final : public Problem {
 public:
  Ball(Ellipsoid ellipsoid, Sense sense)
      : Problem(Form::smooth, sense, ellipsoid.centre.size()), ellipsoid_(std::move(ellipsoid)) {}

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override { solve_chunk(costs, solution); }

  void minimise_rows(const Matrix& costs, Matrix& solutions) const override {
    const std::size_t max_chunk_size = ball_chunk_row_count * costs.get_column_count();
    for (std::size_t offset = 0; offset < costs.get_elements().size(); offset += max_chunk_size) {
      const std::size_t chunk_size = std::min(max_chunk_size, costs.get_elements().size() - offset);
      solve_chunk(costs.get_elements().subspan(offset, chunk_size),
                  solutions.get_elements().subspan(offset, chunk_size));
    }
  }

 private:
  /// Computes w = centre − radius · shape c / √(cᵀ shape c) for each row c of the row-major `costs`.
  void solve_chunk(VectorView costs, std::span<double> solutions) const {
    const std::size_t dimension = ellipsoid_.centre.size();
    const std::size_t row_count = costs.size() / dimension;
    thread_local Vector normalized_costs;
    normalized_costs.resize(costs.size());
    for (std::size_t i = 0; i < row_count; ++i) {
      normalize_costs(costs.subspan(i * dimension, dimension), std::span(normalized_costs).subspan(i * dimension));
    }
    if (ellipsoid_.shape.empty()) {
      std::ranges::copy(normalized_costs, solutions.begin());
    } else {
      add_product({solutions.data(), row_count, dimension, dimension}, 1,
                  {normalized_costs.data(), row_count, dimension, dimension}, make_view(ellipsoid_.shape));
    }
    for (std::size_t i = 0; i < row_count; ++i) {
      const std::span<double> solution = solutions.subspan(i * dimension, dimension);
      const double squared_norm =
          compute_dot_product(VectorView(normalized_costs).subspan(i * dimension, dimension), solution);
      const double scale = squared_norm > 0 ? -ellipsoid_.radius / std::sqrt(squared_norm) : 0;
      for (std::size_t j = 0; j < dimension; ++j) solution[j] = ellipsoid_.centre[j] + scale * solution[j];
    }
  }

  Ellipsoid ellipsoid_;
};

}  // namespace

ProblemPointer ball(std::size_t column_count, Ellipsoid ellipsoid, Sense sense) {
  validate_positive_parameter(ellipsoid.radius, "problem.radius");
  if (ellipsoid.centre.empty()) ellipsoid.centre.resize(column_count);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (ellipsoid.centre.size() != column_count || !std::ranges::all_of(ellipsoid.centre, is_finite)) {
    throw InputError(
        std::format("problem.centre must contain a finite number for each of the {} label columns", column_count));
  }
  if (!ellipsoid.shape.empty()) {
    ellipsoid.shape = symmetrize_matrix(std::move(ellipsoid.shape), column_count, "problem.shape");
    if (!InverseCholesky::factorize_matrix(ellipsoid.shape)) {
      throw InputError("problem.shape must be positive definite: every eigenvalue must be greater than 0");
    }
  }
  return std::make_shared<Ball>(std::move(ellipsoid), sense);
}

}  // namespace askwhen::problems
