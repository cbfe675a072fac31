#pragma once

#include "askwhen/model.h"
#include "model/loss.h"

// The options that are shared by several model descriptors.
namespace askwhen {

inline ModelOption define_loss_option() {
  return ModelOption::define_option(
      &ModelSettings::loss, "loss",
      "What a linear, integer or finite model is fitted to: squared, spo+, absolute, huber or logistic");
}

/// The loss of a finite or integer model: squared for regression and otherwise SPO+, unless `loss` is set.
inline LossPointer make_predictor_loss(const MethodContext& context) {
  const char* default_loss = context.problem->is_regression() ? "squared" : "spo+";
  return make_loss(context.settings.model.loss.value_or(default_loss), context.problem);
}

}  // namespace askwhen
