#include "model/finite.h"

#include <algorithm>
#include <cmath>

#include "askwhen/error.h"
#include "base/format.h"
#include "model/model_options.h"

namespace askwhen {
namespace {

/// Feature magnitudes are at most 1e100, so this limit keeps the square of a prediction finite.
constexpr double max_candidate_coefficient = 1e30;

}  // namespace

FiniteModel::FiniteModel(const Schema& schema, const Problem& problem, LossPointer loss, std::vector<Matrix> candidates)
    : PredictorClass("finite", schema, problem, std::move(loss)) {
  if (candidates.empty()) {
    throw InputError("the finite model requires at least one predictor; set model.candidates");
  }
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const Matrix& candidate = candidates[i];
    if (candidate.get_row_count() != schema.features.size() + 1 ||
        candidate.get_column_count() != schema.labels.size()) {
      throw InputError(std::format(
          "model.candidates: candidate {} is {} by {}, but must have {} rows (the intercept, then each feature) and {} "
          "column(s), one for each label column",
          i + 1, candidate.get_row_count(), candidate.get_column_count(), schema.features.size() + 1,
          schema.labels.size()));
    }
    if (!std::ranges::all_of(candidate.get_elements(),
                             [](double coefficient) { return std::abs(coefficient) <= max_candidate_coefficient; })) {
      throw InputError(
          std::format("model.candidates: candidate {} must contain only finite numbers within ±1e30", i + 1));
    }
  }
  Vector total_losses(candidates.size());
  set_members(std::move(candidates), std::move(total_losses));
}

void FiniteModel::learn(const Example& example) {
  accumulate_losses(example);
  best_index_ = find_min_loss_index();
}

double FiniteModel::compute_log_class_size() const { return std::log(static_cast<double>(get_member_count())); }

void FiniteModel::archive(Archive& archive) {
  PredictorClass::archive(archive);
  archive("best_index", best_index_);
}

ModelDescriptor describe_finite_model() {
  const auto create_model = [](const MethodContext& context) {
    return std::make_unique<FiniteModel>(context.schema, *context.problem, make_predictor_loss(context),
                                         context.settings.model.candidates);
  };
  return {
      .name = "finite",
      .help = "a list of linear predictors",
      .options = {define_loss_option(), ModelOption::define_option(&ModelSettings::candidates, "candidates",
                                                                   "A JSON file with the finite model's predictors")},
      .create = create_model,
      .default_rule = "iwal"};
}

}  // namespace askwhen
