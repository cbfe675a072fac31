#include "askwhen/posterior.h"

#include "askwhen/model.h"

namespace askwhen {

void Posterior::compute_point_posteriors(std::span<const Prediction> predictions,
                                         std::span<PointPosterior> point_posteriors) const {
  for (std::size_t i = 0; i < predictions.size(); ++i) compute_point_posterior(predictions[i], point_posteriors[i]);
}

}  // namespace askwhen
