#include "study/degeneracy.h"

#include <algorithm>
#include <cmath>

#include "askwhen/learner.h"
#include "problem/alternative_solutions.h"

namespace askwhen {

std::optional<NearDegeneracy> compute_near_degeneracy(const Study& study, const Trial& trial,
                                                      const Settings& settings) {
  // The function is evaluated at every fifth percentile of the distances.
  constexpr std::size_t quantile_count = 20;
  if (!study.problem->has_vertices()) return std::nullopt;
  Learner learner(study.schema, study.problem, settings);
  for (std::size_t i = 0; i < std::min<std::size_t>(trial.training_set.size(), max_degeneracy_label_count); ++i) {
    learner.teach(trial.training_set.items[i], trial.training_set.labels[i]);
  }
  learner.finalize_fit();

  Random random(settings.seed);
  Vector distances;
  for (const Item& item : trial.test_set.items) {
    const Decision decision = learner.decide(item);
    distances.push_back(
        compute_distance_to_degeneracy(*study.problem, decision.prediction.mean, decision.solution, random));
  }
  std::ranges::sort(distances);
  NearDegeneracy curve;
  curve.is_exact = has_exact_alternatives(*study.problem);
  for (std::size_t i = 1; i <= quantile_count; ++i) {
    const double distance = distances[(i * distances.size() - 1) / quantile_count];
    if (std::isinf(distance) || (!curve.distances.empty() && distance == curve.distances.back())) continue;
    const auto cumulative_count = std::ranges::upper_bound(distances, distance) - distances.begin();
    curve.distances.push_back(distance);
    curve.cumulative_fractions.push_back(static_cast<double>(cumulative_count) / static_cast<double>(distances.size()));
  }
  return curve;
}

}  // namespace askwhen
