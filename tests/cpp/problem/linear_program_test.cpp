#include <cmath>
#include <thread>

#include "problem/assertions.h"

namespace askwhen {
namespace {

ProblemPointer make_lp_problem(const std::string& text, const std::vector<std::string>& label_columns = {"a", "b", "c"},
                               std::optional<Sense> sense = {}) {
  return problems::linear_program({"plan.lp", text}, label_columns, sense);
}

// The vertices of this program are integral, because its constraint matrix is totally unimodular.
constexpr const char* continuous_lp_text =
    "Minimize\n 9 a - 0.25 v\nSubject To\n v + c + b + a <= 2\n a + b >= 1\n"
    "Bounds\n a <= 1\n b <= 1\n c <= 1\n v <= 1\nEnd\n";

std::string make_integer_lp_text(const std::string& integer_variables) {
  return "Maximize\n 0.5 v\nSubject To\n 2 c + 3 b + 2 a + 2 v <= 7\n a - b >= -1\n v - c = 0\nGeneral\n" +
         integer_variables + "\nEnd\n";
}

std::vector<Vector> enumerate_integer_points() {
  return enumerate_grid_points(4, 4, [](const Vector& point) {
    return 2 * point[0] + 3 * point[1] + 2 * point[2] + 2 * point[3] <= 7 && point[0] - point[1] >= -1 &&
           point[2] == point[3];
  });
}

TEST(LinearProgram, ContinuousMatchesBruteForce) {
  const auto points = enumerate_grid_points(4, 2, [](const Vector& point) {
    return point[0] + point[1] + point[2] + point[3] <= 2 && point[0] + point[1] >= 1;
  });
  for (const Sense sense : {Sense::min, Sense::max}) {
    const auto problem = make_lp_problem(continuous_lp_text, {"a", "b", "c"}, sense);
    EXPECT_THAT(problem->get_auxiliary_variables(), testing::ElementsAre("v"));
    EXPECT_THAT(problem->get_auxiliary_coefficients(), testing::ElementsAre(-0.25));
    ASSERT_NE(problem->get_vertices(), nullptr);
    EXPECT_EQ(problem->get_vertices()->get_row_count(), points.size());
    expect_matches_brute_force(*problem, points, 40);
  }
}

TEST(LinearProgram, EnumeratesSmallIntegerPrograms) {
  const auto problem = make_lp_problem(make_integer_lp_text("a b c v"));
  EXPECT_EQ(problem->get_sense(), Sense::max);
  ASSERT_NE(problem->get_vertices(), nullptr);
  EXPECT_EQ(problem->get_vertices()->get_row_count(), enumerate_integer_points().size());
  expect_matches_brute_force(*problem, enumerate_integer_points(), 100);
}

TEST(LinearProgram, MixedIntegerSolutionsAreIntegralAndMatchBruteForce) {
  const auto problem = make_lp_problem(make_integer_lp_text("a b c"));
  EXPECT_EQ(problem->get_vertices(), nullptr);
  expect_matches_brute_force(*problem, enumerate_integer_points(), 15);
  Random random(2);
  for (int trial = 0; trial < 15; ++trial) {
    const Vector solution = problem->solve(draw_random_costs(random, 3));
    for (const double value : VectorView(solution).first(3)) {
      EXPECT_TRUE(value == std::round(value) && !std::signbit(value));
    }
  }
}

TEST(LinearProgram, SolvesLargeIntegerProgramsWithoutEnumeration) {
  const auto problem = make_lp_problem("Minimize\n a\nSubject To\n a + b + c <= 1000\nGeneral\n a b c\nEnd");
  EXPECT_EQ(problem->get_vertices(), nullptr);
  EXPECT_EQ(problem->solve(Vector{1, -2, -1}), (Vector{0, 1000, 0}));
}

TEST(LinearProgram, SolutionsAreIndependentOfCallOrderAndThread) {
  for (const std::string& text : {std::string(continuous_lp_text), make_integer_lp_text("a b c")}) {
    const auto problem = make_lp_problem(text);
    const auto costs = enumerate_grid_points(3, 3, [](Vector& point) {
      for (double& cost : point) cost -= 1;
      return true;
    });
    std::vector<Vector> expected_solutions(costs.size());
    std::ranges::transform(costs, expected_solutions.begin(), [&](const Vector& row) { return problem->solve(row); });
    const auto verify_in_reverse_order = [&] {
      for (std::size_t i = costs.size(); i-- > 0;) EXPECT_EQ(problem->solve(costs[i]), expected_solutions[i]);
    };
    const std::jthread first_thread(verify_in_reverse_order);
    const std::jthread second_thread(verify_in_reverse_order);
  }
}

TEST(LinearProgram, SolutionsAreInvariantToCostScale) {
  const auto problem = make_lp_problem("Minimize\n a\nSubject To\n a + b + c = 1\nEnd");
  for (const double scale : {1e-15, 1.0, 1e25}) {
    EXPECT_EQ(problem->solve(Vector{3 * scale, scale, 2 * scale}), (Vector{0, 1, 0}));
    EXPECT_EQ(problem->solve(Vector{3 * scale, 2 * scale, scale}), (Vector{0, 0, 1}));
  }
}

TEST(LinearProgram, SolvesBadlyScaledProgramsExactly) {
  const auto maximize_variable_a = [](const std::string& constraints) {
    return make_lp_problem("Minimize\n v\nSubject To\n" + constraints + "\nEnd", {"a"})->solve(Vector{-1})[0];
  };
  EXPECT_DOUBLE_EQ(maximize_variable_a(" a <= 0.05\nBounds\n -1e13 <= v <= 0"), 0.05);
  EXPECT_DOUBLE_EQ(maximize_variable_a(" a + v <= 1\nBounds\n a <= 5e-10"), 5e-10);
  EXPECT_DOUBLE_EQ(maximize_variable_a(" a + 1e10 v <= 2"), 2);
}

TEST(LinearProgram, BatchSolutionsMatchSingleRowSolutions) {
  for (const std::string& text : {std::string(continuous_lp_text), make_integer_lp_text("a b c")}) {
    const auto problem = make_lp_problem(text);
    Random random(3);
    Matrix costs;
    for (int i = 0; i < 11; ++i) costs.append_row(draw_random_costs(random, 3));
    const Matrix solutions = problem->solve(costs);
    for (std::size_t i = 0; i < costs.get_row_count(); ++i) {
      EXPECT_THAT(problem->solve(costs.get_row(i)), testing::ElementsAreArray(solutions.get_row(i)));
    }
  }
}

TEST(LinearProgram, ParsesEncodingAndSyntaxVariants) {
  const std::string crlf_text_with_bom = "\xEF\xBB\xBFMaximize\r\n b\r\nSubject To\r\n a + b <= 1\r\nEnd\r\n";
  EXPECT_EQ(make_lp_problem(crlf_text_with_bom, {"a", "b"})->solve(Vector{2, 1}), (Vector{1, 0}));
  EXPECT_THAT(problems::read_variable_names({"PLAN.LP", crlf_text_with_bom}), testing::ElementsAre("b", "a"));
  const std::string mps_text =
      "NAME plan\nROWS\n N cost\n E one\nCOLUMNS\n a cost 1 one 1\n b one 1\nRHS\n rhs one 1\nENDATA\n";
  EXPECT_EQ(problems::linear_program({"plan.mps", mps_text}, {"b", "a"})->solve(Vector{2, 1}), (Vector{0, 1}));
  EXPECT_EQ(make_lp_problem("Minimize\n a + b\nBinary\n a b\nEnd", {"a", "b"})->solve(Vector{-1, 1}), (Vector{1, 0}));
  const std::string alternate_syntax_text =
      "\\* nan *\\\nMIN\n a + 5\ns.t.\n flow: 1e+0 a - b >= -1\n - a >= -2e0\nBounds\n -inf <= b <= 3\n 1 <= a\nEND";
  EXPECT_EQ(make_lp_problem(alternate_syntax_text, {"a"})->solve(Vector{-1})[0], 2);
  const std::string long_name(2000, 'x');
  EXPECT_THAT(problems::read_variable_names({"plan.lp", "Minimize\n " + long_name + "\nEnd"}),
              testing::ElementsAre(long_name));
}

TEST(LinearProgram, RejectsInvalidFilesWithoutWritingToStdout) {
  const std::vector<std::pair<std::string, std::string>> test_cases = {
      {" \r\n", "plan.lp: the file is empty"},
      {"what a fine day\n", "plan.lp, line 1: 'what' is an invalid objective sense"},
      {"\\ Nothing yet\n", "plan.lp: no variables"},
      {"\\ A plan\nMaximze\n a\nSubject To\n a <= 1\nEnd", "line 2: 'Maximze' is an invalid objective sense"},
      {"Minimize\n a\nSubject To\n a + nan b <= 1\nEnd", "line 4: expected a variable after '+', but found 'nan'"},
      {"Minimize\n a\nSubject To\n a + 3 <= 4\nEnd", "line 4: '3' is a constant on the left"},
      {"Minimize\n a\nSubject To\n a <= 1\n a + b <= what\n b <= 1\nEnd\n", "plan.lp, line 5: expected a number"},
      {"Minimize\n a + [ a^2 ] / 2\nSubject To\n a <= 1\nEnd", "quadratic"},
      {"Minimize\n a\nSubject To\n a <= 1\n a >= 2\nEnd", "plan.lp: the program is infeasible"},
      {"Minimize\n a\nSubject To\n 2 a = 1\nGeneral\n a\nEnd", "infeasible"},
      {"Minimize\n a\nSubject To\n a >= 1\nEnd", "'a' is unbounded above"},
      {"Minimize\n a\nSubject To\n a <= 1\nBounds\n a free\nGeneral\n a\nEnd", "'a' is unbounded below"},
      {"Minimize\n a - v\nSubject To\n a <= 1\n v - a >= 0\nEnd", "plan.lp: the program is unbounded"},
      {"Minimize\n b\nSubject To\n b <= 1\nEnd", "plan.lp: no variable is named 'a'"},
  };
  testing::internal::CaptureStdout();
  std::string failures;
  for (const auto& [text, expected_message] : test_cases) {
    testing::StringMatchResultListener listener;
    const auto load_program = [&] { make_lp_problem(text, {"a"}); };
    if (!testing::ExplainMatchResult(throws_input_error(expected_message), load_program, &listener)) {
      failures += text + listener.str() + "\n";
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(failures, "");
  EXPECT_THAT([] { problems::read_variable_names({"plan.txt", continuous_lp_text}); },
              throws_input_error(".lp or .mps"));
  EXPECT_THAT([] { problems::read_variable_names({"plan.mps", "what a fine day"}); },
              throws_input_error("an MPS file has"));
  EXPECT_THAT([] { make_lp_problem(continuous_lp_text)->solve(Vector{1, 2}); }, throws_input_error("expected 3 costs"));
}

}  // namespace
}  // namespace askwhen
