#include "askwhen/state.h"

#include <gmock/gmock.h>

#include <ctime>

#include "askwhen/error.h"
#include "streams.h"
#include "temporary_file.h"

namespace askwhen {
namespace {

class StateFile : public ::testing::Test {
 protected:
  void create_state_file(const Settings& settings = testing::make_method_settings("linear", "always")) const {
    Task task;
    task.problem.kind = "classification";
    task.settings = settings;
    State(task, Schema::numeric(1, 1), problems::classification()).save(file_.path);
  }
  State open_writer() const { return {file_.path, {.access = State::Access::write}}; }
  State open_reader() const { return {file_.path, {}}; }
  static Item make_item(double x) { return {{x}, {}, "", ""}; }

  void expect_open_error(const std::string& content, const char* expected_message) const {
    file_.write_bytes(content);
    const auto throws_input_error = ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(expected_message));
    EXPECT_THAT([&] { open_writer(); }, throws_input_error);
    EXPECT_THAT([&] { open_reader(); }, throws_input_error);
    EXPECT_TRUE(file_.read_bytes() == content);
  }

  testing::TemporaryFile file_;
};

TEST_F(StateFile, DistinguishesDuplicatesFromCorrectionsAndRetainsOldLabel) {
  create_state_file();
  State state = open_writer();
  const Ticket ticket = state.ask(make_item(1), "row");
  EXPECT_EQ(state.answer(ticket, "cat"), LabelOutcome::added);
  EXPECT_EQ(state.answer(ticket, "cat"), LabelOutcome::duplicate);
  EXPECT_EQ(state.teach(make_item(1), "dog", "row"), LabelOutcome::corrected);
  EXPECT_THROW(state.answer(Ticket{2}, "cat"), InputError);
  EXPECT_THROW(state.answer(ticket, Vector{1}), InputError);
  state.commit();

  const State reader_state = open_reader();
  EXPECT_EQ(reader_state.get_learner().get_status().label_count, 1U);
  EXPECT_EQ(reader_state.get_learner().get_class_name(reader_state.get_learner().decide(make_item(1)).solution), "dog");
  std::vector<Label> replaced_labels;
  reader_state.for_each_replaced_label(
      [&](const Record&, const Label& old_label) { replaced_labels.push_back(old_label); });
  EXPECT_EQ(replaced_labels, std::vector<Label>{"cat"});
}

TEST_F(StateFile, AcceptsLabelForExpiredTicket) {
  create_state_file();
  State state = open_writer();
  state.observe(make_item(1));
  state.ask(make_item(2));
  EXPECT_EQ(state.expire_tickets(std::time(nullptr) - 3600), 0U);
  EXPECT_EQ(state.expire_tickets(std::time(nullptr) + 3600), 2U);
  state.cancel(Ticket{2});
  EXPECT_EQ(state.answer(Ticket{1}, "cat"), LabelOutcome::added);
  EXPECT_THROW(state.cancel(Ticket{1}), InputError);
  state.commit();
  const Status status = open_reader().get_learner().get_status();
  EXPECT_EQ(std::tuple(status.query_count, status.label_count, status.pending_count), std::tuple(2, 1, 0));
  EXPECT_TRUE(open_reader().find_record(Ticket{2}).value_or(Record{}).is_cancelled);
}

TEST_F(StateFile, AllowsOneWriterAndIsolatesUncommittedChanges) {
  create_state_file();
  {
    State state = open_writer();
    EXPECT_THROW(open_writer(), InputError);
    state.teach(make_item(1), "cat");
    EXPECT_EQ(open_reader().get_learner().get_status().label_count, 0U);
    state.commit();
    EXPECT_EQ(open_reader().get_learner().get_status().label_count, 1U);
    EXPECT_THROW(open_reader().teach(make_item(2), "dog"), InputError);
    EXPECT_THROW(open_writer(), InputError);
    state.teach(make_item(2), "dog");
  }
  EXPECT_EQ(open_writer().get_learner().get_status().label_count, 1U);
}

TEST_F(StateFile, RejectsNewerAndCorruptFilesWithoutModifyingThem) {
  create_state_file();
  {
    State state = open_writer();
    state.teach(make_item(1), "aardvark");
    state.commit();
  }
  const std::string valid_bytes = file_.read_bytes();
  const auto replace_byte = [&](std::size_t offset, char byte) {
    return std::string(valid_bytes).replace(offset, 1, 1, byte);
  };
  // The offset of the low byte of `user_version` in the SQLite header.
  constexpr std::size_t user_version_offset = 63;
  expect_open_error(replace_byte(user_version_offset, 3), "upgrade");
  expect_open_error(replace_byte(valid_bytes.find("aardvark"), 'b'), "damaged");
  expect_open_error(replace_byte(valid_bytes.find("classification"), 'k'), "damaged");
  expect_open_error(valid_bytes.substr(0, valid_bytes.size() / 2), "damaged");
  expect_open_error("x,y\n1,2\n", "not an askwhen state");
  expect_open_error("", "not an askwhen state");
}

// Each crash loses the predicted losses of unqueried items, while the journal retains the importance-weighted
// corrections from queried items. The bound must remain valid although only one of those terms is recovered.
TEST_F(StateFile, LossLimitHoldsAcrossCrashesThatLoseItems) {
  Settings settings = testing::make_method_settings("linear", "certified");
  settings.goal.max_loss = 0.1;
  create_state_file(settings);
  Random random(1);
  double total_loss = 0;
  double item_count = 0;
  for (int crash_index = 0; crash_index < 5; ++crash_index) {
    State state = open_writer();
    for (int i = 0; i < 1500; ++i) {
      const double x = random.draw_normal();
      const Label label = x + random.draw_normal() > 0 ? "high" : "low";
      const Step& step = state.observe(make_item(x));
      total_loss += step.ticket ? 0 : state.get_learner().compute_loss(step.solution, label);
      if (step.ticket) state.answer(*step.ticket, label);
      ASSERT_LE(total_loss, 0.1 * ++item_count);
    }
    state.commit();
    EXPECT_LT(state.get_learner().get_status().query_count, state.get_learner().get_item_count());
    const GuaranteeStatus recovered_status = open_reader().get_learner().get_guarantee_statuses().front();
    EXPECT_GE(recovered_status.loss_bound.value_or(0), total_loss / item_count);
  }
}

}  // namespace
}  // namespace askwhen
