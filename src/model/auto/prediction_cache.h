#pragma once

#include <any>
#include <vector>

#include "askwhen/model.h"
#include "features/point.h"

namespace askwhen {

/// The intermediate values that a prediction stores for posterior computations at the same item.
struct PredictionCache {
  Point point;
  std::vector<float> kernel_row;
};

inline const PredictionCache& get_prediction_cache(const Prediction& prediction) {
  return std::any_cast<const PredictionCache&>(prediction.model_cache);
}

}  // namespace askwhen
