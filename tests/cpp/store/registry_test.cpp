// Tests a user-defined model and rule that use only the public headers.
#include "askwhen/registry.h"

#include <gmock/gmock.h>

#include "askwhen/error.h"
#include "askwhen/state.h"
#include "temporary_file.h"

namespace askwhen {
namespace {

/// Predicts the mean label.
class MeanModel : public Model {
 public:
  static inline std::uint32_t layout_version = 1;
  static inline int learn_call_count = 0;

  void predict(const Item& /*item*/, Prediction& prediction) const override {
    prediction.mean = {sum_ / std::max(count_, 1.0)};
  }
  void learn(const Example& example) override {
    ++learn_call_count;
    sum_ += example.target[0];
    count_ += 1;
  }
  void archive(Archive& archive) override { archive("sum", sum_)("count", count_); }
  ArchiveLayout get_layout() const override { return {StorageTier::cache, layout_version}; }

 private:
  double sum_ = 0;
  double count_ = 0;
};

/// Queries every `stride`-th item. Layout version 1 stored the item count negated.
class StrideRule : public Rule {
 public:
  static inline std::uint32_t layout_version = 1;

  explicit StrideRule(std::uint64_t stride) : stride_(static_cast<std::int64_t>(stride)) {}

  QueryScore assess(const QueryContext& /*context*/) override {
    return {.score = ++item_count_ % stride_ == 0 ? 1.0 : 0.0};
  }
  void archive(Archive& archive) override {
    const std::int64_t sign = std::min(archive.get_layout_version(), layout_version) == 1 ? -1 : 1;
    std::int64_t stored_count = sign * item_count_;
    archive("item_count", stored_count);
    item_count_ = sign * stored_count;
  }
  ArchiveLayout get_layout() const override { return {StorageTier::account, layout_version}; }

 private:
  std::int64_t stride_;
  std::int64_t item_count_ = 0;
};

RuleDescriptor describe_stride_rule() {
  return {.name = "stride",
          .help = "every N-th item",
          .options = {RuleOption::define_option<std::uint64_t>("stride", "The number of items per query (2)",
                                                               positive_range)},
          .create =
              [](const MethodContext& context, Model&) {
                return std::make_unique<StrideRule>(
                    context.settings.rule.options.get_value<std::uint64_t>("stride").value_or(2));
              },
          .sets_query_rate = [](const RuleSettings&) { return true; }};
}

class MethodRegistration : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    register_model({.name = "mean", .help = "the mean label", .create = [](const MethodContext&) {
                      return std::make_unique<MeanModel>();
                    }});
    register_rule(describe_stride_rule());
  }

  /// Saves a state after items 1 to 7, whose labels are their numbers. Items 3 and 6 are queried.
  MethodRegistration() {
    MeanModel::layout_version = StrideRule::layout_version = 1;
    task_ = parse_task_json(
        R"({"problem":{"kind":"regression"},"model":{"name":"mean"},"rule":{"name":"stride","stride":3}})");
    State state(task_, schema_, problems::regression());
    for (int number = 1; number <= 7; ++number) {
      if (const auto ticket = state.observe(item_).ticket) state.answer(*ticket, Vector{1.0 * number});
    }
    state.save(file_.path);
    MeanModel::learn_call_count = 0;
  }

  void expect_stream_continues() const {
    State state(file_.path, {.access = State::Access::write});
    EXPECT_EQ(state.get_learner().decide(item_).solution, Vector{4.5});
    EXPECT_FALSE(state.observe(item_).ticket);
    EXPECT_EQ(state.observe(item_).ticket, Ticket{3});
  }

  void expect_settings_error(const char* message) const {
    EXPECT_THAT([&] { make_parts(schema_, problems::regression(), task_.settings); },
                ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(message)));
  }

  const Schema schema_ = Schema::numeric(1, 1);
  const Item item_{{0}, {}, "", ""};
  Task task_;
  testing::TemporaryFile file_;
};

TEST_F(MethodRegistration, StateRestoresRegisteredMethodsAndTheirOptions) {
  expect_stream_continues();
  EXPECT_EQ(MeanModel::learn_call_count, 0);
}

TEST_F(MethodRegistration, NewCacheLayoutRebuildsTheModelFromTheLabels) {
  MeanModel::layout_version = 2;
  expect_stream_continues();
  EXPECT_EQ(MeanModel::learn_call_count, 2);
}

TEST_F(MethodRegistration, NewAccountLayoutLoadsTheOlderVersion) {
  StrideRule::layout_version = 2;
  expect_stream_continues();
}

TEST_F(MethodRegistration, AccountWithANewerLayoutIsRejected) {
  StrideRule::layout_version = 2;
  State(file_.path, {.access = State::Access::write}).close();
  StrideRule::layout_version = 1;
  EXPECT_THAT([&] { State(file_.path, {}); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("layout version 2")));
}

TEST_F(MethodRegistration, OptionsAreValidatedFromTheDescriptor) {
  EXPECT_THROW(set_task_option(task_, "rule.stride", "0", "--stride"), InputError);
  task_.settings.rule.options.set_value<std::uint64_t>("stride", 0);
  expect_settings_error("rule.stride = 0: must be above 0");
  task_.settings.rule.options.set_value<double>("stride", 3);
  expect_settings_error("declared type");
  task_.settings.rule.options.set_value<std::uint64_t>("stride", 3);
  task_.settings.rule.name = "random";
  expect_settings_error("set rule.name to stride");
  task_.settings.rule.options.set_value<std::uint64_t>("strid", 3);
  expect_settings_error("did you mean 'stride'?");
}

TEST_F(MethodRegistration, ConflictingNamesAreRejected) {
  RuleDescriptor descriptor = describe_stride_rule();
  EXPECT_THROW(register_rule(descriptor), InputError);
  descriptor.name = "other";
  for (const char* option_name : {"stride", "budget", "name"}) {
    descriptor.options = {RuleOption::define_option<double>(option_name, "")};
    EXPECT_THROW(register_rule(descriptor), InputError) << option_name;
  }
}

}  // namespace
}  // namespace askwhen
