#include <numeric>

#include "askwhen/learner.h"
#include "driver.h"

namespace askwhen::bench {
namespace {

const Case train_case("train", [] {
  const Matrix features = read_matrix("features");
  const Matrix costs = read_matrix("costs");
  const ProblemPointer problem = read_problem(costs.get_column_count());
  Settings settings;
  settings.model.name = "linear";
  settings.model.loss = "spo+";
  settings.model.ridge = 0;
  settings.rule.name = "always";
  std::vector<Item> items(features.get_row_count());
  for (std::size_t row = 0; row < items.size(); ++row)
    items[row].numbers.assign(features.get_row(row).begin(), features.get_row(row).end());

  std::optional<Learner> learner;
  write_result("seconds", measure_min_cpu_seconds([&] {
                 learner.emplace(Schema::numeric(features.get_column_count(), costs.get_column_count()), problem,
                                 settings);
                 for (std::size_t row = 0; row < items.size(); ++row)
                   learner->teach(items[row], Vector(costs.get_row(row).begin(), costs.get_row(row).end()));
                 learner->finalize_fit();
               }));

  Matrix predictions;
  for (const Item& item : items) predictions.append_row(learner->decide(item).prediction.mean);
  Matrix subgradients;
  const Vector losses = compute_spo_plus_loss(*problem, predictions, costs, subgradients);
  write_result("predictions", predictions);
  write_result("loss", std::reduce(losses.begin(), losses.end()) / static_cast<double>(losses.size()));
});

}  // namespace
}  // namespace askwhen::bench
