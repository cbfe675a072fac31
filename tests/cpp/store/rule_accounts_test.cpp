// Tests that a rule's accounts remain valid after a label correction or a crash.
#include <gtest/gtest.h>

#include "askwhen/state.h"
#include "model/predictor_class.h"
#include "model_rule_pairs.h"
#include "temporary_file.h"

namespace askwhen {
namespace {

class RuleAccounts : public ::testing::Test {
 protected:
  RuleAccounts() {
    schema_.context = "site";
    for (std::size_t i = 0; i < dataset_.size(); ++i) dataset_.items[i].context = std::to_string(i % 3);
  }

  State make_state(const Settings& settings) const {
    Task task;
    task.settings = settings;
    return {task, schema_, problems::regression()};
  }

  /// Streams up to `end_index`, answers every query except ticket 1, and returns the last ticket answered.
  Ticket process_items_until(State& state, std::size_t end_index) const {
    Ticket last_ticket{};
    for (std::size_t i = state.get_learner().get_item_count(); i < end_index; ++i) {
      const std::optional<Ticket> ticket = state.observe(dataset_.items[i]).ticket;
      if (ticket && *ticket != Ticket{1}) state.answer(last_ticket = *ticket, dataset_.labels[i]);
    }
    return last_ticket;
  }

  static void correct_label(State& state, Ticket ticket, double offset) {
    Vector label = std::get<Vector>(state.find_record(ticket).value().label.value());
    label[0] += offset;
    ASSERT_EQ(state.answer(ticket, label), LabelOutcome::corrected);
    state.commit();
  }

  static double get_balance(const State& state) { return state.get_learner().get_rule().get_metrics().at(0).second; }

  Schema schema_ = Schema::numeric(3, 3);
  Dataset dataset_ = testing::make_linear_stream(schema_, 400, 0.3, 1);
};

TEST_F(RuleAccounts, NegligibleCorrectionPreservesLedger) {
  State state = make_state(testing::make_method_settings("linear", "ledger"));
  State reference_state = make_state(testing::make_method_settings("linear", "ledger"));
  process_items_until(reference_state, 300);
  correct_label(state, process_items_until(state, 300), 1e-9);
  EXPECT_NEAR(get_balance(state), get_balance(reference_state), 1e-6);
  EXPECT_TRUE(state.get_learner().get_guarantee_statuses().front().is_satisfied);
  for (std::size_t i = 300; i < 303; ++i) {
    EXPECT_NEAR(state.get_learner().decide(dataset_.items[i]).solution[0],
                reference_state.get_learner().decide(dataset_.items[i]).solution[0], 1e-6);
    EXPECT_NEAR(state.observe(dataset_.items[i]).probability, reference_state.observe(dataset_.items[i]).probability,
                1e-3);
  }
}

TEST_F(RuleAccounts, CorrectionDoesNotIncreaseLedgerBalance) {
  State state = make_state(testing::make_method_settings("linear", "ledger"));
  const Ticket ticket = process_items_until(state, 300);
  const double initial_balance = get_balance(state);
  correct_label(state, ticket, 100);
  EXPECT_NEAR(get_balance(state), initial_balance, 1e-6);
}

TEST_F(RuleAccounts, LedgerAcceptsFirstLabelOfContextAfterCorrection) {
  dataset_.items[0].context = "rare";
  State state = make_state(testing::make_method_settings("linear", "ledger"));
  correct_label(state, process_items_until(state, 100), 1e-9);
  EXPECT_EQ(state.answer(Ticket{1}, dataset_.labels[0]), LabelOutcome::added);
  const GuaranteeStatus rare_context_status = state.get_learner().get_guarantee_statuses().at(1);
  EXPECT_EQ(std::pair(rare_context_status.group, rare_context_status.item_count),
            std::pair(std::string("rare"), std::uint64_t{1}));
}

TEST_F(RuleAccounts, BreakEvenGuaranteeHoldsAfterCrashLosesItems) {
  dataset_ = testing::make_linear_stream(schema_, 1500, 100, 1);
  for (std::size_t i = 0; i < dataset_.size(); ++i) {
    dataset_.items[i].context = std::to_string(i % 3);
    // Losses near their upper bound make the epoch rule's query rates decrease early.
    for (double& number : std::get<Vector>(dataset_.labels[i])) number = std::copysign(1.0, number);
  }
  for (const Settings& settings :
       {testing::make_method_settings("linear", "ledger"), testing::make_short_epoch_settings()}) {
    const testing::TemporaryFile file;
    make_state(settings).save(file.path);
    State writer_state(file.path, {.access = State::Access::write, .problem = problems::regression()});
    process_items_until(writer_state, dataset_.size());
    writer_state.commit();
    const State journal_only_state(file.path, {.problem = problems::regression()});
    const GuaranteeStatus expected_status = writer_state.get_learner().get_guarantee_statuses().front();
    const GuaranteeStatus recovered_status = journal_only_state.get_learner().get_guarantee_statuses().front();
    EXPECT_LT(recovered_status.query_count, recovered_status.item_count);
    EXPECT_TRUE(recovered_status.is_satisfied);
    EXPECT_EQ(recovered_status.item_count, journal_only_state.get_learner().get_item_count());
    EXPECT_NEAR(recovered_status.served_loss.value_or(0) / expected_status.served_loss.value_or(0), 1, 0.05);
  }
}

TEST_F(RuleAccounts, FiniteModelPreservesItemCountAfterCorrection) {
  State state = make_state(testing::make_finite_settings(0.02));
  const Ticket ticket = process_items_until(state, 300);
  const auto& model = dynamic_cast<const PredictorClass&>(state.get_learner().get_model());
  correct_label(state, ticket, 1e-9);
  EXPECT_EQ(model.get_item_count(), 300U);
}

}  // namespace
}  // namespace askwhen
