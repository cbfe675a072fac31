#include "math/probabilities.h"

#include <algorithm>
#include <cmath>

namespace askwhen {

// Michelot's algorithm increases `threshold` until Σ max(score − threshold, 0) = 1.
void project_to_simplex(Vector& scores) {
  if (scores.empty()) return;
  double threshold = std::ranges::max(scores) - 1;
  while (true) {
    double sum = -1;
    double active_count = 0;
    for (const double score : scores) {
      if (score < threshold) continue;
      sum += score;
      active_count += 1;
    }
    if (!(sum / active_count > threshold)) break;
    threshold = sum / active_count;
  }
  for (double& score : scores) score = std::max(score - threshold, 0.0);
}

double apply_softmax(std::span<double> scores) {
  if (scores.empty()) return 0;
  const double max_score = std::ranges::max(scores);
  double normalizer = 0;
  for (double& score : scores) normalizer += score = std::exp(score - max_score);
  for (double& score : scores) score /= normalizer;
  return max_score + std::log(normalizer);
}

}  // namespace askwhen
