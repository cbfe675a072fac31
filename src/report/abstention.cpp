#include "study/abstention.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/format.h"
#include "report/number_format.h"
#include "report/reproduction.h"

namespace askwhen {
namespace {

Report::Table make_epoch_table(const AbstentionStream& stream) {
  Report::Table table{.header = {"items", "p* calls", "epoch", "excess", "regret", "ledger", "excess", "regret"},
                      .rows = {}};
  for (const AbstentionEpoch& epoch : stream.epochs) {
    table.rows.push_back({format_integer(epoch.item_count), format_integer(epoch.benchmark_call_count.mean)});
    for (const EpochScore& score : {epoch.epoch_rule_score, epoch.ledger_rule_score}) {
      table.rows.back().insert(table.rows.back().end(), {format_integer(score.call_count.mean),
                                                         std::format("{:.2f}", score.excess_call_ratio.mean),
                                                         format_integer(score.regret.mean)});
    }
  }
  return table;
}

Report::Table make_abstention_claim_table(const AbstentionStream& stream) {
  Report::Table table{.header = {"claim", "difference", "verdict"}, .rows = {}};
  for (const auto& [statement, difference, outcome] : stream.claims) {
    const double magnitude = std::max(std::abs(difference.mean), difference.margin);
    table.rows.push_back(
        {statement, magnitude > 0 ? format_significant(difference, magnitude) : "", get_outcome_name(outcome)});
  }
  return table;
}

/// Plots `get_value(epoch)` against the item count of each of `epochs`.
Report::Line make_epoch_line(const char* name, std::span<const AbstentionEpoch> epochs,
                             const std::function<double(const AbstentionEpoch&)>& get_value,
                             bool is_reference = false) {
  Report::Line line{.name = name, .points = {}, .is_reference = is_reference};
  for (const AbstentionEpoch& epoch : epochs) {
    const double value = get_value(epoch);
    line.points.push_back({static_cast<double>(epoch.item_count), value, value, value});
  }
  return line;
}

void add_epoch_charts(Report& report, const AbstentionStream& stream) {
  using Epoch = AbstentionEpoch;
  const auto add_chart = [&](const char* caption, Report::Axis y_axis, std::vector<Report::Line> lines) {
    report.blocks.emplace_back(
        Report::Chart{caption, {"items in the epoch", true}, std::move(y_axis), std::move(lines), {}});
  };
  const std::span<const Epoch> epochs = stream.epochs;
  add_chart(
      "Mean calls in each epoch.", {"calls", true},
      {make_epoch_line("epoch", epochs, [](const Epoch& epoch) { return epoch.epoch_rule_score.call_count.mean; }),
       make_epoch_line("ledger", epochs, [](const Epoch& epoch) { return epoch.ledger_rule_score.call_count.mean; }),
       make_epoch_line("p*", epochs, [](const Epoch& epoch) { return epoch.benchmark_call_count.mean; }, true)});
  add_chart("Mean regret in each epoch, as a fraction of the competitor’s loss. At −1, every item was queried.",
            {"regret"},
            {make_epoch_line(
                 "epoch", epochs,
                 [](const Epoch& epoch) { return epoch.epoch_rule_score.regret.mean / epoch.competitor_loss.mean; }),
             make_epoch_line("ledger", epochs, [](const Epoch& epoch) {
               return epoch.ledger_rule_score.regret.mean / epoch.competitor_loss.mean;
             })});
  if (!stream.decay_slope) return;
  const std::span<const Epoch> subsampled_epochs = epochs.last(stream.subsampled_epoch_count);
  const Epoch& first_epoch = subsampled_epochs.front();
  const auto compute_theoretical_excess = [&](const Epoch& epoch) {
    const double length_ratio = static_cast<double>(epoch.item_count) / static_cast<double>(first_epoch.item_count);
    return first_epoch.epoch_rule_score.excess_call_ratio.mean *
           std::pow(length_ratio, AbstentionStream::decay_exponent);
  };
  add_chart("The epoch rule’s excess over p*, in the epochs in which it skips some items.", {"excess", true},
            {make_epoch_line("epoch", subsampled_epochs,
                             [](const Epoch& epoch) { return epoch.epoch_rule_score.excess_call_ratio.mean; }),
             make_epoch_line("Theorem 2’s slope", subsampled_epochs, compute_theoretical_excess, true)});
}

std::string format_decay_sentence(const AbstentionStream& stream) {
  if (!stream.decay_slope) {
    return std::format(
        "It skipped some items in {} of the {} epochs, and fitting the decay of its excess requires {}; run more with "
        "--epochs.",
        stream.subsampled_epoch_count, stream.epochs.size(), AbstentionStream::min_decay_epoch_count);
  }
  return std::format(
      "Over the last {} epochs its excess scales as the epoch’s length τ to the power {}; Theorem 2 gives {}.",
      stream.subsampled_epoch_count, format_significant(*stream.decay_slope, 1), AbstentionStream::decay_exponent);
}

}  // namespace

std::string format_claim_summary(const AbstentionReproduction& reproduction) {
  double item_count = 0;
  double epoch_call_count = 0;
  double ledger_call_count = 0;
  std::vector<ClaimOutcome> outcomes;
  for (const AbstentionStream& stream : reproduction.streams) {
    for (const AbstentionEpoch& epoch : stream.epochs) {
      item_count += static_cast<double>(epoch.item_count);
      epoch_call_count += epoch.epoch_rule_score.call_count.mean;
      ledger_call_count += epoch.ledger_rule_score.call_count.mean;
    }
    for (const Claim& claim : stream.claims) outcomes.push_back(claim.outcome);
  }
  return std::format(
      "The trials confirm {} of {} claims, contradict {} and leave {} open, with the epoch rule asking for {}% of the "
      "labels and the ledger {}%.",
      std::ranges::count(outcomes, ClaimOutcome::confirmed), outcomes.size(),
      std::ranges::count(outcomes, ClaimOutcome::contradicted),
      std::ranges::count(outcomes, ClaimOutcome::inconclusive), format_significant(100 * epoch_call_count / item_count),
      format_significant(100 * ledger_call_count / item_count));
}

Report make_reproduction_report(const AbstentionReproduction& reproduction) {
  Report report;
  report.title = "askwhen reproduce: Online Contextual Learning with Limited Feedback";
  report.headline = format_claim_summary(reproduction);
  report.blocks = {Report::Paragraph{std::format(
      "The paper has no experiments, so these synthetic streams are designed to meet its conditions. In each of {} "
      "trials the epoch and ledger rules receive the same items. Regret is the squared error served minus that of the "
      "true weights. The benchmark p* solves program (3), which is given that loss in advance; an excess of 1 is twice "
      "its calls. A table’s rows are epochs, with each rule’s calls under its name. A verdict requires the entire "
      "{:g}% interval of a difference to be on one side of 0.",
      reproduction.trial_count, 100 * reproduction.confidence)}};
  for (const AbstentionStream& stream : reproduction.streams) {
    const Report::Paragraph distribution_summary{
        std::format("The contexts have probabilities of {} and noise standard deviations of {}.",
                    join(stream.context_probabilities, ", "), join(stream.noise_stddevs, ", "))};
    const Report::Paragraph coverage_summary{
        std::format("The epoch rule’s bounds covered the competitor’s loss throughout in {} of {} trials. {}",
                    stream.covered_trial_count, reproduction.trial_count, format_decay_sentence(stream))};
    report.blocks.insert(report.blocks.end(),
                         {Report::Heading{stream.name}, distribution_summary, make_abstention_claim_table(stream),
                          coverage_summary, make_epoch_table(stream)});
    add_epoch_charts(report, stream);
  }
  return report;
}

}  // namespace askwhen
