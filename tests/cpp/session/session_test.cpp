#include "session/session.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "base/format.h"
#include "session/atomic_batch.h"
#include "session/notes.h"
#include "session/replay.h"

namespace askwhen {
namespace {

/// Provides a state file whose rule queries every item.
class SessionTest : public testing::Test {
 protected:
  SessionTest() {
    Task task;
    task.problem.kind = "regression";
    task.settings.model.name = "linear";
    task.settings.rule.name = "always";
    const Schema schema = Schema::numeric(1, 1);
    State(task, schema, make_problem(task.problem, schema.labels)).save(state_path);
    item.numbers = {1};
  }
  ~SessionTest() override {
    for (const char* suffix : {"", "-log"}) std::filesystem::remove(state_path + suffix);
  }

  void observe_and_commit(Session& session) const {
    session.update_state([&](State& state) {
      state.observe(item);
      return Durability::committed;
    });
  }

  std::size_t count_committed_tickets() const { return State(state_path, {}).list_pending_tickets().size(); }

  static std::size_t count_pending_tickets(Session& session) {
    return session.read_state([](const State& state) { return state.list_pending_tickets().size(); });
  }

  const std::string state_path = std::format("{}askwhen_session_{}.db", testing::TempDir(), getpid());
  Item item;
};

TEST_F(SessionTest, GroupCommitStoresEveryConcurrentUpdate) {
  constexpr std::size_t thread_count = 8;
  Session session(state_path, {.mode = Session::Mode::server});
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < thread_count; ++i) threads.emplace_back([&] { observe_and_commit(session); });
  threads.clear();
  EXPECT_EQ(count_committed_tickets(), thread_count);
}

TEST_F(SessionTest, EmbeddedSessionsShareStateButNotWithServer) {
  Session first_session(state_path, {});
  Session second_session(state_path, {});
  observe_and_commit(first_session);
  observe_and_commit(second_session);
  EXPECT_EQ(count_pending_tickets(first_session), 2U);
  {
    Session server_session(state_path, {.mode = Session::Mode::server});
    EXPECT_THROW(observe_and_commit(first_session), InputError);
    observe_and_commit(server_session);
    EXPECT_EQ(count_pending_tickets(first_session), 3U);
  }
  observe_and_commit(first_session);
  EXPECT_EQ(count_committed_tickets(), 4U);
}

TEST_F(SessionTest, InvalidReplayRowRejectsBatchBeforeAnyChange) {
  Session session(state_path, {});
  const auto replay_invalid_batch = [&](State& state) {
    replay_batch(state, std::vector{item, item}, std::vector<Label>{Vector{1}, Vector{1, 2}}, 0);
    return Durability::committed;
  };
  EXPECT_THROW(session.update_state(replay_invalid_batch), InputError);
  EXPECT_EQ(session.read_state([](const State& state) { return state.get_learner().get_item_count(); }), 0U);
}

TEST_F(SessionTest, PartialBatchRollsBackToLastCommitInBothModes) {
  const auto apply_failing_batch = [&](State& state) {
    const auto observe_or_throw = [&](std::size_t i) {
      if (i == 1) throw InputError("limit exceeded");
      state.observe(item);
    };
    apply_atomic_batch(2, [](std::size_t) {}, observe_or_throw);
    return Durability::committed;
  };
  for (std::size_t expected_count = 0; const Session::Mode mode : {Session::Mode::embedded, Session::Mode::server}) {
    Session session(state_path, {.mode = mode});
    observe_and_commit(session);
    EXPECT_THROW(session.update_state(apply_failing_batch), PartialBatchError);
    EXPECT_EQ(count_pending_tickets(session), ++expected_count);
  }
}

TEST_F(SessionTest, ServerModeReportsFailureAsStorageErrorAndReopens) {
  std::string rollback_cause;
  const auto record_cause = [&](const std::string& cause) { rollback_cause = cause; };
  Session session(state_path, {.mode = Session::Mode::server, .on_rollback = record_cause});
  const auto observe_and_throw = [&](State& state) -> Durability {
    state.observe(item);
    throw std::runtime_error("disk full");
  };
  EXPECT_THROW(session.update_state(observe_and_throw), StorageError);
  EXPECT_EQ(rollback_cause, "disk full");
  observe_and_commit(session);
  EXPECT_EQ(count_committed_tickets(), 1U);
}

TEST_F(SessionTest, NotesKeepTheirStoredTextFormat) {
  State state(state_path, {.access = State::Access::write});
  EXPECT_FALSE(read_import_loss(state));
  write_import_loss(state, {.row_count = 12, .mean_loss = 0.25});
  EXPECT_EQ(state.get_note("last_taught"), "12 0.25");
  EXPECT_EQ(read_import_loss(state).value().mean_loss, 0.25);
  state.set_note("pool_scale", "1e+16");
  EXPECT_EQ(read_pool_learning_curve(state).value().scale, 1e16);
}

}  // namespace
}  // namespace askwhen
