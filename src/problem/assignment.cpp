#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <optional>
#include <tuple>

#include "askwhen/error.h"
#include "askwhen/problem.h"
#include "base/format.h"
#include "math/vectors.h"
#include "problem/solve_timer.h"

namespace askwhen::problems {
namespace {

/// Each pair is a label column, so this limit bounds the size of a label.
constexpr std::size_t max_pair_count = 1'000'000;

/// The Hungarian algorithm with shortest augmenting paths. The cost matrix must not have more rows than columns.
class HungarianSolver {
 public:
  void solve_assignment(MatrixView<const double> costs, MatrixView<double> solution) {
    row_potentials_.assign(costs.row_count, 0);
    columns_.assign(costs.column_count, {});
    for (std::size_t i = 0; i < costs.row_count; ++i) {
      SolveTimer::check_deadline_periodically(i);
      augment_matching(costs, i);
    }
    for (std::size_t j = 0; j < costs.column_count; ++j) {
      if (const auto row = columns_[j].matched_row) solution(*row, j) = 1;
    }
  }

 private:
  struct Column {
    std::optional<std::size_t> matched_row{};
    double potential = 0;
    double distance = 0;
    Column* predecessor = nullptr;  ///< The previous column on the augmenting path, or null for the first column.
    bool is_visited = false;
  };

  /// Adds `new_row` to the matching along a shortest augmenting path, and updates the potentials.
  void augment_matching(MatrixView<const double> costs, std::size_t new_row) {
    for (Column& column : columns_) {
      column = {.matched_row = column.matched_row,
                .potential = column.potential,
                .distance = std::numeric_limits<double>::infinity()};
    }
    unvisited_indices_.resize(columns_.size());
    std::ranges::iota(unvisited_indices_, 0U);
    Column* path_end = &visit_nearest_column(costs, new_row, nullptr);
    while (path_end->matched_row) path_end = &visit_nearest_column(costs, *path_end->matched_row, path_end);
    row_potentials_[new_row] = path_end->distance;
    for (Column& column : columns_) {
      if (!column.is_visited || !column.matched_row) continue;
      row_potentials_[*column.matched_row] += path_end->distance - column.distance;
      column.potential -= path_end->distance - column.distance;
    }
    for (; path_end->predecessor != nullptr; path_end = path_end->predecessor) {
      path_end->matched_row = path_end->predecessor->matched_row;
    }
    path_end->matched_row = new_row;
  }

  /// Runs one iteration of Dijkstra's algorithm on the reduced costs: relaxes the edges of `row`, which was reached
  /// through `predecessor`, and returns the nearest unvisited column.
  Column& visit_nearest_column(MatrixView<const double> costs, std::size_t row, Column* predecessor) {
    const double row_offset = (predecessor == nullptr ? 0 : predecessor->distance) - row_potentials_[row];
    std::size_t nearest_index = 0;
    double min_distance = std::numeric_limits<double>::infinity();
    for (std::size_t k = 0; k < unvisited_indices_.size(); ++k) {
      Column& column = columns_[unvisited_indices_[k]];
      const double distance = row_offset + costs(row, unvisited_indices_[k]) - column.potential;
      // The array lookup avoids an unpredictable branch.
      column.predecessor = std::array{column.predecessor, predecessor}[distance < column.distance ? 1 : 0];
      column.distance = std::min(column.distance, distance);
      if (column.distance < min_distance) std::tie(min_distance, nearest_index) = std::pair(column.distance, k);
    }
    Column& column = columns_[unvisited_indices_[nearest_index]];
    column.is_visited = true;
    unvisited_indices_.erase(unvisited_indices_.begin() + static_cast<std::ptrdiff_t>(nearest_index));
    return column;
  }

  Vector row_potentials_;
  std::vector<Column> columns_;
  std::vector<std::uint32_t> unvisited_indices_;  ///< The indices of the unvisited columns, in ascending order.
};

class Assignment final : public Problem {
 public:
  Assignment(std::size_t row_count, std::size_t column_count, Sense sense, double time_limit)
      : Problem(Form::polytope, sense, row_count * column_count),
        row_count_(row_count),
        column_count_(column_count),
        time_limit_(time_limit) {}

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override {
    thread_local HungarianSolver solver;
    const SolveTimer timer("assignment", time_limit_);
    solver.solve_assignment(make_wide_view(costs.data()), make_wide_view(solution.data()));
  }

 private:
  /// Returns a matrix view of `data`, transposed if `row_count_` exceeds `column_count_`.
  template <class Number>
  MatrixView<Number> make_wide_view(Number* data) const {
    const MatrixView<Number> view{data, row_count_, column_count_, column_count_};
    return row_count_ <= column_count_ ? view : view.get_transpose();
  }

  std::size_t row_count_;
  std::size_t column_count_;
  double time_limit_;
};

}  // namespace

ProblemPointer assignment(std::size_t row_count, std::size_t column_count, Sense sense, double time_limit) {
  if (row_count == 0 || column_count == 0 || column_count > max_pair_count / row_count) {
    throw InputError(std::format("invalid assignment size {} by {}: the number of pairs must be from 1 to {}",
                                 row_count, column_count, max_pair_count));
  }
  return std::make_shared<Assignment>(row_count, column_count, sense, time_limit);
}

}  // namespace askwhen::problems
