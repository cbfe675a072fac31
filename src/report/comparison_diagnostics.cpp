#include <algorithm>

#include "base/format.h"
#include "report/comparison.h"
#include "report/number_format.h"
#include "report/sections.h"
#include "study/degeneracy.h"
#include "study/diagnostics.h"
#include "study/run.h"

namespace askwhen {

void add_comparison_diagnostics(Report& report, const Study& study, const CompareOptions& options,
                                const Comparison& comparison) {
  const std::string& method_name = find_best_curve(comparison).name;
  const auto method = std::ranges::find(options.methods, method_name, &ComparedMethod::name);
  const MethodDiagnostics diagnostics = collect_method_diagnostics(
      study, options, method == options.methods.end() ? make_baseline_method(options) : *method, comparison);

  Blocks blocks;
  const QueryHistogram& histogram = diagnostics.query_histogram;
  add_query_section(blocks, histogram,
                    std::format("These are the {} rule’s queries, averaged over the first {} trials.{}", method_name,
                                histogram.run_count,
                                histogram.grouping == QueryHistogram::Grouping::decision
                                    ? " Decisions are those made before the label."
                                    : ""));
  if (diagnostics.cascade) {
    add_cascade_section(blocks, *diagnostics.cascade,
                        "This is the first trial, up to the end of its stream or its budget. " +
                            format_cascade_sentence(*diagnostics.cascade));
  }
  add_loss_importance_section(
      blocks, diagnostics.trial_importances, *study.problem, comparison.confidence,
      std::format("In each trial they were held out from the model that was trained with the {} rule.", method_name));
  if (comparison.near_degeneracy) {
    add_degeneracy_section(
        blocks, *comparison.near_degeneracy, *study.problem,
        std::format("These are the first trial’s held-out items, under a model trained on {} chosen at random.",
                    format_noun_count(std::min(comparison.training_row_count, max_degeneracy_label_count), "label")));
  }
  report.details.insert_range(report.details.begin(), blocks);
}

}  // namespace askwhen
