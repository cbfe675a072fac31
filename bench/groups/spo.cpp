#include <Eigen/Core>
#include <numeric>

#include "driver.h"

namespace askwhen::bench {
namespace {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<RowMajorMatrix> make_eigen_view(Matrix& matrix) {
  return {matrix.get_elements().data(), static_cast<Eigen::Index>(matrix.get_row_count()),
          static_cast<Eigen::Index>(matrix.get_column_count())};
}

std::vector<Matrix> split_rows(const Matrix& matrix, std::size_t block_size) {
  std::vector<Matrix> blocks((matrix.get_row_count() + block_size - 1) / block_size);
  for (std::size_t row = 0; row < matrix.get_row_count(); ++row)
    blocks[row / block_size].append_row(matrix.get_row(row));
  return blocks;
}

const Case spo_case("spo", [] {
  const auto batch_size = static_cast<std::size_t>(read_matrix("batch_size")(0, 0));
  std::vector<Matrix> design_batches = split_rows(read_matrix("design"), batch_size);
  const std::vector<Matrix> cost_batches = split_rows(read_matrix("costs"), batch_size);
  const std::vector<Matrix> solution_batches = split_rows(read_matrix("optimal_solutions"), batch_size);
  std::vector<Matrix> weight_sets = split_rows(read_matrix("weights"), design_batches[0].get_column_count());
  const ProblemPointer problem = read_problem(cost_batches[0].get_column_count());

  Matrix predictions;
  Matrix subgradients;
  Matrix gradient = weight_sets[0];
  const auto run_epoch = [&](Matrix& weights) {
    double total_loss = 0;
    make_eigen_view(gradient).setZero();
    for (std::size_t batch_index = 0; batch_index < design_batches.size(); ++batch_index) {
      predictions.resize(cost_batches[batch_index].get_row_count(), cost_batches[batch_index].get_column_count());
      make_eigen_view(predictions).noalias() = make_eigen_view(design_batches[batch_index]) * make_eigen_view(weights);
      const Vector losses = compute_spo_plus_loss(*problem, predictions, cost_batches[batch_index],
                                                  solution_batches[batch_index], subgradients);
      total_loss += std::reduce(losses.begin(), losses.end());
      make_eigen_view(gradient).noalias() +=
          make_eigen_view(design_batches[batch_index]).transpose() * make_eigen_view(subgradients);
    }
    return total_loss;
  };

  write_result("loss", run_epoch(weight_sets[0]));
  write_result("gradient", gradient);
  std::size_t epoch_index = 0;
  write_result("seconds", measure_min_cpu_seconds([&] { run_epoch(weight_sets[epoch_index++ % weight_sets.size()]); }));
});

}  // namespace
}  // namespace askwhen::bench
