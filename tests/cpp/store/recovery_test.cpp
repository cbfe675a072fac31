// Tests crash recovery and label correction for every combination of a model and a rule.
#include "askwhen/state.h"
#include "model_rule_pairs.h"
#include "temporary_file.h"

namespace askwhen {
namespace {

class StateRecovery : public testing::ModelRulePairTest {
 protected:
  static State make_temporary_state() {
    Task task;
    task.settings = GetParam().settings;
    return {task, make_schema(), make_test_problem()};
  }

  void process_items_until(State& state, std::size_t end_index) const {
    for (std::size_t i = state.get_learner().get_item_count(); i < end_index; ++i) {
      if (const auto ticket = state.observe(dataset_.items[i]).ticket) state.answer(*ticket, dataset_.labels[i]);
    }
  }

  static constexpr std::size_t final_item_count = 120;
  const Dataset dataset_ = make_stream(1);
  testing::TemporaryFile file_;
};

TEST_P(StateRecovery, RecoveryPreservesLabelsAndIsExactWithItemSource) {
  State reference_state = make_temporary_state();
  process_items_until(reference_state, 20);
  reference_state.save(file_.path);
  State::Opening opening{.access = State::Access::write, .problem = make_test_problem()};
  Status status_at_crash;
  {
    State crashing_state(file_.path, opening);
    process_items_until(crashing_state, 100);
    crashing_state.commit();
    status_at_crash = crashing_state.get_learner().get_status();
  }
  const std::string file_bytes = file_.read_bytes();
  {
    State journal_only_state(file_.path, opening);
    EXPECT_EQ(journal_only_state.get_learner().get_status().query_count, status_at_crash.query_count);
    EXPECT_EQ(journal_only_state.get_learner().get_status().label_count, status_at_crash.label_count);
    EXPECT_LE(journal_only_state.get_learner().get_item_count(), status_at_crash.item_count);
    process_items_until(journal_only_state, final_item_count);
  }
  file_.write_bytes(file_bytes);
  opening.source = [&](const State&, std::uint64_t item_number) { return &dataset_.items[item_number - 1]; };
  State exact_state(file_.path, opening);
  process_items_until(exact_state, final_item_count);
  process_items_until(reference_state, final_item_count);
  EXPECT_EQ(exact_state.get_learner().get_status().query_count, reference_state.get_learner().get_status().query_count);
  expect_equal_steps({{exact_state.observe(dataset_.items[final_item_count])}},
                     {{reference_state.observe(dataset_.items[final_item_count])}});
}

TEST_P(StateRecovery, PredictionIsIndependentOfReplacedLabel) {
  std::vector<Vector> predictions;
  for (const std::size_t error_variant : {1, 2}) {
    State state = make_temporary_state();
    for (std::size_t i = 0; i < 30; ++i) state.teach(dataset_.items[i], dataset_.labels[i]);
    const Label incorrect_label =
        GetParam().is_classification ? Label(error_variant == 1 ? "10" : "12") : Vector(3, 50.0 * error_variant);
    state.teach(dataset_.items[30], incorrect_label, "row");
    // This second label ensures a correction even if `incorrect_label` equals the true label of item 30.
    state.teach(dataset_.items[31], GetParam().is_classification ? Label("typo") : incorrect_label, "other row");
    state.teach(dataset_.items[30], dataset_.labels[30], "row");
    state.teach(dataset_.items[31], dataset_.labels[31], "other row");
    state.commit();
    EXPECT_EQ(state.get_learner().get_status().label_count, 32U);
    predictions.push_back(state.get_learner().decide(dataset_.items[30]).prediction.mean);
    process_items_until(state, 10);
  }
  EXPECT_EQ(predictions[0], predictions[1]);
}

INSTANTIATE_TEST_SUITE_P(Pairs, StateRecovery, ::testing::ValuesIn(testing::make_model_rule_pairs()),
                         [](const auto& test_info) { return test_info.param.name; });

}  // namespace
}  // namespace askwhen
