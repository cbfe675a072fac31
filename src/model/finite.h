#pragma once

#include "model/predictor_class.h"

namespace askwhen {

/// Predicts with the candidate in the confidence set that has the lowest weighted loss. The first candidate is used
/// until a label arrives.
class FiniteModel : public PredictorClass {
 public:
  /// Throws InputError if `candidates` is empty, or if a candidate's shape or coefficients are invalid.
  FiniteModel(const Schema& schema, const Problem& problem, LossPointer loss, std::vector<Matrix> candidates);

  void learn(const Example& example) override;
  void archive(Archive& archive) override;
  double compute_log_class_size() const override;
  bool is_exact() const override { return true; }
  const Matrix& get_best_predictor() const override { return get_member(best_index_); }

 private:
  std::uint64_t best_index_ = 0;
};

}  // namespace askwhen
