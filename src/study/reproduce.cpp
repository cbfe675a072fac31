#include "study/reproduce.h"

#include <algorithm>
#include <stdexcept>

#include "askwhen/treatment.h"
#include "base/format.h"
#include "study/claims.h"
#include "study/experiments.h"

namespace askwhen {
namespace {

/// The claims compare the regret averaged over the label counts that are multiples of this interval.
constexpr std::uint64_t checkpoint_interval = 5;
// Figure 2 shows the distribution of the regret in this range of label counts.
constexpr std::uint64_t min_variance_label_count = 35;
constexpr std::uint64_t max_variance_label_count = 37;

/// Returns `options` with a progress callback that maps [0, 1] to [`start`, `end`].
ReproduceOptions rescale_progress(ReproduceOptions options, double start, double end) {
  if (options.report_progress) {
    options.report_progress = [report_total = options.report_progress, start, end](double fraction) {
      report_total(start + (end - start) * fraction);
    };
  }
  return options;
}

ComparedMethod make_compared_method(const char* rule_name, const ModelSettings& model) {
  ComparedMethod method{.name = rule_name, .settings = {}};
  method.settings.model = model;
  method.settings.rule.name = rule_name;
  return method;
}

CompareOptions make_figure_options(const ModelSettings& model, const ReproduceOptions& options) {
  CompareOptions figure_options;
  figure_options.baseline_model = model;
  figure_options.budget = LabelCount{trial_label_budget};
  figure_options.baseline_budget_factor = 1;
  figure_options.trial_count = options.trial_count;
  figure_options.seed = options.seed;
  figure_options.confidence = options.confidence;
  figure_options.thread_count = options.thread_count;
  figure_options.report_progress = options.report_progress;
  for (std::uint64_t label_count = 1; label_count <= trial_label_budget; ++label_count) {
    if (label_count % checkpoint_interval == 0 ||
        (label_count >= min_variance_label_count && label_count <= max_variance_label_count)) {
      figure_options.checkpoints.push_back(label_count);
    }
  }
  return figure_options;
}

/// Returns each trial's regret, averaged over the label counts that are multiples of `checkpoint_interval`.
Vector compute_mean_regrets(const LearningCurve& curve) {
  if (!curve.unreached_checkpoints.empty()) {
    throw std::runtime_error(std::format("the {} rule did not reach {} labels in every trial, so it cannot be compared",
                                         curve.name, curve.unreached_checkpoints.front()));
  }
  Vector means(curve.final_score.trial_losses.size());
  for (const Score& score : curve.scores) {
    if (static_cast<std::uint64_t>(score.label_count) % checkpoint_interval != 0) continue;
    for (std::size_t i = 0; i < means.size(); ++i)
      means[i] += score.trial_losses[i] * checkpoint_interval / trial_label_budget;
  }
  return means;
}

/// Restricts `curve` to the label counts of Figure 2, and renames it to `curve_name`.
LearningCurve extract_variance_curve(LearningCurve curve, std::string curve_name) {
  curve.name = std::move(curve_name);
  std::erase_if(curve.scores, [](const Score& score) {
    return score.label_count < min_variance_label_count || score.label_count > max_variance_label_count;
  });
  return curve;
}

std::vector<Claim> evaluate_figure_claims(const PaperFigures& figures, double confidence) {
  const auto compute_rule_regrets = [&](std::string_view rule_name) {
    return compute_mean_regrets(
        *std::ranges::find(figures.rule_comparison.method_curves, rule_name, &LearningCurve::name));
  };
  const Vector iwal_regrets = compute_rule_regrets("iwal");
  Claim variance_claim = test_lower_mean("SPO+ varies less than squared",
                                         compute_variance_contributions(figures.loss_curves.front().scores),
                                         compute_variance_contributions(figures.loss_curves.back().scores), confidence);
  // Two trials have equal squared deviations from their mean, so the interval always has zero width.
  if (iwal_regrets.size() == 2) variance_claim.outcome = ClaimOutcome::inconclusive;
  return {
      test_lower_mean("IWAL-PU beats labelling in order", iwal_regrets, compute_rule_regrets("always"), confidence),
      test_lower_mean("IWAL-PU beats margin", iwal_regrets, compute_rule_regrets("margin"), confidence),
      test_equivalence("iwal-direction comes close to it", compute_rule_regrets("iwal-direction"), iwal_regrets,
                       confidence),
      test_equivalence("iwal-density comes close to it", compute_rule_regrets("iwal-density"), iwal_regrets,
                       confidence),
      variance_claim,
  };
}

}  // namespace

PaperFigures compute_paper_figures(const ModelSettings& model, const ReproduceOptions& options) {
  CompareOptions figure_options = make_figure_options(model, options);
  for (const char* rule_name : {"iwal", "always", "margin", "iwal-direction", "iwal-density"}) {
    figure_options.methods.push_back(make_compared_method(rule_name, model));
  }
  // The last method is iwal with the other loss, which only Figure 2 uses.
  const bool uses_spo_plus = model.loss == "spo+";
  figure_options.methods.push_back(make_compared_method("iwal", model));
  figure_options.methods.back().settings.model.loss = uses_spo_plus ? "squared" : "spo+";

  PaperFigures figures;
  figures.model = model;
  figures.rule_comparison = compare(make_treatment_study(trial_patient_count, trial_patient_count), figure_options);
  std::vector<LearningCurve>& curves = figures.rule_comparison.method_curves;
  figures.loss_curves = {extract_variance_curve(uses_spo_plus ? curves.front() : curves.back(), "spo+"),
                         extract_variance_curve(uses_spo_plus ? curves.back() : curves.front(), "squared")};
  curves.pop_back();
  figures.claims = evaluate_figure_claims(figures, options.confidence);
  return figures;
}

TreatmentReproduction reproduce_treatment(const ReproduceOptions& options) {
  // The integer model's hypothesis class has coefficients of at most this magnitude.
  constexpr int max_integer_coefficient = 10;
  ModelSettings integer_model;
  integer_model.name = "integer";
  integer_model.loss = "spo+";
  integer_model.bound = max_integer_coefficient;
  ModelSettings ridge_model;
  ridge_model.name = "linear";
  ridge_model.loss = "squared";
  return {.integer_model_figures = compute_paper_figures(integer_model, rescale_progress(options, 0, 0.3)),
          .fixed_slack_results = evaluate_fixed_slacks(integer_model, rescale_progress(options, 0.3, 0.5)),
          .ridge_model_figures = compute_paper_figures(ridge_model, rescale_progress(options, 0.5, 0.7)),
          .convergence_rates = measure_convergence_rates(rescale_progress(options, 0.7, 0.98)),
          .follow_up_results = compare_follow_ups(rescale_progress(options, 0.98, 1))};
}

}  // namespace askwhen
