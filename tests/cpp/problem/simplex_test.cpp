#include "problem/simplex.h"

#include <thread>

#include "math/vectors.h"
#include "problem/assertions.h"
#include "problem/highs_solver.h"

namespace askwhen {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Returns a bounded program with a feasible integer point. The integer coefficients make the program highly
/// degenerate.
MixedIntegerProgram make_random_program(Random& random, std::size_t variable_count) {
  MixedIntegerProgram program;
  Vector feasible_point;
  for (std::size_t j = 0; j < variable_count; ++j) {
    feasible_point.push_back(static_cast<double>(random.draw_index(2)));
    program.variables.emplace_back().lower_bound = -static_cast<double>(random.draw_index(2));
    program.variables.back().upper_bound = feasible_point[j] + static_cast<double>(random.draw_index(2));
  }
  for (std::size_t i = 0, constraint_count = random.draw_index(variable_count + 2); i < constraint_count; ++i) {
    const Vector coefficients = draw_random_costs(random, variable_count);
    for (std::size_t j = 0; j < variable_count; ++j) {
      if (coefficients[j] != 0) program.variables[j].entries.push_back({i, coefficients[j]});
    }
    program.constraint_lower_bounds.push_back(
        random.draw_index(4) == 0 ? compute_dot_product(coefficients, feasible_point) : -infinity);
    program.constraint_upper_bounds.push_back(compute_dot_product(coefficients, feasible_point) +
                                              static_cast<double>(random.draw_index(2)));
  }
  return program;
}

/// Returns the Birkhoff polytope, in which every vertex is degenerate and one constraint is redundant.
MixedIntegerProgram make_assignment_program(std::size_t dimension) {
  MixedIntegerProgram program;
  for (std::size_t j = 0; j < dimension * dimension; ++j) {
    program.variables.emplace_back().entries = {{j / dimension, 1}, {dimension + j % dimension, 1}};
    program.variables.back().upper_bound = infinity;
  }
  program.constraint_lower_bounds = program.constraint_upper_bounds = Vector(2 * dimension, 1);
  return program;
}

Vector solve_with_highs(const MixedIntegerProgram& program, const Vector& costs) {
  Vector solution(costs.size());
  EXPECT_EQ(HighsSolver(program).minimize_cost(costs, solution), HighsSolver::Status::optimal);
  return solution;
}

void expect_optimal_in_any_order(const MixedIntegerProgram& program, Random& random) {
  const std::size_t variable_count = program.variables.size();
  const SimplexSolver simplex(program, solve_with_highs(program, Vector(variable_count)));
  const auto solve_with_simplex = [&](const Vector& costs) {
    Vector solution(variable_count);
    EXPECT_TRUE(simplex.minimize_cost(costs, solution));
    return solution;
  };
  std::vector<std::pair<Vector, Vector>> cost_solution_pairs;
  for (int trial = 0; trial < 12; ++trial) {
    Vector costs = trial == 5 ? Vector(variable_count) : draw_random_costs(random, variable_count);
    if (trial > 7) add_scaled(costs, std::pow(10.0, -trial), draw_random_costs(random, variable_count));
    cost_solution_pairs.emplace_back(costs, solve_with_simplex(costs));
    EXPECT_NEAR(compute_dot_product(costs, cost_solution_pairs.back().second),
                compute_dot_product(costs, solve_with_highs(program, costs)), 1e-7);
  }
  const auto verify_in_reverse_order = [&] {
    for (std::size_t i = cost_solution_pairs.size(); i-- > 0;) {
      EXPECT_EQ(solve_with_simplex(cost_solution_pairs[i].first), cost_solution_pairs[i].second);
    }
  };
  const std::jthread first_thread(verify_in_reverse_order);
  const std::jthread second_thread(verify_in_reverse_order);
}

TEST(SimplexSolver, MatchesHighsIndependentlyOfCallOrderAndThread) {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    expect_optimal_in_any_order(make_random_program(random, 1 + random.draw_index(40)), random);
  }
  for (const std::size_t dimension : {3, 8, 14}) {
    expect_optimal_in_any_order(make_assignment_program(dimension), random);
  }
}

TEST(SimplexSolver, OptimumIsInvariantToVariableAndConstraintScaling) {
  Random random(3);
  for (int trial = 0; trial < 30; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t variable_count = 2 + random.draw_index(20);
    const MixedIntegerProgram original_program = make_random_program(random, variable_count);
    MixedIntegerProgram scaled_program = original_program;
    Vector row_scales;
    for (std::size_t i = 0; i < original_program.constraint_lower_bounds.size(); ++i) {
      row_scales.push_back(std::pow(10.0, random.draw_uniform(-6, 6)));
      scaled_program.constraint_lower_bounds[i] *= row_scales[i];
      scaled_program.constraint_upper_bounds[i] *= row_scales[i];
    }
    Vector column_scales;
    Vector initial_solution = solve_with_highs(original_program, Vector(variable_count));
    for (MixedIntegerProgram::Variable& variable : scaled_program.variables) {
      const double scale = std::pow(10.0, random.draw_uniform(-1, 3));
      initial_solution[column_scales.size()] *= scale;
      column_scales.push_back(scale);
      variable.lower_bound *= scale;
      variable.upper_bound *= scale;
      for (MixedIntegerProgram::Entry& entry : variable.entries)
        entry.coefficient *= row_scales[entry.constraint_index] / scale;
    }
    const SimplexSolver simplex(scaled_program, initial_solution);
    for (int sample_index = 0; sample_index < 5; ++sample_index) {
      Vector costs = draw_random_costs(random, variable_count);
      const double min_cost = compute_dot_product(costs, solve_with_highs(original_program, costs));
      for (std::size_t j = 0; j < variable_count; ++j) costs[j] /= column_scales[j];
      Vector solution(variable_count);
      ASSERT_TRUE(simplex.minimize_cost(costs, solution));
      EXPECT_NEAR(compute_dot_product(costs, solution), min_cost, 1e-7);
    }
  }
}

TEST(SimplexSolver, EnumeratesEveryVertexOnce) {
  Random random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const std::size_t variable_count = 1 + random.draw_index(5);
    const MixedIntegerProgram program = make_random_program(random, variable_count);
    const Matrix vertices = SimplexSolver(program, solve_with_highs(program, Vector(variable_count)))
                                .enumerate_vertices()
                                .value_or(Matrix());
    for (int sample_index = 0; sample_index < 10; ++sample_index) {
      const Vector costs = draw_random_costs(random, variable_count);
      double min_cost = infinity;
      for (std::size_t i = 0; i < vertices.get_row_count(); ++i)
        min_cost = std::min(min_cost, compute_dot_product(costs, vertices.get_row(i)));
      EXPECT_NEAR(min_cost, compute_dot_product(costs, solve_with_highs(program, costs)), 1e-8);
    }
  }
  const MixedIntegerProgram assignment_program = make_assignment_program(3);
  const SimplexSolver simplex(assignment_program, solve_with_highs(assignment_program, Vector(9)));
  EXPECT_EQ(simplex.enumerate_vertices().value_or(Matrix()).get_row_count(), 6);
}

}  // namespace
}  // namespace askwhen
