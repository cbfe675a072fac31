// Tests that writers which share a file, or are killed, continue one learner exactly, for every model and rule.
#include <array>

#include "askwhen/state.h"
#include "model_rule_pairs.h"
#include "temporary_file.h"

namespace askwhen {
namespace {

class StateSharing : public testing::ModelRulePairTest {};

TEST_P(StateSharing, AlternatingAndKilledWritersMatchOneUnbrokenLearner) {
  constexpr std::size_t item_count = 45;
  constexpr std::size_t kill_interval = 20;
  const Dataset dataset = make_stream(1);
  Task task;
  task.settings = GetParam().settings;
  State reference_state(task, make_schema(), make_test_problem());
  const testing::TemporaryFile file;
  reference_state.save(file.path);

  const State::Opening opening{.access = State::Access::shared, .problem = make_test_problem()};
  std::array writers{State(file.path, opening), State(file.path, opening)};
  State reader(file.path, {.problem = make_test_problem()});
  for (std::size_t i = 0; i < item_count; ++i) {
    // Replacing a writer without closing it has the same effect on the files as a kill.
    if (i % kill_interval == kill_interval - 1) writers[0] = State(file.path, opening);
    State& observer = writers[i / 3 % 2];
    State& answerer = writers[i / 2 % 2];
    const Step expected_step = reference_state.observe(dataset.items[i]);
    Step step;
    observer.run_update([&] { step = observer.observe(dataset.items[i]); });
    ASSERT_EQ(step.ticket, expected_step.ticket);
    ASSERT_EQ(step.probability, expected_step.probability);
    ASSERT_EQ(step.prediction.mean, expected_step.prediction.mean);
    if (!step.ticket) continue;
    reference_state.answer(*step.ticket, dataset.labels[i]);
    answerer.run_update([&] { answerer.answer(*step.ticket, dataset.labels[i]); });
  }
  reader.refresh();
  EXPECT_EQ(reader.get_learner().get_item_count(), item_count);
  EXPECT_EQ(reader.get_learner().decide(dataset.items[item_count]).prediction.mean,
            reference_state.get_learner().decide(dataset.items[item_count]).prediction.mean);
}

INSTANTIATE_TEST_SUITE_P(Pairs, StateSharing, ::testing::ValuesIn(testing::make_model_rule_pairs()),
                         [](const auto& test_info) { return test_info.param.name; });

}  // namespace
}  // namespace askwhen
