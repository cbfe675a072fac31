#include <algorithm>
#include <chrono>

#include "askwhen/learner.h"
#include "driver.h"

namespace askwhen::bench {
namespace {

const Case scoring_case("scoring", [] {
  const Matrix features = read_matrix("features");
  const Matrix classes = read_matrix("classes");
  const auto label_count = static_cast<std::size_t>(read_matrix("label_count")(0, 0));
  std::vector<Item> items(features.get_row_count());
  for (std::size_t row = 0; row < items.size(); ++row)
    items[row].numbers.assign(features.get_row(row).begin(), features.get_row(row).end());
  const auto get_label = [&](std::size_t row) { return std::string(classes(0, row) > 0 ? "yes" : "no"); };

  Learner learner(Schema::numeric(features.get_column_count(), 1), problems::classification());
  Matrix answer_latencies;
  for (std::size_t row = 0; row < items.size(); ++row) {
    const std::optional<Ticket> ticket = learner.observe(items[row]).ticket;
    if (!ticket) continue;
    const auto start_time = std::chrono::steady_clock::now();
    learner.answer(*ticket, get_label(row));
    answer_latencies.append_row(
        Vector{std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count()});
    if (answer_latencies.get_row_count() != label_count) continue;

    Snapshot snapshot;
    Archive::make_writer(snapshot)("learner", learner);
    // The restored query count already exceeds this budget, so scoring_learner scores every item but issues no query,
    // and its training set stays constant.
    Settings scoring_settings;
    scoring_settings.goal.budget = StreamShare{1e-6};
    Learner scoring_learner(learner.get_schema(), problems::classification(), scoring_settings);
    Archive::make_reader(snapshot)("learner", scoring_learner);
    write_result("seconds", measure_min_cpu_seconds([&] {
                   for (const Item& item : items) scoring_learner.observe(item);
                 }));
    std::size_t error_count = 0;
    for (std::size_t i = 0; i < items.size(); ++i)
      error_count += scoring_learner.get_class_name(scoring_learner.decide(items[i]).solution) != get_label(i);
    write_result("error_count", static_cast<double>(error_count));
  }
  write_result("answer_latencies", answer_latencies);
});

}  // namespace
}  // namespace askwhen::bench
