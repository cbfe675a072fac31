// Tests State::configure in the middle of a stream, starting from every model and rule.
#include <gtest/gtest.h>

#include "askwhen/state.h"
#include "model_rule_pairs.h"
#include "temporary_file.h"

namespace askwhen {
namespace {

class Reconfiguration : public testing::ModelRulePairTest {
 protected:
  static constexpr std::size_t change_index = 100;

  /// Returns a state in which the first query, and every query of the last 20 items, is pending.
  State make_state(const Settings& settings) const {
    Task task;
    task.settings = settings;
    State state(task, make_schema(), make_test_problem());
    for (std::size_t i = 0; i < change_index; ++i) {
      const std::optional<Ticket> ticket = state.observe(data_.items[i]).ticket;
      if (ticket > Ticket{1} && i + 20 < change_index) state.answer(*ticket, data_.labels[i]);
    }
    return state;
  }

  std::vector<Step> finish_stream(State& state) const {
    for (const Ticket ticket : state.list_pending_tickets())
      state.answer(ticket, data_.labels[state.find_record(ticket).value().item_number - 1]);
    std::vector<Step> steps;
    for (std::size_t i = change_index; i < 2 * change_index; ++i) {
      steps.push_back(state.observe(data_.items[i]));
      if (steps.back().ticket) state.answer(*steps.back().ticket, data_.labels[i]);
    }
    return steps;
  }

  void expect_change_keeps_facts(const Settings& old_settings, const Settings& new_settings) const {
    State state = make_state(old_settings);
    const Status old_status = state.get_learner().get_status();
    Task changes;
    changes.settings = apply_defaults(new_settings);
    state.configure(changes);
    EXPECT_EQ(state.get_task().settings.rule.name, new_settings.rule.name);
    EXPECT_EQ(state.get_task().settings.model.name, new_settings.model.name);
    const Status status = state.get_learner().get_status();
    EXPECT_EQ(
        std::tuple(status.item_count, status.query_count, status.label_count, status.pending_count),
        std::tuple(old_status.item_count, old_status.query_count, old_status.label_count, old_status.pending_count));

    const testing::TemporaryFile file;
    state.save(file.path);
    State reopened_state(file.path, {.access = State::Access::write, .problem = make_test_problem()});
    expect_equal_steps(finish_stream(reopened_state), finish_stream(state));
    EXPECT_EQ(state.get_learner().get_status().label_count, state.get_learner().get_status().query_count);
    for (const GuaranteeStatus& guarantee : state.get_learner().get_guarantee_statuses()) {
      EXPECT_LE(guarantee.item_count, change_index);
      EXPECT_TRUE(guarantee.is_satisfied);
    }
  }

  const Dataset data_ = make_stream(1);
  const Settings other_settings_ = testing::make_method_settings("ogd", "random", StreamShare{0.5});
};

TEST_P(Reconfiguration, ChangeToTheseSettingsKeepsEveryLabelAndTicket) {
  expect_change_keeps_facts(other_settings_, GetParam().settings);
}

TEST_P(Reconfiguration, ChangeFromTheseSettingsKeepsEveryLabelAndTicket) {
  expect_change_keeps_facts(GetParam().settings, other_settings_);
}

TEST_P(Reconfiguration, EmptyChangeLeavesTheStreamIdentical) {
  State state = make_state(GetParam().settings);
  State unchanged_state = make_state(GetParam().settings);
  state.configure({});
  expect_equal_steps(finish_stream(state), finish_stream(unchanged_state));
}

INSTANTIATE_TEST_SUITE_P(Pairs, Reconfiguration, ::testing::ValuesIn(testing::make_model_rule_pairs()),
                         [](const auto& test_info) { return test_info.param.name; });

}  // namespace
}  // namespace askwhen
