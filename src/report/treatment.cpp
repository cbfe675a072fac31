#include "base/format.h"
#include "report/comparison.h"
#include "report/number_format.h"

namespace askwhen {

Report make_treatment_report(const Comparison& comparison) {
  const LearningCurve& curve = find_best_curve(comparison);
  const Score& fully_labelled_score = comparison.baseline_curve.scores.back();
  // The learners' loss estimates are omitted because they include label noise, unlike the test regret.
  Report report = make_test_set_report(comparison);
  report.title = "askwhen demo: which patients to follow up";

  const Report::Paragraph introduction{std::format(
      "{} simulated patients arrive one by one, and each gets one of 7 plans for three drugs. Following a patient up "
      "shows what each dose costs them. That label is expensive, so askwhen asks for only some. Regret is how much "
      "more the chosen plan costs than the patient’s best one. Each trial draws its own patients and costs.",
      format_integer(fully_labelled_score.label_count))};
  const Report::Paragraph saving_summary{std::format(
      "Against following up everyone, askwhen saved {} of {}. Its regret was {}, where every label gives {} and none "
      "gives {}.",
      format_integer(fully_labelled_score.label_count - curve.final_score.label_count),
      format_label_count(fully_labelled_score.label_count), format_significant(curve.final_score.loss.mean),
      format_significant(fully_labelled_score.loss.mean), format_significant(comparison.initial_loss.mean))};
  report.blocks.insert(report.blocks.begin(), {introduction, saving_summary});
  return report;
}

}  // namespace askwhen
