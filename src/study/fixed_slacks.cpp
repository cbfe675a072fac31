#include <algorithm>
#include <array>

#include "askwhen/treatment.h"
#include "study/claims.h"
#include "study/estimate.h"
#include "study/experiments.h"
#include "study/run.h"
#include "study/trials.h"

namespace askwhen {
namespace {

/// Multiples of Theorem 1's slack.
constexpr std::array slack_factors{1.0, 1e-2, 1e-3, 1e-4};

/// The measurements at one slack. Each vector has one element per trial.
struct SlackSamples {
  explicit SlackSamples(std::size_t trial_count)
      : regrets(trial_count),
        sequential_regrets(trial_count),
        label_counts(trial_count),
        patient_counts(trial_count),
        floor_fractions(trial_count) {}

  Vector regrets;
  Vector sequential_regrets;
  Vector label_counts;
  Vector patient_counts;
  Vector floor_fractions;
};

/// Returns the fraction of the items in `run` whose query probability was set by the floor.
double compute_floor_fraction(const RunResult& run) {
  const auto metric = std::ranges::find(run.metrics, "items_at_floor", &Metrics::value_type::first);
  return run.metrics.at(static_cast<std::size_t>(metric - run.metrics.begin())).second /
         static_cast<double>(run.item_count);
}

}  // namespace

std::vector<FixedSlackResult> evaluate_fixed_slacks(const ModelSettings& model, const ReproduceOptions& options) {
  const Study study = make_treatment_study(trial_patient_count, trial_patient_count);
  std::vector<SlackSamples> samples_by_slack(slack_factors.size(), SlackSamples(options.trial_count));
  for_each_trial(options, [&](std::size_t trial_index, std::uint64_t seed) {
    const Trial trial = study.make_trial(seed);
    Settings sequential_settings;
    sequential_settings.model = model;
    sequential_settings.rule.name = "always";
    sequential_settings.seed = seed;
    Settings iwal_settings = sequential_settings;
    iwal_settings.rule.name = "iwal";
    for (std::size_t i = 0; i < slack_factors.size(); ++i) {
      iwal_settings.rule.slack = slack_factors.at(i);
      const RunResult run = run_trial(study, trial, iwal_settings, std::array{trial_label_budget});
      SlackSamples& samples = samples_by_slack[i];
      samples.regrets[trial_index] = run.final_loss;
      samples.sequential_regrets[trial_index] =
          run.label_count == 0 ? run.final_loss
                               : run_trial(study, trial, sequential_settings, std::array{run.label_count}).final_loss;
      samples.label_counts[trial_index] = static_cast<double>(run.label_count);
      samples.patient_counts[trial_index] = static_cast<double>(run.item_count);
      samples.floor_fractions[trial_index] = compute_floor_fraction(run);
    }
  });

  const double confidence = options.confidence;
  std::vector<FixedSlackResult> results;
  for (std::size_t i = 0; i < slack_factors.size(); ++i) {
    const SlackSamples& samples = samples_by_slack[i];
    results.push_back({.slack = slack_factors.at(i),
                       .score = {estimate_sample_mean(samples.label_counts, confidence).mean,
                                 estimate_sample_mean(samples.regrets, confidence), samples.regrets},
                       .patient_count = estimate_sample_mean(samples.patient_counts, confidence),
                       .floor_fraction = estimate_sample_mean(samples.floor_fractions, confidence),
                       .sequential_baseline_claim = test_lower_mean("IWAL-PU beats labelling in order", samples.regrets,
                                                                    samples.sequential_regrets, confidence)});
  }
  return results;
}

}  // namespace askwhen
