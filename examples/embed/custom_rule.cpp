// Registers a rule that queries every N-th item, and resumes the state file given as the argument.
// Each run observes ten items, and prints the numbers of the queried items.
#include <askwhen/error.h>
#include <askwhen/registry.h>
#include <askwhen/state.h>

#include <iostream>

namespace {

class PeriodicRule : public askwhen::Rule {
 public:
  explicit PeriodicRule(std::uint64_t period) : period_(period) {}

  askwhen::QueryScore assess(const askwhen::QueryContext& /*context*/) override {
    return {.score = ++item_count_ % period_ == 0 ? 1.0 : 0.0};
  }
  void archive(askwhen::Archive& archive) override { archive("item_count", item_count_); }

 private:
  std::uint64_t period_;
  std::uint64_t item_count_ = 0;
};

void register_periodic_rule() {
  askwhen::RuleDescriptor descriptor{.name = "periodic", .help = "every N-th item"};
  descriptor.options = {
      askwhen::RuleOption::define_option<std::uint64_t>("period", "Items per query (10)", askwhen::positive_range)};
  descriptor.create = [](const askwhen::MethodContext& context, askwhen::Model& /*model*/) {
    return std::make_unique<PeriodicRule>(
        context.settings.rule.options.get_value<std::uint64_t>("period").value_or(10));
  };
  askwhen::register_rule(descriptor);
}

void create_state(const std::filesystem::path& state_path) {
  askwhen::Task task;
  task.problem.kind = "regression";
  task.settings.goal.budget = askwhen::LabelCount{100};
  task.settings.rule.name = "periodic";
  task.settings.rule.options.set_value<std::uint64_t>("period", 4);
  askwhen::State(task, askwhen::Schema::numeric(1, 1), askwhen::problems::regression()).save(state_path);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw askwhen::InputError("usage: custom_rule STATE");
  register_periodic_rule();
  if (!std::filesystem::exists(argv[1])) create_state(argv[1]);

  askwhen::State state(argv[1], {.access = askwhen::State::Access::write});
  askwhen::Item item;
  for (int i = 0; i < 10; ++i) {
    item.numbers = {1.0 * i};
    const std::optional<askwhen::Ticket> ticket = state.observe(item).ticket;
    if (!ticket) continue;
    state.commit();
    std::cout << state.get_learner().get_item_count() << '\n';
    state.answer(*ticket, askwhen::Vector{2.0 * i});
  }
  state.close();
} catch (const askwhen::InputError& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
