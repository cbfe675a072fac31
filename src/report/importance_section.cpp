// The report section on permutation feature importance.

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "report/number_format.h"
#include "report/sections.h"
#include "study/estimate.h"

namespace askwhen {
namespace {

/// Below this item count, the importance ranking is dominated by sampling noise.
constexpr std::size_t min_importance_item_count = 5;

/// A ranking requires at least two columns, of which at least one affects the decisions.
bool is_rankable(const PermutationImportance& importance) {
  return importance.effects.size() > 1 &&
         std::ranges::any_of(importance.effects, [](const PermutationImportance::ColumnImportance& effect) {
           return effect.decision_change > 0;
         });
}

Report::Bar make_effect_bar(const PermutationImportance::ColumnImportance& effect, double value, std::string text) {
  Report::Bar bar;
  bar.name = format_truncated_name(effect.first_column) +
             (effect.last_column.empty() ? "" : " to " + format_truncated_name(effect.last_column));
  bar.value = value;
  bar.text = std::move(text);
  return bar;
}

void add_feature_ranking(Blocks& blocks, Report::BarChart chart, std::size_t item_count,
                         const std::string& source_note) {
  if (item_count < min_importance_item_count) return;
  std::ranges::stable_sort(chart.bars, std::greater(), &Report::Bar::value);
  if (chart.bars.size() > max_bar_count) {
    chart.caption += std::format(" These are the {} largest of {}{}.", max_bar_count, format_integer(chart.bars.size()),
                                 chart.bars.size() > 2 * max_bar_count ? ", and some may be sampling noise" : "");
    chart.bars.resize(max_bar_count);
  }
  const Report::Paragraph introduction{std::format(
      "Each column in turn was shuffled among {}. {} This shows what the model depends on, not what causes the label. "
      "Correlated columns can each appear unimportant.",
      format_noun_count(item_count, "item"), source_note)};
  blocks.insert(blocks.end(), {Report::Heading{"Which features matter"}, introduction, chart});
}

}  // namespace

void add_loss_importance_section(Blocks& blocks, std::span<const PermutationImportance> trial_importances,
                                 const Problem& problem, double confidence, const std::string& source_note) {
  if (std::ranges::none_of(trial_importances, is_rankable)) return;
  const std::vector<PermutationImportance::ColumnImportance>& effects = trial_importances.front().effects;
  std::vector<Estimate> loss_increases;
  double magnitude = 0;
  for (std::size_t j = 0; j < effects.size(); ++j) {
    Vector values;
    for (const PermutationImportance& importance : trial_importances)
      values.push_back(importance.effects[j].loss_increase);
    loss_increases.push_back(estimate_sample_mean(values, confidence));
    magnitude = std::max(magnitude, std::abs(loss_increases.back().mean));
  }
  Report::BarChart chart;
  chart.name = std::format("increase in the {}", get_loss_name(problem));
  chart.caption =
      std::format("Thin lines are {:g}% intervals over {} trials.", 100 * confidence, trial_importances.size());
  if (std::ranges::none_of(loss_increases, [](const Estimate& increase) { return increase.get_lower_bound() > 0; })) {
    chart.caption += " No column has a statistically significant effect.";
  }
  for (std::size_t j = 0; j < effects.size(); ++j) {
    chart.bars.push_back(
        make_effect_bar(effects[j], loss_increases[j].mean, format_significant(loss_increases[j], magnitude)));
    chart.bars.back().margin = loss_increases[j].margin;
  }
  std::size_t total_item_count = 0;
  for (const PermutationImportance& importance : trial_importances) total_item_count += importance.item_count;
  add_feature_ranking(blocks, std::move(chart), total_item_count / trial_importances.size(), source_note);
}

void add_decision_importance_section(Blocks& blocks, const PermutationImportance& importance, const Problem& problem,
                                     const std::string& source_note) {
  if (!is_rankable(importance)) return;
  const bool is_discrete = problem.has_vertices();
  Report::BarChart chart;
  chart.name = is_discrete ? "decisions that changed" : "decision displacement";
  chart.caption =
      is_discrete ? "As a fraction of those items." : "The root mean square of the change, in the decision’s unit.";
  for (const PermutationImportance::ColumnImportance& effect : importance.effects) {
    const double value = is_discrete ? effect.decision_change : std::sqrt(effect.decision_change);
    chart.bars.push_back(
        make_effect_bar(effect, value, is_discrete ? format_percentage(value) : format_significant(value)));
  }
  add_feature_ranking(blocks, std::move(chart), importance.item_count, source_note);
}

}  // namespace askwhen
