#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>

#include "math/vectors.h"
#include "problem/assertions.h"
#include "problem/binary_program.h"
#include "problem/graph.h"
#include "problem/knapsack_branch_and_bound.h"

namespace askwhen {
namespace {

using problems::Edge;
using testing::ElementsAreArray;

Matrix make_matrix(const std::vector<Vector>& rows) {
  Matrix matrix;
  for (const Vector& row : rows) matrix.append_row(row);
  return matrix;
}

/// Compares batch results with single-row results, and checks Lemma 2 of the IWAL-PU paper:
/// regret <= ‖ĉ − c‖ ‖w*(ĉ) − w*(c)‖.
void expect_batch_matches_rows(const Problem& problem, std::size_t column_count, std::size_t row_count = 43) {
  Random random(2);
  Matrix costs;
  Matrix predicted_costs;
  for (std::size_t i = 0; i < row_count; ++i) {
    costs.append_row(draw_random_costs(random, column_count));
    predicted_costs.append_row(draw_random_costs(random, column_count));
  }
  const Matrix optimal_solutions = problem.solve(costs);
  Matrix subgradients(2, 3, 7);
  const Vector spo_plus_losses = compute_spo_plus_loss(problem, predicted_costs, costs, subgradients);
  const Vector regrets = compute_regret(problem, predicted_costs, costs);
  const auto compute_distance = [](VectorView first_point, VectorView second_point) {
    return std::sqrt(problems::regression()->compute_loss(first_point, second_point));
  };
  for (std::size_t i = 0; i < row_count; ++i) {
    EXPECT_THAT(problem.solve(costs.get_row(i)), ElementsAreArray(optimal_solutions.get_row(i)));
    Vector subgradient(column_count);
    EXPECT_NEAR(spo_plus_losses[i],
                compute_spo_plus_loss(problem, predicted_costs.get_row(i), costs.get_row(i), subgradient), 1e-9);
    EXPECT_THAT(subgradient, ElementsAreArray(subgradients.get_row(i)));
    EXPECT_NEAR(regrets[i], compute_regret(problem, predicted_costs.get_row(i), costs.get_row(i)), 1e-9);
    const double solution_distance =
        compute_distance(problem.solve(predicted_costs.get_row(i)), optimal_solutions.get_row(i));
    EXPECT_LE(regrets[i], compute_distance(predicted_costs.get_row(i), costs.get_row(i)) * solution_distance + 1e-9);
  }
}

void expect_optimal_solutions(const Problem& problem, const std::vector<Vector>& feasible_points,
                              int trial_count = 15) {
  expect_matches_brute_force(problem, feasible_points, trial_count);
  expect_batch_matches_rows(problem, feasible_points.front().size());
}

Sense draw_sense(Random& random) { return random.draw_index(2) == 0 ? Sense::min : Sense::max; }

std::vector<Vector> enumerate_paths_by_brute_force(const std::vector<Edge>& edges, const std::string& sink) {
  std::vector<Vector> paths;
  Vector path(edges.size());
  const std::function<void(const std::string&)> extend_path = [&](const std::string& node_sequence) {
    if (node_sequence.ends_with(sink)) return paths.push_back(path);
    for (std::size_t j = 0; j < edges.size(); ++j) {
      if (!node_sequence.ends_with(edges[j].tail) || node_sequence.contains(edges[j].head)) continue;
      path[j] = 1;
      extend_path(node_sequence + edges[j].head);
      path[j] = 0;
    }
  };
  extend_path("0");
  return paths;
}

TEST(Golden, LossesMatchPyEpo) {
  for (const std::string file_stem : {"shortest_path_5x5", "knapsack_2d_16"}) {
    const auto golden_data = nlohmann::json::parse(std::ifstream(ASKWHEN_TEST_DATA "/" + file_stem + ".json"));
    const auto problem = golden_data.contains("grid") ? problems::shortest_path({5, 5})
                                                      : problems::knapsack(make_matrix(golden_data["weights"]),
                                                                           golden_data["capacities"].get<Vector>());
    ASSERT_EQ(golden_data["cases"].size(), 20);
    for (const auto& test_case : golden_data["cases"]) {
      const auto costs = test_case["true_cost"].get<Vector>();
      const auto predicted_costs = test_case["pred_cost"].get<Vector>();
      EXPECT_NEAR(problem->compute_objective(costs, problem->solve(costs)), test_case["true_obj"].get<double>(), 1e-6);
      if (test_case["unique_pred"] == true) {
        EXPECT_NEAR(compute_regret(*problem, predicted_costs, costs), test_case["regret"].get<double>(), 1e-6);
      }
      if (test_case["unique_true"] == false) continue;
      EXPECT_EQ(problem->solve(costs), test_case["true_sol"].get<Vector>());
      Vector subgradient(costs.size());
      EXPECT_NEAR(compute_spo_plus_loss(*problem, predicted_costs, costs, subgradient),
                  test_case["spo_plus_loss"].get<double>(), 1e-6);
      if (test_case["unique_spo"] == false) continue;
      EXPECT_EQ(subgradient, test_case["spo_plus_subgrad"].get<Vector>());
    }
  }
}

TEST(ShortestPath, EnumeratesPathsOnlyForSmallGrids) {
  const std::vector<Edge> edges = {{"0", "1"}, {"1", "2"}, {"0", "3"}, {"1", "4"}, {"2", "5"}, {"3", "4"}, {"4", "5"}};
  expect_optimal_solutions(*problems::shortest_path({2, 3}, Sense::max), enumerate_paths_by_brute_force(edges, "5"));
  expect_optimal_solutions(*problems::shortest_path({3, 1}), {{1, 1}});
  EXPECT_EQ(problems::shortest_path({5, 5})->get_vertices()->get_row_count(), 70);
  EXPECT_EQ(problems::shortest_path({30, 30})->get_vertices(), nullptr);
  expect_batch_matches_rows(*problems::shortest_path({9, 7}), 110);
}

TEST(ShortestPath, FindsOptimalSimplePathInRandomGraphs) {
  Random random(3);
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<Edge> edges;
    Graph graph{.node_count = 7, .sink = 6};
    while (edges.size() < 18) {
      Arc arc{random.draw_index(7), random.draw_index(7), graph.column_count++};
      if (trial % 4 == 0 && arc.tail > arc.head) std::swap(arc.tail, arc.head);
      graph.arcs.push_back(arc);
      edges.push_back({std::to_string(arc.tail), std::to_string(arc.head)});
    }
    const std::vector<Vector> paths = enumerate_paths_by_brute_force(edges, "6");
    if (paths.empty()) {
      EXPECT_THROW(problems::shortest_path(edges, "0", "6"), InputError);
      continue;
    }
    const auto problem = problems::shortest_path(edges, "0", "6", draw_sense(random));
    EXPECT_EQ(problem->get_vertices()->get_row_count(), paths.size());
    expect_optimal_solutions(*problem, paths, 5);
    prune_graph(graph);
    // This loop tests the solver for graphs that are too large to enumerate. A larger `shift` makes negative cycles
    // rarer, and the largest eliminates them.
    for (const double shift : {-1.0, 0.0, 0.7, 5.0}) {
      Vector costs = draw_random_costs(random, edges.size());
      for (double& cost : costs) cost += shift;
      Vector path(edges.size());
      solve_shortest_simple_path(graph, make_adjacency_list(graph), costs, path);
      EXPECT_THAT(paths, testing::Contains(path));
      for (const Vector& candidate_path : paths)
        EXPECT_LE(compute_dot_product(costs, path), compute_dot_product(costs, candidate_path) + 1e-9);
    }
  }
}

TEST(ShortestPath, HandlesNegativeCyclesWithoutEnumeration) {
  std::vector<Edge> edges;
  for (int i = 0; i < 64; ++i) edges.push_back({std::to_string(i / 8), std::to_string(i % 8)});
  const auto problem = problems::shortest_path(edges, "0", "7");
  EXPECT_EQ(problem->get_vertices(), nullptr);
  expect_matches_brute_force(*problem, enumerate_paths_by_brute_force(edges, "7"), 3);
}

TEST(Knapsack, MatchesBruteForce) {
  Random random(4);
  for (int trial = 0; trial < 36; ++trial) {
    Matrix weights(1 + trial % 3, 8);
    const double weight_unit = trial % 2 == 0 ? 1 : 0.1;
    for (double& weight : weights.get_elements()) weight = weight_unit * static_cast<double>(random.draw_index(6));
    Vector capacities(weights.get_row_count());
    for (double& capacity : capacities) capacity = weight_unit * static_cast<double>(random.draw_index(20));
    const auto subsets = enumerate_grid_points(8, 2, [&](const Vector& subset) {
      for (std::size_t k = 0; k < weights.get_row_count(); ++k) {
        if (compute_dot_product(weights.get_row(k), subset) > capacities[k] + 1e-9) return false;
      }
      return true;
    });
    expect_optimal_solutions(*problems::knapsack(weights, capacities, draw_sense(random)), subsets);
  }
}

TEST(Knapsack, MatchesHighsOnCorrelatedInstances) {
  Random random(5);
  for (const auto& [dimension_count, item_count] : {std::pair(1UL, 100UL), {2UL, 32UL}}) {
    Matrix weights(dimension_count, item_count);
    for (double& weight : weights.get_elements()) weight = static_cast<double>(300 + random.draw_index(500)) / 100;
    const Vector capacities(dimension_count, dimension_count == 1 ? 250 : 30);
    BinaryProgram program("test", item_count);
    for (std::size_t k = 0; k < dimension_count; ++k) program.add_constraint(0, weights.get_row(k), capacities[k]);
    const auto problem = problems::knapsack(weights, capacities, Sense::min);
    // The costs are constant, strongly correlated with the weights, or weakly correlated with the weights.
    for (const auto& [slope, noise_scale] : {std::pair(0.0, 0.0), {1.0, 0.0}, {1.0, 3.0}}) {
      Vector costs(item_count);
      for (std::size_t j = 0; j < item_count; ++j) {
        costs[j] = -1 - slope * weights(0, j) - noise_scale * random.draw_uniform();
      }
      Vector expected_solution(item_count);
      program.minimize_cost(costs, expected_solution);
      EXPECT_NEAR(compute_dot_product(costs, problem->solve(costs)), compute_dot_product(costs, expected_solution),
                  1e-7);
    }
  }
}

TEST(Knapsack, SolvesInstancesAboveBranchAndBoundItemLimit) {
  const std::size_t item_count = KnapsackBranchAndBound::max_item_count + 1;
  Vector values(item_count, -1);
  values[5] = values[7] = 2;
  values[6] = 1;
  const auto problem = problems::knapsack(Matrix(2, item_count, 0.1), {0.2999999999, 1});
  EXPECT_EQ(problem->compute_objective(values, problem->solve(values)), 4);
}

TEST(Assignment, MatchesBruteForce) {
  for (const auto& shape : {std::pair(1UL, 1UL), {3UL, 3UL}, {2UL, 5UL}, {4UL, 3UL}, {4UL, 1UL}}) {
    const std::size_t row_count = shape.first;
    const std::size_t column_count = shape.second;
    const auto matchings = enumerate_grid_points(row_count * column_count, 2, [&](const Vector& pairs) {
      Vector node_degrees(row_count + column_count);
      for (std::size_t j = 0; j < pairs.size(); ++j) {
        node_degrees[j / column_count] += pairs[j];
        node_degrees[row_count + j % column_count] += pairs[j];
      }
      return std::ranges::max(node_degrees) == 1 &&
             compute_dot_product(pairs, pairs) == static_cast<double>(std::min(row_count, column_count));
    });
    for (const Sense sense : {Sense::min, Sense::max}) {
      expect_optimal_solutions(*problems::assignment(row_count, column_count, sense), matchings, 100);
    }
  }
}

TEST(Callback, ReceivesOriginalCostSignsAndSupportsNestedSolves) {
  const auto inner_problem = problems::choose(1, Sense::max);
  const auto solve_inner_problem = [&](VectorView costs, std::span<double> solution) {
    std::ranges::copy(inner_problem->solve(costs), solution.begin());
  };
  expect_optimal_solutions(*problems::callback(2, solve_inner_problem, Sense::max), {{1, 0}, {0, 1}});
}

TEST(Batches, MatchSingleRowsWithAuxiliaryVariables) {
  const problems::ProgramFile file{"a.lp", "Maximize\n 0.5 z\nSubject To\n a + b + z <= 2\nBinary\n a b z\nEnd\n"};
  expect_batch_matches_rows(*problems::linear_program(file, {"a", "b"}), 2);
}

TEST(Combinatorial, RejectsInvalidArguments) {
  const std::vector<Edge> edges = {{"a", "b"}};
  EXPECT_THAT([&] { problems::shortest_path(edges, "b", "a"); }, throws_input_error("no path from 'b' to 'a'"));
  EXPECT_THAT([&] { problems::shortest_path(edges, "a", "c"); }, throws_input_error("no edge has the endpoint 'c'"));
  EXPECT_THAT([&] { problems::shortest_path(edges, "a", "a"); }, throws_input_error("must differ"));
  EXPECT_THAT([] { problems::shortest_path({1, 1}); }, throws_input_error("from 2 to"));
  EXPECT_THAT([] { problems::knapsack(Matrix(1, 2, -1), {1}); }, throws_input_error("non-negative, but got -1"));
  EXPECT_THAT([] { problems::knapsack(Matrix(1, 2, 1), {1, 1}); }, throws_input_error("expected 1, but got 2"));
  EXPECT_THAT([] { problems::assignment(0, 2); }, throws_input_error("from 1 to"));
  EXPECT_THAT([] { problems::callback(2, {}); }, throws_input_error("requires a solver"));
  Matrix costs(9, 4);
  costs(8, 3) = std::nan("");
  EXPECT_THAT([&] { problems::shortest_path({2, 2})->solve(costs); }, throws_input_error("must be finite"));
}

}  // namespace
}  // namespace askwhen
