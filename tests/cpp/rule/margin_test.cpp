#include <gtest/gtest.h>

#include "askwhen/error.h"
#include "askwhen/treatment.h"
#include "problem/alternative_solutions.h"
#include "streams.h"
#include "study/degeneracy.h"

namespace askwhen {
namespace {

/// Delegates to `inner_problem`, but does not expose its vertices.
struct OracleOnlyProblem : Problem {
  explicit OracleOnlyProblem(ProblemPointer enumerated_problem)
      : Problem(Form::polytope, Sense::min, enumerated_problem->get_label_column_count()),
        inner_problem(std::move(enumerated_problem)) {}
  void minimise(VectorView costs, std::span<double> solution) const override {
    std::ranges::copy(inner_problem->solve(costs), solution.begin());
  }
  ProblemPointer inner_problem;
};

TEST(Degeneracy, SolutionIsConstantWithinDistance) {
  Random random(1);
  for (const auto& problem :
       {make_treatment_study(1, 1).problem, problems::choose(3, Sense::max), problems::choose()}) {
    for (int trial_index = 0; trial_index < 20; ++trial_index) {
      const Matrix cost_samples = testing::make_normal_matrix(60, 9, random);
      const VectorView costs = cost_samples.get_row(0);
      const Vector solution = problem->solve(costs);
      const double distance = compute_distance_to_degeneracy(*problem, costs, solution, random);
      // The shortest cost perturbation that makes another solution optimal is parallel to the difference of solutions.
      for (std::size_t i = 1; i < cost_samples.get_row_count(); ++i) {
        Vector direction = problem->solve(cost_samples.get_row(i));
        double squared_norm = 1e-300;
        for (std::size_t k = 0; k < 9; ++k) squared_norm += std::pow(direction[k] -= solution[k], 2);
        Vector perturbed_costs(9);
        for (std::size_t k = 0; k < 9; ++k) {
          perturbed_costs[k] =
              costs[k] - problem->get_sign() * 0.99 * distance * direction[k] / std::sqrt(squared_norm);
        }
        ASSERT_EQ(problem->solve(perturbed_costs), solution);
      }
    }
  }
  EXPECT_DOUBLE_EQ(compute_distance_to_degeneracy(*problems::choose(2), Vector{4, 1, 2, 9}, Vector{0, 1, 1, 0}, random),
                   std::sqrt(2));
}

TEST(Degeneracy, SampledDistanceIsUpperBoundAndUsuallyExact) {
  const ProblemPointer enumerated_problem = make_treatment_study(1, 1).problem;
  const OracleOnlyProblem oracle_problem(enumerated_problem);
  Random random(2);
  int exact_match_count = 0;
  for (int trial_index = 0; trial_index < 100; ++trial_index) {
    const Matrix costs = testing::make_normal_matrix(1, 9, random);
    const Vector solution = enumerated_problem->solve(costs.get_row(0));
    const double exact_distance =
        compute_distance_to_degeneracy(*enumerated_problem, costs.get_row(0), solution, random);
    const double upper_bound = compute_distance_to_degeneracy(oracle_problem, costs.get_row(0), solution, random);
    ASSERT_GE(upper_bound, exact_distance - 1e-12);
    exact_match_count += upper_bound < exact_distance + 1e-12 ? 1 : 0;
  }
  EXPECT_GT(exact_match_count, 60);
}

TEST(Degeneracy, CurveIsLinearForUniformGap) {
  Random random(3);
  Trial trial;
  for (int i = 0; i < 2000; ++i) {
    Dataset& dataset = i < 100 ? trial.training_set : trial.test_set;
    const double feature = random.draw_uniform(-1, 1);
    dataset.items.push_back({{feature}, {}, "", ""});
    dataset.labels.emplace_back(Vector{feature, 0});
  }
  const auto curve = compute_near_degeneracy({Schema::numeric(1, 2), problems::choose(), {}}, trial,
                                             testing::make_method_settings("linear", "random"));
  ASSERT_EQ(curve->cumulative_fractions.size(), 20U);
  for (std::size_t i = 0; i < 20; ++i)
    EXPECT_NEAR(curve->cumulative_fractions[i], std::sqrt(2) * curve->distances[i], 0.04);
}

TEST(Margin, QueriesNearTiesAndExploresWithLowProbability) {
  const Schema schema = Schema::numeric(2, 2);
  Learner learner(schema, problems::choose(), testing::make_method_settings("linear", "margin"));
  std::array<double, 2> gap_sums{};
  for (const Step& step : testing::replay_rows(learner, testing::make_linear_stream(schema, 3000, 0.1, 1))) {
    gap_sums.at(step.ticket ? 1 : 0) += std::abs(step.prediction.mean[0] - step.prediction.mean[1]);
  }
  const auto query_count = static_cast<double>(learner.get_status().query_count);
  EXPECT_LT(gap_sums[1] / query_count, 0.35 * gap_sums[0] / (3000 - query_count));
  EXPECT_NEAR(learner.observe({{50, 50}, {}, "", ""}).probability, 0.01, 0.009);
  EXPECT_THROW(Learner(schema, problems::regression(), testing::make_method_settings("linear", "margin")), InputError);
}

}  // namespace
}  // namespace askwhen
