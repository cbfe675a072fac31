#include "driver.h"

namespace askwhen::bench {
namespace {

const Case lp_case("lp", [] {
  const Matrix costs = read_matrix("costs");
  Matrix solutions;
  // The problem is constructed inside the timed region, so that no basis is reused from an earlier repetition.
  write_result("seconds", measure_min_cpu_seconds([&] {
                 const ProblemPointer problem = read_problem(costs.get_column_count());
                 solutions = {};
                 for (std::size_t row = 0; row < costs.get_row_count(); ++row)
                   solutions.append_row(problem->solve(costs.get_row(row)));
               }));
  write_result("solutions", solutions);
});

}  // namespace
}  // namespace askwhen::bench
