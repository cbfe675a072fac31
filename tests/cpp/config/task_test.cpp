#include "askwhen/task.h"

#include <unistd.h>

#include <fstream>

#include "problem/assertions.h"

namespace askwhen {
namespace {

class TaskFile : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(directory_); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  void write_file(const std::string& name, const std::string& text) const { std::ofstream(directory_ / name) << text; }
  Task parse_task_text(const std::string& text) const {
    write_file("task.toml", text);
    return read_task(directory_ / "task.toml");
  }

 private:
  std::filesystem::path directory_ = testing::TempDir() + "askwhen-task-" + std::to_string(getpid());
};

TEST_F(TaskFile, EveryTableIsParsedAndRoundTripsThroughJson) {
  write_file("plan.lp", "\\ caf\xE9\nMinimize\n a\nSubject To\n a + b = 1\nEnd\n");
  const Task parsed_task = parse_task_text(
      "\xEF\xBB\xBFlabel = ['a', 'b']\r\nfeatures = 'x_*'\r\nid = 'patient'\r\nseed = 7\r\n"
      "[problem]\r\nkind = 'linear-program'\r\nfile = 'plan.lp'\r\nsense = 'max'\r\n"
      "[model]\r\nridge = 2\r\n[rule]\r\nname = 'iwal'\r\ndelta = 0.05\r\n[goal]\r\nbudget = '7%'\r\nhorizon = "
      "500\r\n");
  for (const Task& task : {parsed_task, parse_task_json(format_task_json(parsed_task))}) {
    EXPECT_THAT(task.roles.features, testing::ElementsAre("x_*"));
    EXPECT_EQ(task.roles.id, "patient");
    EXPECT_EQ(task.settings.seed, 7U);
    EXPECT_EQ(task.settings.model.ridge, 2);
    EXPECT_EQ(task.settings.rule.name, "iwal");
    EXPECT_EQ(task.settings.rule.delta, 0.05);
    EXPECT_EQ(task.settings.rule.slack, std::nullopt);
    EXPECT_EQ(std::get<StreamShare>(task.settings.goal.budget.value_or(LabelCount{})).fraction, 0.07);
    EXPECT_EQ(task.settings.goal.horizon, 500U);
    EXPECT_EQ(make_problem(task.problem, task.roles.label)->solve(Vector{1, 2}), (Vector{0, 1}));
  }
}

TEST_F(TaskFile, CascadeOptionsRoundTripThroughJson) {
  const Task parsed_task = parse_task_text(
      "[goal]\nmax_loss = '5%'\nconfidence = 0.99\nper = 'class'\ncascade = false\n"
      "[rule.shares]\nnorth = 0.75\n'st. ives' = 0.25\n");
  for (const Task& task : {parsed_task, parse_task_json(format_task_json(parsed_task))}) {
    EXPECT_EQ(task.settings.goal.max_loss, 0.05);
    EXPECT_EQ(task.settings.goal.confidence, 0.99);
    EXPECT_EQ(task.settings.goal.per, GroupBy::predicted_class);
    EXPECT_EQ(task.settings.goal.cascade, false);
    EXPECT_EQ(task.settings.rule.shares, (ContextFractions{{"north", 0.75}, {"st. ives", 0.25}}));
  }
}

TEST_F(TaskFile, ErrorsIncludeLocationAndCorrection) {
  const std::vector<std::pair<std::string, std::string>> error_cases = {
      {"\nlable = 'y'", "task.toml, line 2: unknown key 'lable'; did you mean 'label'?"},
      {"[goal]\nbuget = 3", "line 2: unknown key 'goal.buget'; did you mean 'budget'?"},
      {"\n[goals]\nbudget = 3", "line 2: unknown key 'goals'; did you mean 'goal'?"},
      {"budget = 3", "'budget' goes under [goal]"},
      {"[goal]\nseed = 3", "'seed' goes at the top"},
      {"rule = 'iwal'", "'rule' is a table"},
      {"[goal]\nbudget = 0.1", "write \"10%\""},
      {"[goal]\nbudget = 10%", "line 2: budget = 10%: not valid TOML"},
      {"[goal]\nbudget = '101%'", "goal.budget = \"101%\": must be"},
      {"[goal]\nbudget = -1", "goal.budget = -1: must be"},
      {"[goal]\nhorizon = 0", "goal.horizon = 0: must be above 0"},
      {"[model]\nridge = nan", "model.ridge = nan: must be a finite number"},
      {"[rule]\ndelta = 1", "line 2: rule.delta = 1: must be above 0 and below 1"},
      {"label = ['a', 1]", "label = [\"a\",1]: must be"},
      {"id = 2024-01-01", "must be a quoted string"},
      {"[problem]\nkind = 'chose'", "line 2: unknown kind 'chose'; did you mean 'choose'?"},
      {"[problem]\nsense = 'up'", R"(must be "min" or "max")"},
      {"[problem]\ncount = 2\nkind = 'regression'", "line 2: problem.count does not belong to the kind regression"},
      {"[problem]\nfile = 'absent.lp'", "line 2: problem.file = \"absent.lp\": Cannot read"},
      {"[problem]\nfile = '.'", "is a directory"},
  };
  for (const auto& [text, expected_message] : error_cases)
    EXPECT_THAT([&] { parse_task_text(text); }, throws_input_error(expected_message));
  EXPECT_THAT([] { read_task("absent.toml"); }, throws_input_error("cannot read absent.toml: No such file"));
}

TEST(TaskOptions, ParseCommandLineValues) {
  Task task;
  set_task_option(task, "label", "1", "--label");
  set_task_option(task, "label", "2", "--label");
  set_task_option(task, "seed", "18446744073709551615", "--seed");
  set_task_option(task, "goal.budget", "200", "--budget");
  set_task_option(task, "model.ridge", ".5", "--ridge");
  const std::string expected_json =
      R"({"goal":{"budget":200},"label":["1","2"],"model":{"ridge":0.5},"seed":18446744073709551615})";
  EXPECT_EQ(format_task_json(task), expected_json);
  EXPECT_EQ(format_task_json(parse_task_json(expected_json)), expected_json);
  EXPECT_THAT([&] { set_task_option(task, "goal.budget", "0.25", "--budget"); }, throws_input_error("write \"25%\""));
  for (const char* invalid_value : {"%", "", "nan%", "1.5", "ten"}) {
    EXPECT_THAT([&] { set_task_option(task, "goal.budget", invalid_value, "--budget"); },
                throws_input_error("--budget: goal.budget = "));
  }
  EXPECT_THAT([] { parse_task_json("[1"); }, throws_input_error("not a JSON object"));
}

TEST(TaskOptions, BudgetFractionRoundTripsExactly) {
  Random random(3);
  for (int trial_index = 0; trial_index < 200; ++trial_index) {
    const double fraction = random.draw_uniform();
    Task task;
    task.settings.goal.budget = StreamShare{fraction};
    const Budget restored_budget = parse_task_json(format_task_json(task)).settings.goal.budget.value_or(LabelCount{});
    EXPECT_EQ(std::get<StreamShare>(restored_budget).fraction, fraction);
  }
}

TEST(TaskOptions, MakeProblemValidatesOptionsForKind) {
  ProblemSettings settings;
  const auto create_problem = [&] { return make_problem(settings, {"a", "b"}); };
  EXPECT_THAT(create_problem, throws_input_error("--kind"));
  settings.kind = "linear-program";
  EXPECT_THAT(create_problem, throws_input_error("set 'file'"));
  settings.count = 3;
  EXPECT_THAT(create_problem, throws_input_error("set the kind to choose"));
  settings.kind = "choose";
  EXPECT_THAT(create_problem, throws_input_error("at most the number of label columns"));
}

}  // namespace
}  // namespace askwhen
