#include "study/diagnostics.h"

#include <algorithm>

#include "learner/decision_value.h"
#include "math/parallel.h"
#include "study/run.h"
#include "study/shared_progress.h"

namespace askwhen {
namespace {

std::string get_histogram_group(QueryHistogram::Grouping grouping, const Learner& learner, const Item& item,
                                const Label& label, const Step& step) {
  if (grouping == QueryHistogram::Grouping::context) return item.context;
  if (grouping == QueryHistogram::Grouping::label_class) return std::get<std::string>(label);
  return format_decision(learner, step.solution);
}

/// Issues the same queries as `run_trial`, and stores their statistics in `diagnostics`.
void collect_trial_diagnostics(const Study& study, const Trial& trial, const Settings& settings, std::uint64_t budget,
                               MethodDiagnostics& diagnostics, const std::function<void(double)>& report_progress) {
  const Settings trial_settings = apply_trial_budget(settings, budget, trial);
  const GoalSettings goal = apply_defaults(trial_settings).goal;
  const bool has_guarantee = goal.max_loss || goal.break_even == true;
  Learner learner(study.schema, study.problem, trial_settings);
  CascadeMetrics cascade_metrics(goal);
  QueryHistogram& histogram = diagnostics.query_histogram;
  std::uint64_t label_count = 0;
  for (std::size_t i = 0; i < trial.training_set.size() && label_count < budget; ++i) {
    const Item& item = trial.training_set.items[i];
    const Label& label = trial.training_set.labels[i];
    const Step& step = learner.observe(item);
    if (has_guarantee) cascade_metrics.add_item(learner, item, step, learner.compute_loss(step.solution, label));
    if (histogram.grouping != QueryHistogram::Grouping::none) {
      QueryHistogram::GroupCounts& counts =
          histogram.groups[get_histogram_group(histogram.grouping, learner, item, label, step)];
      ++counts.item_count;
      counts.label_count += step.ticket ? 1 : 0;
    }
    if (!step.ticket) continue;
    histogram.add_query(i + 1);
    learner.answer(*step.ticket, label);
    report_progress(0.5 * static_cast<double>(++label_count) / static_cast<double>(budget));
  }
  if (has_guarantee) diagnostics.cascade = summarize_cascade(learner, goal, &cascade_metrics);
  learner.finalize_fit();
  diagnostics.trial_importances = {
      compute_permutation_importance(learner, trial.test_set, get_max_decision_count(*study.problem),
                                     [&](double fraction) { report_progress(0.5 + 0.5 * fraction); })};
}

}  // namespace

MethodDiagnostics collect_method_diagnostics(const Study& study, const CompareOptions& options,
                                             const ComparedMethod& method, const Comparison& comparison) {
  // The trial count trades the width of the importance intervals against the time to write a report.
  constexpr std::uint64_t max_diagnostic_trial_count = 6;
  const MethodDiagnostics empty_diagnostics{
      .query_histogram = {study.schema, *study.problem, comparison.training_row_count},
      .trial_importances = {},
      .cascade = {}};
  std::vector<MethodDiagnostics> results(std::min(options.trial_count, max_diagnostic_trial_count), empty_diagnostics);
  SharedProgress progress(options.report_progress, results.size());
  parallel_for(results.size(), options.thread_count, [&](std::size_t trial_index) {
    Settings settings = method.settings;
    settings.seed = derive_trial_seed(options.seed, trial_index);
    collect_trial_diagnostics(study, study.make_trial(settings.seed), settings, comparison.budget, results[trial_index],
                              progress.make_job_callback());
  });
  MethodDiagnostics diagnostics = results.front();
  for (const MethodDiagnostics& result : std::span(results).subspan(1)) {
    diagnostics.query_histogram.merge_counts(result.query_histogram);
    diagnostics.trial_importances.push_back(result.trial_importances.front());
  }
  return diagnostics;
}

}  // namespace askwhen
