#include "askwhen/compare.h"

#include <algorithm>
#include <cmath>

#include "askwhen/compare_parts.h"
#include "askwhen/error.h"
#include "base/format.h"
#include "math/moments.h"
#include "math/parallel.h"
#include "study/degeneracy.h"
#include "study/estimate.h"
#include "study/label_saving.h"
#include "study/run.h"
#include "study/shared_progress.h"
#include "study/trial_result.h"

namespace askwhen {
namespace {

using Checkpoints = std::vector<std::uint64_t>;

/// Bounds the run time and the memory of the per-trial results.
constexpr std::uint64_t max_trial_count = 1000;

// Each checkpoint evaluates the entire test set, so these values trade the resolution of a curve against run time.
/// The default checkpoints are above the budget divided by this ratio.
constexpr double checkpoint_range_ratio = 12;
constexpr int default_checkpoint_count = 8;
/// The number of the baseline's checkpoints beyond the budget.
constexpr int extended_checkpoint_count = 6;

/// Returns a geometric sequence of `step_count` terms in (`start`, `end`], rounded to integers and without duplicates.
Checkpoints make_geometric_checkpoints(double start, std::uint64_t end, int step_count) {
  Checkpoints checkpoints;
  for (int i = 1; i <= step_count; ++i) {
    const double label_count =
        std::round(start * std::pow(static_cast<double>(end) / start, static_cast<double>(i) / step_count));
    if (label_count > (checkpoints.empty() ? start : static_cast<double>(checkpoints.back()))) {
      checkpoints.push_back(static_cast<std::uint64_t>(label_count));
    }
  }
  return checkpoints;
}

/// Converts `budget` to a label count in [1, `row_count`].
std::uint64_t compute_label_budget(const Budget& budget, std::uint64_t row_count) {
  const auto* absolute_budget = std::get_if<LabelCount>(&budget);
  const std::uint64_t label_count = absolute_budget != nullptr
                                        ? absolute_budget->label_count
                                        : static_cast<std::uint64_t>(std::round(std::get<StreamShare>(budget).fraction *
                                                                                static_cast<double>(row_count)));
  if (label_count == 0) {
    throw InputError(std::format("the budget allows 0 labels for {} training rows; increase the budget", row_count));
  }
  return std::min(label_count, row_count);
}

/// Validates `options`, and returns a comparison that has its sizes and budget but no curves.
Comparison initialize_comparison(const Study& study, const CompareOptions& options) {
  if (options.trial_count < min_sample_size || options.trial_count > max_trial_count) {
    throw InputError(std::format("a comparison requires from {} to {} seeds, not {}", min_sample_size, max_trial_count,
                                 options.trial_count));
  }
  validate_confidence_level(options.confidence);
  const Trial sample_trial = study.make_trial(options.seed);
  if (sample_trial.test_set.size() == 0) throw InputError("the test set of a trial must not be empty");
  Comparison comparison;
  comparison.loss_name = get_loss_name(*study.problem);
  comparison.training_row_count = sample_trial.training_set.size();
  comparison.test_row_count = sample_trial.test_set.size();
  comparison.budget = compute_label_budget(options.budget, comparison.training_row_count);
  comparison.trial_count = options.trial_count;
  comparison.confidence = options.confidence;
  return comparison;
}

/// Sets `curve.recent_loss` and `curve.expected_loss_reduction` to the means of the learners' estimates in `runs`.
void average_learner_estimates(LearningCurve& curve, std::span<const RunResult> runs) {
  Moments point_estimates;
  Moments lower_bounds;
  Moments upper_bounds;
  Moments loss_reductions;
  std::uint64_t item_count = 0;
  for (const RunResult& run : runs) {
    if (run.status.expected_loss_reduction) loss_reductions.add_sample(*run.status.expected_loss_reduction);
    const std::optional<LossEstimate>& loss = run.status.recent_loss;
    if (!loss) continue;
    point_estimates.add_sample(loss->mean);
    lower_bounds.add_sample(loss->lower_bound);
    upper_bounds.add_sample(loss->upper_bound);
    item_count += loss->item_count;
    ++curve.loss_estimate_count;
  }
  // A forecast that exceeds either measurement of the loss is impossible, and is omitted.
  if (loss_reductions.sample_count > 0 && loss_reductions.mean < curve.final_score.loss.mean &&
      (curve.loss_estimate_count == 0 || loss_reductions.mean < point_estimates.mean))
    curve.expected_loss_reduction = loss_reductions.mean;
  if (curve.loss_estimate_count == 0) return;
  curve.recent_loss =
      LossEstimate{point_estimates.mean, lower_bounds.mean, upper_bounds.mean, item_count / curve.loss_estimate_count};
}

/// A method with its checkpoints and its run in each trial.
struct MethodEvaluation {
  ComparedMethod method;
  Checkpoints checkpoints;
  std::vector<RunResult> runs;
};

LearningCurve compute_learning_curve(const MethodEvaluation& evaluation, double confidence) {
  const auto& [method, checkpoints, runs] = evaluation;
  LearningCurve curve;
  curve.name = method.name;
  for (std::size_t i = 0; i < checkpoints.size(); ++i) {
    Vector losses;
    for (const RunResult& run : runs) {
      if (i < run.checkpoint_losses.size()) losses.push_back(run.checkpoint_losses[i]);
    }
    // A mean over only the trials that reached the checkpoint would have selection bias.
    if (losses.size() < runs.size()) {
      curve.unreached_checkpoints.push_back(checkpoints[i]);
    } else {
      curve.scores.push_back({static_cast<double>(checkpoints[i]), estimate_sample_mean(losses, confidence), losses});
    }
  }
  for (const RunResult& run : runs) {
    curve.final_score.label_count += static_cast<double>(run.label_count);
    curve.final_score.trial_losses.push_back(run.final_loss);
  }
  curve.final_score.label_count /= static_cast<double>(runs.size());
  curve.final_score.loss = estimate_sample_mean(curve.final_score.trial_losses, confidence);
  if (curve.scores.empty() || curve.scores.back().label_count < curve.final_score.label_count)
    curve.scores.push_back(curve.final_score);
  average_learner_estimates(curve, runs);
  return curve;
}

/// Returns an evaluation for each method, then one for the baseline with the same budget, then one for the baseline
/// with an extended budget if there are enough rows. A single extended run would reach the budget early in the stream,
/// having observed fewer unlabelled items than the methods.
std::vector<MethodEvaluation> plan_evaluations(const CompareOptions& options, const Comparison& comparison) {
  const auto budget = static_cast<double>(comparison.budget);
  const Checkpoints checkpoints =
      options.checkpoints.empty()
          ? make_geometric_checkpoints(budget / checkpoint_range_ratio, comparison.budget, default_checkpoint_count)
          : options.checkpoints;
  if (checkpoints.front() == 0 || checkpoints.back() != comparison.budget ||
      std::ranges::adjacent_find(checkpoints, std::greater_equal()) != checkpoints.end()) {
    throw InputError(std::format("the checkpoints must be positive, strictly increasing, and end at the budget of {}",
                                 comparison.budget));
  }
  const std::uint64_t extended_budget =
      std::min(comparison.budget * options.baseline_budget_factor, comparison.training_row_count);
  const ComparedMethod baseline = make_baseline_method(options);

  const std::vector<RunResult> runs(options.trial_count);
  std::vector<MethodEvaluation> evaluations;
  evaluations.reserve(options.methods.size() + 2);
  for (const ComparedMethod& method : options.methods) evaluations.push_back({method, checkpoints, runs});
  evaluations.push_back({baseline, checkpoints, runs});
  if (extended_budget > comparison.budget) {
    evaluations.push_back(
        {baseline, make_geometric_checkpoints(budget, extended_budget, extended_checkpoint_count), runs});
  }
  return evaluations;
}

/// Concatenates the curves of the baseline's `evaluations`, which are in order of increasing budget.
LearningCurve merge_baseline_curves(std::span<const MethodEvaluation> evaluations, double confidence) {
  LearningCurve baseline = compute_learning_curve(evaluations.front(), confidence);
  for (const MethodEvaluation& evaluation : evaluations.subspan(1)) {
    const LearningCurve extension = compute_learning_curve(evaluation, confidence);
    for (const Score& score : extension.scores) {
      if (score.label_count > baseline.scores.back().label_count) baseline.scores.push_back(score);
    }
    baseline.unreached_checkpoints.append_range(extension.unreached_checkpoints);
  }
  return baseline;
}

TrialResult run_evaluations(const Study& study, const CompareOptions& options,
                            std::span<const MethodEvaluation> evaluations, std::size_t trial_index,
                            const std::stop_token& stop_token, SharedProgress& progress) {
  const std::uint64_t seed = derive_trial_seed(options.seed, trial_index);
  const Trial trial = study.make_trial(seed);
  TrialResult result;
  for (const MethodEvaluation& evaluation : evaluations) {
    Settings settings = evaluation.method.settings;
    settings.seed = seed;
    result.runs.push_back(
        run_trial(study, trial, settings, evaluation.checkpoints, stop_token, progress.make_job_callback()));
  }
  const Settings& baseline_settings = evaluations.back().method.settings;
  result.initial_loss = compute_initial_loss(study, trial, baseline_settings);
  if (trial_index == 0) result.near_degeneracy = compute_near_degeneracy(study, trial, baseline_settings);
  return result;
}

/// Completes a `comparison` from `initialize_comparison` with the statistics of `results`.
Comparison aggregate_results(Comparison comparison, const CompareOptions& options,
                             std::span<const TrialResult> results) {
  std::vector<MethodEvaluation> evaluations = plan_evaluations(options, comparison);
  Vector initial_losses;
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (std::size_t j = 0; j < evaluations.size(); ++j) evaluations[j].runs[i] = results[i].runs.at(j);
    initial_losses.push_back(results[i].initial_loss);
  }
  comparison.near_degeneracy = results.front().near_degeneracy;
  comparison.initial_loss = estimate_sample_mean(initial_losses, options.confidence);
  const std::size_t method_count = options.methods.size();
  comparison.baseline_curve = merge_baseline_curves(std::span(evaluations).subspan(method_count), options.confidence);
  for (const MethodEvaluation& evaluation : std::span(evaluations).first(method_count)) {
    LearningCurve curve = compute_learning_curve(evaluation, options.confidence);
    curve.label_saving = compute_label_saving(comparison.baseline_curve.scores, curve.final_score, options.confidence);
    comparison.method_curves.push_back(std::move(curve));
  }
  return comparison;
}

}  // namespace

CompareOptions make_compare_options(const Settings& settings, const std::vector<std::string>& rule_names) {
  const Settings resolved_settings = apply_defaults(settings);
  CompareOptions options;
  options.baseline_model = resolved_settings.model;
  options.budget = resolved_settings.goal.budget.value_or(options.budget);
  options.seed = settings.seed;
  for (const std::string& rule_name :
       rule_names.empty() ? std::vector{resolved_settings.rule.name.value()} : rule_names) {
    if (rule_name == "random" || std::ranges::contains(options.methods, rule_name, &ComparedMethod::name)) continue;
    options.methods.push_back({rule_name, rule_names.size() > 1 ? replace_rule(settings, rule_name) : settings});
    options.methods.back().settings.rule.name = rule_name;
  }
  return options;
}

void validate_compare_options(const Study& study, const CompareOptions& options) {
  plan_evaluations(options, initialize_comparison(study, options));
}

Snapshot run_comparison_trial(const Study& study, const CompareOptions& options, std::size_t trial_index,
                              const std::stop_token& stop_token) {
  const std::vector<MethodEvaluation> evaluations = plan_evaluations(options, initialize_comparison(study, options));
  SharedProgress null_progress({}, 1);
  TrialResult result = run_evaluations(study, options, evaluations, trial_index, stop_token, null_progress);
  Snapshot snapshot;
  Archive::make_writer(snapshot)("trial", result);
  return snapshot;
}

Comparison aggregate_trials(const Study& study, const CompareOptions& options,
                            std::span<const Snapshot> trial_snapshots) {
  if (trial_snapshots.size() != options.trial_count) {
    throw InputError(
        std::format("expected {} trial results, but received {}", options.trial_count, trial_snapshots.size()));
  }
  std::vector<TrialResult> results(trial_snapshots.size());
  for (std::size_t i = 0; i < results.size(); ++i) Archive::make_reader(trial_snapshots[i])("trial", results[i]);
  return aggregate_results(initialize_comparison(study, options), options, results);
}

Comparison compare(const Study& study, const CompareOptions& options) {
  const Comparison comparison = initialize_comparison(study, options);
  const std::vector<MethodEvaluation> evaluations = plan_evaluations(options, comparison);
  SharedProgress progress(options.report_progress, options.trial_count * evaluations.size());
  std::vector<TrialResult> results(options.trial_count);
  parallel_for(options.trial_count, options.thread_count, [&](std::size_t trial_index) {
    results[trial_index] = run_evaluations(study, options, evaluations, trial_index, {}, progress);
  });
  return aggregate_results(comparison, options, results);
}

}  // namespace askwhen
