#include "report/comparison.h"

#include <algorithm>
#include <map>
#include <utility>

#include "askwhen/learner.h"
#include "base/format.h"
#include "report/number_format.h"
#include "study/estimate.h"

namespace askwhen {
namespace {

constexpr const char* loss_reduction_heading = "What more labels would save";

/// Returns the methods' curves, followed by the baseline curve.
std::vector<const LearningCurve*> list_curves(const Comparison& comparison) {
  std::vector<const LearningCurve*> curves;
  curves.reserve(comparison.method_curves.size() + 1);
  for (const LearningCurve& curve : comparison.method_curves) curves.push_back(&curve);
  curves.push_back(&comparison.baseline_curve);
  return curves;
}

/// Formats `saving.baseline_label_count` as in "410" or "more than 1,120". Returns nothing if there is no saving.
std::optional<std::string> format_baseline_label_count(const LabelSaving& saving) {
  if (!saving.baseline_label_count) return std::nullopt;
  return (saving.outcome == LabelSaving::Outcome::censored_saving ? "more than " : "") +
         format_integer(*saving.baseline_label_count);
}

/// Formats `loss` with the decimal places of `magnitude`, or with more to retain two significant digits.
std::string format_loss_cell(const Estimate& loss, double magnitude) {
  return format_significant(loss, loss.mean > 0 ? std::min(magnitude, 10 * loss.mean) : magnitude);
}

std::string format_saving_cell(const LearningCurve& curve) {
  if (!curve.label_saving) return "";
  return format_baseline_label_count(*curve.label_saving)
      .value_or(curve.label_saving->outcome == LabelSaving::Outcome::significantly_worse ? "fewer" : "cannot tell");
}

Report::Table make_summary_table(const Comparison& comparison) {
  const double magnitude = comparison.baseline_curve.final_score.loss.mean;
  Report::Table table{.header = {"rule", "labels", comparison.loss_name, "random needs"}, .rows = {}};
  for (const LearningCurve* curve : list_curves(comparison)) {
    table.rows.push_back({curve->name, format_integer(curve->final_score.label_count),
                          format_significant(curve->final_score.loss, magnitude), format_saving_cell(*curve)});
  }
  const Score& last_score = comparison.baseline_curve.scores.back();
  if (last_score.label_count > comparison.baseline_curve.final_score.label_count) {
    const bool has_all_labels = last_score.label_count == static_cast<double>(comparison.training_row_count);
    table.rows.push_back({has_all_labels ? "every label" : "random", format_integer(last_score.label_count),
                          format_loss_cell(last_score.loss, magnitude), ""});
  }
  return table;
}

Report::Paragraph describe_unreached_checkpoint(const LearningCurve& curve) {
  return {
      std::format("In some trials the stream ended before {} had requested {}, so its result is the one at the end "
                  "of the stream, with {:.1f} on average.",
                  curve.name, format_label_count(static_cast<double>(curve.unreached_checkpoints.front())),
                  curve.final_score.label_count)};
}

/// Tabulates each learner's estimate of its loss, which does not use the test set.
Report::Table make_loss_estimate_table(const Comparison& comparison) {
  Report::Table table{.header = {"rule", "estimate", "95% interval", "trials with an estimate"}, .rows = {}};
  for (const LearningCurve& curve : comparison.method_curves) {
    const std::optional<LossEstimate>& loss = curve.recent_loss;
    if (!loss) continue;
    table.rows.push_back({curve.name, format_significant(loss->mean),
                          format_significant(loss->lower_bound) + " to " + format_significant(loss->upper_bound),
                          std::format("{} of {}", curve.loss_estimate_count, comparison.trial_count)});
  }
  return table;
}

/// Describes the baseline's paired loss reduction beyond the budget. Returns nothing if its run ended at the budget.
std::optional<std::string> describe_baseline_loss_reduction(const Comparison& comparison) {
  const Score& budget_score = comparison.baseline_curve.final_score;
  const Score& last_score = comparison.baseline_curve.scores.back();
  if (last_score.label_count <= budget_score.label_count) return std::nullopt;
  const Estimate reduction =
      estimate_paired_difference(budget_score.trial_losses, last_score.trial_losses, comparison.confidence);
  const std::string prefix =
      std::format("Going from {} to {} at random took the {} from {} to {}", format_integer(budget_score.label_count),
                  format_label_count(last_score.label_count), comparison.loss_name,
                  format_significant(budget_score.loss.mean), format_significant(last_score.loss.mean));
  if (reduction.get_upper_bound() < 0) return prefix + ", so more labels made the decisions worse.";
  if (reduction.get_lower_bound() <= 0) return prefix + ", but that change is within the noise between trials.";
  return std::format("{}, a fall of {}.", prefix, format_significant(reduction, budget_score.loss.mean));
}

/// Creates the loss chart with a horizontal segment from the best method's final score to the baseline curve.
Report::Chart make_saving_chart(const Comparison& comparison) {
  Report::Chart chart = make_loss_chart(comparison);
  const LearningCurve& curve = find_best_curve(comparison);
  if (curve.label_saving && curve.label_saving->outcome == LabelSaving::Outcome::significant_saving) {
    const double baseline_label_count = curve.label_saving->baseline_label_count.value();
    chart.segment = {.name = format_label_count(baseline_label_count - curve.final_score.label_count) + " saved",
                     .start_x = curve.final_score.label_count,
                     .end_x = baseline_label_count,
                     .y = curve.final_score.loss.mean};
  }
  return chart;
}

Report::Paragraph describe_comparison_setup(const Comparison& comparison) {
  return {std::format(
      "Each of {} trials streamed {} items past every rule in the same order, with a budget of {}, and scored the "
      "decisions on {} other items. Figures are means with {:g}% intervals for the noise between trials. Before any "
      "label the {} was {}.",
      comparison.trial_count, format_integer(comparison.training_row_count),
      format_label_count(static_cast<double>(comparison.budget)), format_integer(comparison.test_row_count),
      100 * comparison.confidence, comparison.loss_name, format_significant(comparison.initial_loss.mean))};
}

}  // namespace

Report::Chart make_loss_chart(const Comparison& comparison) {
  Report::Chart chart;
  chart.caption = std::format("Mean {} on held-out items; lower is better. Bands are {:g}% intervals over {} trials.",
                              comparison.loss_name, 100 * comparison.confidence, comparison.trial_count);
  chart.x_axis = {.title = "labels requested", .is_logarithmic = true};
  chart.y_axis = {.title = comparison.loss_name, .is_logarithmic = true};
  chart.marker = {.name = "budget", .x = static_cast<double>(comparison.budget)};
  for (const LearningCurve* curve : list_curves(comparison)) {
    Report::Line line{.name = curve->name, .points = {}, .is_reference = curve == &comparison.baseline_curve};
    for (const Score& score : curve->scores) {
      line.points.push_back({score.label_count, score.loss.mean, std::max(score.loss.get_lower_bound(), 0.0),
                             score.loss.get_upper_bound()});
    }
    chart.lines.push_back(std::move(line));
  }
  return chart;
}

Report::Table make_score_table(const Comparison& comparison) {
  const double magnitude = comparison.baseline_curve.final_score.loss.mean;
  const std::vector<const LearningCurve*> curves = list_curves(comparison);
  Report::Table table{.header = {"labels"}, .rows = {}};
  std::map<double, std::vector<std::string>> rows_by_label_count;
  const auto set_cell = [&](double label_count, std::size_t curve_index, std::string text) {
    std::vector<std::string>& row = rows_by_label_count.try_emplace(label_count, curves.size() + 1).first->second;
    row.front() = format_integer(label_count);
    row[curve_index + 1] = std::move(text);
  };
  for (std::size_t i = 0; i < curves.size(); ++i) {
    table.header.push_back(curves[i]->name);
    for (const std::uint64_t checkpoint : curves[i]->unreached_checkpoints) {
      set_cell(static_cast<double>(checkpoint), i, "not reached");
    }
    for (const Score& score : curves[i]->scores)
      set_cell(score.label_count, i, format_loss_cell(score.loss, magnitude));
  }
  for (auto& [label_count, row] : rows_by_label_count) table.rows.push_back(std::move(row));
  return table;
}

const LearningCurve& find_best_curve(const Comparison& comparison) {
  if (comparison.method_curves.empty()) return comparison.baseline_curve;
  return *std::ranges::min_element(comparison.method_curves, {},
                                   [](const LearningCurve& curve) { return curve.final_score.loss.mean; });
}

std::string format_saving_sentence(const Comparison& comparison, const LearningCurve& curve) {
  const std::string label_count_text = format_label_count(curve.final_score.label_count);
  if (!curve.label_saving) {
    return std::format("With {} chosen at random, the {} was {}.", label_count_text, comparison.loss_name,
                       format_significant(curve.final_score.loss.mean));
  }
  if (const std::optional<std::string> baseline_count_text = format_baseline_label_count(*curve.label_saving)) {
    return std::format("{} chosen by {} gave the decisions that random labelling needs {} for.", label_count_text,
                       curve.name, *baseline_count_text);
  }
  if (curve.label_saving->outcome == LabelSaving::Outcome::significantly_worse) {
    return std::format("There was no saving over random labelling: with {}, {} made worse decisions.", label_count_text,
                       curve.name);
  }
  return std::format(
      "The trials show no saving: with {}, the gap between {} and random labelling was within the noise.",
      label_count_text, curve.name);
}

Report make_test_set_report(const Comparison& comparison) {
  Report report;
  report.title = "askwhen compare";
  report.headline = format_saving_sentence(comparison, find_best_curve(comparison));
  report.blocks = {make_saving_chart(comparison), make_summary_table(comparison),
                   describe_comparison_setup(comparison)};
  for (const LearningCurve& curve : comparison.method_curves) {
    if (!curve.unreached_checkpoints.empty()) report.blocks.emplace_back(describe_unreached_checkpoint(curve));
  }
  if (const auto description = describe_baseline_loss_reduction(comparison)) {
    report.blocks.insert(report.blocks.end(),
                         {Report::Heading{loss_reduction_heading}, Report::Paragraph{*description}});
  }
  report.details = {
      Report::Heading{"How the saving is computed"},
      Report::Paragraph{
          "Random labelling uses the same model and continues beyond the budget. “Random needs” is the number of "
          "labels at which its curve first reaches the rule’s loss. A saving is reported only when the rule’s loss is "
          "significantly lower at the same number of labels, in a test that is paired by trial. That test is more "
          "sensitive than looking for a gap between the bands. The number itself is interpolated on the mean curve of "
          "random labelling, so it is imprecise where that curve is flat."},
      Report::Heading{std::format("The {} at each number of labels", comparison.loss_name)},
      make_score_table(comparison),
  };
  return report;
}

Report make_comparison_report(const Comparison& comparison) {
  Report report = make_test_set_report(comparison);
  bool has_heading = describe_baseline_loss_reduction(comparison).has_value();
  for (const LearningCurve& curve : comparison.method_curves) {
    if (!curve.expected_loss_reduction) continue;
    if (!std::exchange(has_heading, true)) report.blocks.emplace_back(Report::Heading{loss_reduction_heading});
    report.blocks.emplace_back(Report::Paragraph{std::format(
        "The {} rule’s own forecast is that {} more labels would lower its {} by {}.", curve.name,
        Status::forecast_label_count, comparison.loss_name, format_significant(*curve.expected_loss_reduction))});
  }
  const Report::Table table = make_loss_estimate_table(comparison);
  if (table.rows.empty()) return report;
  const Report::Paragraph introduction{std::format(
      "Without held-out items, a rule estimates the {} of its recent decisions from the labels that it requested, "
      "including their noise. These are the values that askwhen status would report, averaged over trials.",
      comparison.loss_name)};
  report.details.insert(report.details.begin(),
                        {Report::Heading{"Each rule’s estimate of its loss"}, introduction, table});
  return report;
}

}  // namespace askwhen
