#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "askwhen/error.h"
#include "askwhen/state.h"

namespace askwhen {
namespace {

TEST(StoredProgram, LabelsRemainReadableIfTheProgramIsRejected) {
  const std::filesystem::path path = ::testing::TempDir() + "rejected-program-" + std::to_string(getpid());
  Task task;
  task.settings.model.name = "linear";
  task.problem.kind = "linear-program";
  task.problem.file = {"plan.lp", "Minimize\n y_0\nSubject To\n y_0 + y_1 = 1\n"};
  State state(task, Schema::numeric(1, 2), problems::choose());
  Item item;
  item.numbers = {0.5};
  state.teach(item, Vector{1, 2}, "key");
  state.save(path);

  EXPECT_THAT(
      [&] { const State reopened_state(path, {}); },
      ::testing::ThrowsMessage<InputError>(::testing::ContainsRegex("plan.lp, line 4: .*no End.* from export")));
  EXPECT_EQ(State(path, {.loads_learner = false}).find_record("key").value().label, Label(Vector{1, 2}));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace askwhen
