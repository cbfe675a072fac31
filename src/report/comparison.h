#pragma once

#include <string>

#include "askwhen/compare.h"
#include "report/report.h"

namespace askwhen {

/// Returns the method's curve with the lowest final loss, or the baseline curve if there are no methods.
const LearningCurve& find_best_curve(const Comparison& comparison);

/// Formats a sentence that states the label saving of `curve` relative to the baseline, or that there is none.
std::string format_saving_sentence(const Comparison& comparison, const LearningCurve& curve);

/// Creates the report on the test-set measurements, without the learners' estimates of their loss.
Report make_test_set_report(const Comparison& comparison);

/// Creates a chart of the test loss against the label count, with one line per method and one for the baseline.
Report::Chart make_loss_chart(const Comparison& comparison);

/// Creates a table of the test loss, with one row per label count and one column per curve.
Report::Table make_score_table(const Comparison& comparison);

}  // namespace askwhen
