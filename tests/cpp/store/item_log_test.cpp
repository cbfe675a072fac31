// Tests that a loss limit keeps one confidence sequence through kills, power losses and damaged item logs. A state that
// is destroyed without `close` leaves the same files as a killed process.
#include <gtest/gtest.h>

#include <fstream>
#include <optional>

#include "askwhen/state.h"
#include "store/database.h"
#include "streams.h"
#include "temporary_file.h"

namespace askwhen {
namespace {

class LossLimitRecovery : public ::testing::Test {
 protected:
  static constexpr double max_loss = 0.1;

  static State make_temporary_state(std::uint64_t seed) {
    Task task;
    task.problem.kind = "classification";
    task.settings = testing::make_method_settings("linear", "certified");
    task.settings.goal.max_loss = max_loss;
    task.settings.seed = seed;
    return {task, Schema::numeric(1, 1), problems::classification()};
  }

  void SetUp() override { create_state_file(0); }

  void create_state_file(std::uint64_t seed) {
    std::filesystem::remove(file_.path);
    make_temporary_state(seed).save(file_.path);
    random_ = Random(seed + 1);
    served_loss_ = 0;
    served_count_ = 0;
    has_exceeded_limit_ = false;
  }

  State open_writer() const { return {file_.path, {.access = State::Access::write}}; }

  /// Serves one item, whose class is the sign of `slope`·x plus noise, and returns its step. Commits nothing.
  Step serve_item(State& state, double slope = 8) {
    const double x = random_.draw_normal();
    const Label label = slope * x + random_.draw_normal() > 0 ? "high" : "low";
    Step step = state.observe({{x}, {}, "", ""});
    served_loss_ += step.ticket ? 0 : state.get_learner().compute_loss(step.solution, label);
    has_exceeded_limit_ |= served_loss_ > max_loss * static_cast<double>(++served_count_);
    if (step.ticket) state.answer(*step.ticket, label);
    return step;
  }

  void serve_items(State& state, int item_count, double slope = 8) {
    for (int i = 0; i < item_count; ++i) serve_item(state, slope);
    state.commit();
  }

  static GuaranteeStatus get_guarantee(const State& state) {
    return state.get_learner().get_guarantee_statuses().front();
  }
  static double get_total_bound(const State& state) {
    const GuaranteeStatus status = get_guarantee(state);
    return status.loss_bound.value_or(0) * static_cast<double>(status.item_count);
  }

  /// Serves a warm-up, a checkpoint and `logged_item_count` more items, and returns the bound at the kill.
  double serve_until_killed(int logged_item_count) {
    State state = open_writer();
    serve_items(state, 800);
    state.save_checkpoint();
    serve_items(state, logged_item_count);
    return get_total_bound(state);
  }

  void flip_log_byte(std::streamoff offset) const {
    std::fstream log(file_.get_log_path(), std::ios::in | std::ios::out | std::ios::binary);
    const int byte = log.seekg(offset).get();
    log.seekp(offset).put(static_cast<char>(~byte));
  }

  /// Returns the number of seeds for which the served loss ever exceeds the limit.
  int count_violations(int seed_count) {
    constexpr int kill_interval = 200;
    constexpr int process_count = 16;
    int violation_count = 0;
    std::uint64_t query_count = 0;
    double total_loss = 0;
    for (int seed = 0; seed < seed_count; ++seed) {
      create_state_file(static_cast<std::uint64_t>(seed));
      for (int i = 0; i < process_count; ++i) {
        State state = open_writer();
        // After the drift, the model is confidently wrong.
        serve_items(state, kill_interval, i < process_count / 2 ? 8 : -8);
      }
      violation_count += has_exceeded_limit_ ? 1 : 0;
      total_loss += served_loss_;
      query_count += open_writer().get_learner().get_status().query_count;
    }
    const double item_count = static_cast<double>(seed_count) * kill_interval * process_count;
    RecordProperty("violation_count", violation_count);
    RecordProperty("query_rate", std::to_string(static_cast<double>(query_count) / item_count));
    RecordProperty("served_loss", std::to_string(total_loss / item_count));
    EXPECT_LT(static_cast<double>(query_count), 0.8 * item_count);
    return violation_count;
  }

  testing::TemporaryFile file_;
  Random random_{0};
  double served_loss_ = 0;
  std::uint64_t served_count_ = 0;
  bool has_exceeded_limit_ = false;
};

TEST_F(LossLimitRecovery, KillsChangeNeitherQueriesNorBound) {
  State reference_state = make_temporary_state(0);
  serve_items(reference_state, 1200);
  create_state_file(0);
  for (int i = 0; i < 6; ++i) {
    State state = open_writer();
    serve_items(state, 200);
  }
  const State reader(file_.path, {});
  EXPECT_EQ(get_guarantee(reader).query_count, get_guarantee(reference_state).query_count);
  EXPECT_EQ(get_total_bound(reader), get_total_bound(reference_state));
  EXPECT_LT(get_guarantee(reader).query_count, 900U);
}

TEST_F(LossLimitRecovery, HoldsWithKillsAndDrift) { EXPECT_EQ(count_violations(3), 0); }

TEST_F(LossLimitRecovery, DISABLED_HoldsWithKillsAndDriftIn95PercentOf200Runs) { EXPECT_LE(count_violations(200), 10); }

TEST_F(LossLimitRecovery, RebuiltModelKeepsBound) {
  const double expected_bound = serve_until_killed(200);
  Database(file_.path, "").execute("DROP TABLE cache");
  EXPECT_EQ(get_total_bound(open_writer()), expected_bound);
}

TEST_F(LossLimitRecovery, PartialLastRecordCostsNothing) {
  const double expected_bound = serve_until_killed(50);
  std::ofstream(file_.get_log_path(), std::ios::app) << "partial";
  State state = open_writer();
  EXPECT_EQ(get_total_bound(state), expected_bound);
  serve_items(state, 10);
  EXPECT_EQ(State(file_.path, {}).get_learner().get_item_count(), 860U);
}

TEST_F(LossLimitRecovery, RebootCountsRestOfReservationAtMaximumLoss) {
  constexpr std::streamoff boot_id_offset = 8;
  const double bound_at_kill = serve_until_killed(50);
  flip_log_byte(boot_id_offset);
  const double recovered_bound = get_total_bound(open_writer());
  EXPECT_GT(recovered_bound, bound_at_kill);
  // The maximum reservation is 32 items plus an eighth of the allowed loss.
  EXPECT_LE(recovered_bound, bound_at_kill + 32 + max_loss * 850 / 8);
  EXPECT_EQ(get_total_bound(open_writer()), recovered_bound);
}

TEST_F(LossLimitRecovery, MissingOrCorruptLogRaisesBoundAndKeepsLabels) {
  for (const bool is_missing : {true, false}) {
    create_state_file(0);
    const double bound_at_kill = serve_until_killed(50);
    const Status status_at_kill = State(file_.path, {}).get_learner().get_status();
    if (is_missing) std::filesystem::remove(file_.get_log_path());
    if (!is_missing) flip_log_byte(100);
    State state = open_writer();
    EXPECT_GT(get_total_bound(state), bound_at_kill);
    EXPECT_EQ(state.get_learner().get_status().label_count, status_at_kill.label_count);
    serve_items(state, 2500);
    EXPECT_LT(state.get_learner().get_status().query_count, status_at_kill.query_count + 2000);
    EXPECT_FALSE(has_exceeded_limit_);
  }
}

TEST_F(LossLimitRecovery, ItemsServedAfterUncommittedLabelsAreCounted) {
  double bound_at_kill = 0;
  {
    State state = open_writer();
    serve_items(state, 800);
    state.save_checkpoint();
    for (bool has_query = false; true;) {
      const bool is_queried = serve_item(state).ticket.has_value();
      if (has_query && !is_queried) break;
      has_query |= is_queried;
    }
    bound_at_kill = get_total_bound(state);
  }
  const State state = open_writer();
  EXPECT_EQ(state.get_learner().get_item_count(), served_count_);
  EXPECT_GE(get_total_bound(state), bound_at_kill);
  EXPECT_TRUE(get_guarantee(state).is_satisfied);
  EXPECT_TRUE(state.list_pending_tickets().empty());
}

TEST_F(LossLimitRecovery, LeasedTicketIsWithdrawnOnlyAfterItsWriterHasExited) {
  const State::Opening opening{.access = State::Access::shared};
  std::optional<State> owner(std::in_place, file_.path, opening);
  owner->run_update([&] {
    owner->lease_ticket(owner->observe({{1.0}, {}, "", ""}).ticket.value());
    owner->observe({{2.0}, {}, "", ""});
  });
  EXPECT_EQ(State(file_.path, opening).list_pending_tickets().size(), 2U);
  owner.reset();
  const State state(file_.path, opening);
  EXPECT_EQ(state.list_pending_tickets(), std::vector{Ticket{2}});
  EXPECT_EQ(get_total_bound(state), 1);
}

}  // namespace
}  // namespace askwhen
