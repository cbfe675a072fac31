#include <cmath>
#include <ctime>
#include <random>

#include "askwhen/learner.h"
#include "driver.h"

namespace askwhen::bench {
namespace {

constexpr std::size_t feature_count = 100;
constexpr std::size_t segment_count = 10;

// Items are generated one at a time, so that peak memory measures only the learner.
const Case scale_case("scale", [] {
  const auto item_count = static_cast<std::size_t>(read_matrix("item_count")(0, 0));
  Settings settings;
  settings.goal.budget = StreamShare{0.05};
  Learner learner(Schema::numeric(feature_count, 1), problems::classification(), settings);
  std::mt19937_64 rng(135);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Item item;
  item.numbers.resize(feature_count);
  Matrix segment_metrics;
  for (std::size_t segment_index = 0; segment_index < segment_count; ++segment_index) {
    const std::clock_t start_clock = std::clock();
    double error_count = 0;
    for (std::size_t i = 0; i < item_count / segment_count; ++i) {
      double score = 0;
      for (double& number : item.numbers) score += 0.1 * (number = uniform(rng));
      score += 2 * item.numbers[0] * item.numbers[1] + 0.5 * std::sin(3 * item.numbers[2]) + 0.1 * uniform(rng);
      const std::string label = score > 0 ? "yes" : "no";
      const Step& step = learner.observe(item);
      error_count += learner.get_class_name(step.solution) != label;
      if (step.ticket) learner.answer(*step.ticket, label);
    }
    const auto seconds = static_cast<double>(std::clock() - start_clock) / CLOCKS_PER_SEC;
    segment_metrics.append_row(Vector{seconds, error_count, static_cast<double>(learner.get_status().label_count)});
  }
  write_result("segment_metrics", segment_metrics);
});

}  // namespace
}  // namespace askwhen::bench
