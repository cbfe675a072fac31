#include "report/reproduction.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/format.h"
#include "report/comparison.h"
#include "report/number_format.h"
#include "study/estimate.h"

namespace askwhen {
namespace {

Report::Table make_claim_table(const PaperFigures& figures) {
  Report::Table table{.header = {"claim", "difference", "verdict"}, .rows = {}};
  for (const Claim& claim : figures.claims) {
    const double magnitude = std::max(std::abs(claim.difference.mean), claim.difference.margin);
    table.rows.push_back(
        {claim.statement, format_significant(claim.difference, magnitude), get_outcome_name(claim.outcome)});
  }
  return table;
}

/// Creates the loss chart of only the rules in `rule_names`, with the always rule as the reference line.
Report::Chart make_rule_chart(const Comparison& comparison, std::string_view title,
                              const std::vector<std::string>& rule_names) {
  Report::Chart chart = make_loss_chart(comparison);
  chart.caption = std::format("{} {}", title, chart.caption);
  chart.x_axis.is_logarithmic = false;
  chart.marker.reset();
  std::erase_if(chart.lines, [&](const Report::Line& line) { return !std::ranges::contains(rule_names, line.name); });
  for (Report::Line& line : chart.lines) line.is_reference = line.name == "always";
  return chart;
}

/// Returns the loss at `label_count`, which must be one of the checkpoints of `curve`.
Estimate find_checkpoint_loss(const LearningCurve& curve, double label_count) {
  return std::ranges::find(curve.scores, label_count, &Score::label_count)->loss;
}

Report::Table make_rule_table(const Comparison& comparison) {
  constexpr std::array tabulated_label_counts{10.0, 25.0, 50.0};
  Report::Table table{.header = {"regret of"}, .rows = {}};
  for (const double label_count : tabulated_label_counts) table.header.push_back(format_label_count(label_count));
  for (const LearningCurve& curve : comparison.method_curves) {
    table.rows.push_back({curve.name});
    for (const double label_count : tabulated_label_counts) {
      table.rows.back().push_back(format_significant(
          find_checkpoint_loss(curve, label_count), find_checkpoint_loss(comparison.baseline_curve, label_count).mean));
    }
  }
  return table;
}

/// Plots the empirical quantile function of the per-trial regrets for each of `loss_curves`.
Report::Chart make_regret_quantile_chart(const std::vector<LearningCurve>& loss_curves) {
  Report::Chart chart;
  chart.caption = "Figure 2. Every trial’s regret at 35, 36 and 37 labels, sorted. A flatter line has less variance.";
  chart.x_axis.title = "percentile";
  chart.y_axis.title = "regret";
  for (const LearningCurve& curve : loss_curves) {
    Vector regrets;
    for (const Score& score : curve.scores)
      regrets.insert(regrets.end(), score.trial_losses.begin(), score.trial_losses.end());
    std::ranges::sort(regrets);
    Report::Line& line = chart.lines.emplace_back();
    line.name = curve.name;
    for (const double regret : regrets) {
      const double quantile = static_cast<double>(line.points.size()) / static_cast<double>(regrets.size() - 1);
      line.points.push_back({100 * quantile, regret, regret, regret});
    }
  }
  return chart;
}

Report::Table make_regret_stddev_table(const std::vector<LearningCurve>& loss_curves) {
  Report::Table table{.header = {"loss", "labels", "regret", "standard deviation"}, .rows = {}};
  for (const LearningCurve& curve : loss_curves) {
    for (const Score& score : curve.scores) {
      table.rows.push_back({curve.name, format_integer(score.label_count),
                            format_significant(score.loss, loss_curves.front().final_score.loss.mean),
                            format_significant(compute_sample_stddev(score.trial_losses))});
    }
  }
  return table;
}

void add_paper_figures(Report& report, const PaperFigures& figures, const std::string& title) {
  report.blocks.insert(
      report.blocks.end(),
      {Report::Heading{title}, make_claim_table(figures),
       make_rule_chart(figures.rule_comparison, "Figure 1. “always” labels every patient in order.",
                       {"iwal", "iwal-direction", "iwal-density", "always"}),
       make_rule_table(figures.rule_comparison), make_regret_quantile_chart(figures.loss_curves),
       make_regret_stddev_table(figures.loss_curves),
       make_rule_chart(figures.rule_comparison, "Figure 3. IWAL-PU against the margin rule.", {"iwal", "margin"})});
  report.details.insert(report.details.end(), {Report::Heading{title + ", at each number of labels"},
                                               make_score_table(figures.rule_comparison)});
}

Report::Paragraph describe_reproduction_setup(const Comparison& comparison) {
  return {std::format(
      "In each of {} trials, every rule received the same {} patients, requested {}, and was scored on {} others. "
      "Intervals are {:g}%. A claim’s difference is in regret averaged over 5, 10, … {} labels, paired by trial, or "
      "for the losses in the variance between trials at 35 to 37 labels. Negative favours the first named. Close means "
      "within {:g}% of IWAL-PU’s regret. A verdict requires the entire interval to be on one side.",
      comparison.trial_count, comparison.training_row_count, format_label_count(static_cast<double>(comparison.budget)),
      comparison.test_row_count, 100 * comparison.confidence, comparison.budget,
      100 * PaperFigures::equivalence_tolerance)};
}

void add_fixed_slack_section(Report& report, const std::vector<FixedSlackResult>& results) {
  Report::Table table{.header = {"slack", "patients", "labels", "at floor", "regret", "beats in order"}, .rows = {}};
  for (const FixedSlackResult& result : results) {
    table.rows.push_back({std::format("{:g}", result.slack), format_integer(result.patient_count.mean),
                          format_integer(result.score.label_count),
                          std::format("{:.0f}%", 100 * result.floor_fraction.mean),
                          format_significant(result.score.loss, results.front().score.loss.mean),
                          get_outcome_name(result.sequential_baseline_claim.outcome)});
  }
  const Report::Paragraph introduction{
      "Above, the budget scales IWAL-PU’s probabilities. Here Algorithm 1 sets them itself, at a fixed multiple of "
      "Theorem 1’s slack, until the budget or the patients run out. Where its local search finds too few alternative "
      "predictors, a floor sets the probability. Each trial is compared with labelling as many patients in order."};
  report.blocks.insert(report.blocks.end(), {Report::Heading{"How often the floor binds"}, introduction, table});
}

void add_follow_up_section(Report& report, const std::vector<FollowUpResult>& results) {
  Report::Table table{.header = {"the teacher", "doses measured", "regret"}, .rows = {}};
  const Score& reference_score = results.front().score;
  for (const FollowUpResult& result : results) {
    table.rows.push_back({result.name,
                          format_integer(static_cast<double>(result.measured_dose_count) * result.score.label_count),
                          format_significant(result.score.loss, reference_score.loss.mean)});
  }
  const Report::Paragraph introduction{
      std::format("A patient takes one dose of each drug, but a label has the costs of all nine. Here a drug’s low, "
                  "medium and high doses cost in the ratio 1 : 4 : 5, so the teacher can measure the three given and "
                  "compute the rest. Each teacher gave the ridge model {}; the last does not know the ratios, and uses "
                  "the model’s predictions for the other doses.",
                  format_label_count(reference_score.label_count))};
  report.blocks.insert(report.blocks.end(), {Report::Heading{"One dose gives the others"}, introduction, table});
}

}  // namespace

const char* get_outcome_name(ClaimOutcome outcome) {
  constexpr std::array outcome_names{"holds", "does not hold", "cannot tell"};
  return outcome_names.at(std::to_underlying(outcome));
}

std::string format_claim_summary(const TreatmentReproduction& reproduction) {
  const std::vector<Claim>& claims = reproduction.integer_model_figures.claims;
  const auto count_outcome = [&](ClaimOutcome outcome) { return std::ranges::count(claims, outcome, &Claim::outcome); };
  return std::format(
      "Of the paper’s {} claims under its own model, the trials confirm {}, contradict {} and leave {} open.",
      claims.size(), count_outcome(ClaimOutcome::confirmed), count_outcome(ClaimOutcome::contradicted),
      count_outcome(ClaimOutcome::inconclusive));
}

Report make_reproduction_report(const TreatmentReproduction& reproduction) {
  Report report;
  report.title = "askwhen reproduce: Active Learning by Prediction Uncertainty";
  report.headline = format_claim_summary(reproduction);
  report.blocks = {describe_reproduction_setup(reproduction.integer_model_figures.rule_comparison)};
  add_paper_figures(report, reproduction.integer_model_figures, "The paper’s integer model with SPO+");
  add_fixed_slack_section(report, reproduction.fixed_slack_results);
  add_paper_figures(report, reproduction.ridge_model_figures, "The ridge model");
  add_convergence_section(report, reproduction.convergence_rates);
  add_follow_up_section(report, reproduction.follow_up_results);
  return report;
}

}  // namespace askwhen
