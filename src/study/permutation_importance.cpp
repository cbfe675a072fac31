#include "study/permutation_importance.h"

#include <algorithm>

namespace askwhen {
namespace {

/// The indices within an `Item` of the columns that are permuted together.
struct ColumnGroup {
  std::vector<std::size_t> numeric_indices;
  std::vector<std::size_t> string_indices;
  bool has_context = false;

  void copy_values(const Item& source, Item& destination) const {
    for (const std::size_t k : numeric_indices) destination.numbers[k] = source.numbers[k];
    for (const std::size_t k : string_indices) destination.string_features[k] = source.string_features[k];
    if (has_context) destination.context = source.context;
  }
};

/// Partitions the columns of `schema` into groups, and appends a named entry to `effects` for each group.
std::vector<ColumnGroup> make_column_groups(const Schema& schema,
                                            std::vector<PermutationImportance::ColumnImportance>& effects) {
  // Each group costs one decision per item, so grouping the columns of a wide table trades resolution for sample size.
  constexpr std::size_t max_ungrouped_column_count = 600;
  constexpr std::size_t max_group_count = 100;
  const std::size_t column_count = schema.features.size();
  const std::size_t group_size =
      column_count <= max_ungrouped_column_count ? 1 : (column_count + max_group_count - 1) / max_group_count;
  std::vector<ColumnGroup> groups;
  std::size_t numeric_index = 0;
  std::size_t string_index = 0;
  for (std::size_t j = 0; j < column_count; ++j) {
    const Column& column = schema.features[j];
    if (j % group_size == 0) {
      groups.emplace_back();
      effects.emplace_back().first_column = column.name;
    } else {
      effects.back().last_column = column.name;
    }
    if (column.is_numeric()) {
      groups.back().numeric_indices.push_back(numeric_index++);
    } else {
      groups.back().string_indices.push_back(string_index++);
    }
    if (column.name == schema.context) groups.back().has_context = true;
  }
  if (schema.context && std::ranges::none_of(groups, &ColumnGroup::has_context)) {
    groups.emplace_back().has_context = true;
    effects.emplace_back().first_column = *schema.context;
  }
  return groups;
}

double compute_squared_displacement(VectorView start, VectorView end) {
  double sum_of_squares = 0;
  for (std::size_t k = 0; k < start.size(); ++k) sum_of_squares += (end[k] - start[k]) * (end[k] - start[k]);
  return sum_of_squares;
}

}  // namespace

std::size_t get_max_decision_count(const Problem& problem) {
  constexpr std::size_t max_closed_form_decision_count = 100'000;
  constexpr std::size_t max_solver_decision_count = 10'000;
  const bool has_closed_form = problem.is_top_k_selection() || problem.get_form() == Problem::Form::regression;
  return has_closed_form ? max_closed_form_decision_count : max_solver_decision_count;
}

PermutationImportance compute_permutation_importance(const Learner& learner, const Dataset& data,
                                                     std::size_t max_decision_count,
                                                     const std::function<void(double)>& report_progress) {
  // The sample size trades the precision of the importances against run time.
  constexpr std::size_t max_sample_size = 1000;
  // A squared distance between two vertex solutions below this tolerance is treated as rounding error.
  constexpr double vertex_tolerance = 1e-12;
  PermutationImportance importance;
  const std::vector<ColumnGroup> groups = make_column_groups(learner.get_schema(), importance.effects);
  const std::vector<std::size_t> permutation = make_row_permutation(data.size(), 0);
  const std::size_t item_count = std::min({data.size(), max_sample_size, max_decision_count / (groups.size() + 1)});
  const bool is_discrete = learner.get_problem().has_vertices();
  Decision original_decision;
  Decision permuted_decision;
  for (std::size_t i = 0; i < item_count; ++i) {
    const Item& original_item = data.items[permutation[i]];
    const Item& source_item = data.items[permutation[(i + 1) % permutation.size()]];
    const auto compute_item_loss = [&](const Decision& decision) {
      return data.labels.empty() ? 0 : learner.compute_loss(decision.solution, data.labels[permutation[i]]);
    };
    learner.decide(original_item, original_decision);
    const double original_loss = compute_item_loss(original_decision);
    Item permuted_item = original_item;
    for (std::size_t j = 0; j < groups.size(); ++j) {
      groups[j].copy_values(source_item, permuted_item);
      learner.decide(permuted_item, permuted_decision);
      groups[j].copy_values(original_item, permuted_item);
      const double squared_displacement =
          compute_squared_displacement(original_decision.solution, permuted_decision.solution);
      if (squared_displacement <= (is_discrete ? vertex_tolerance : 0)) continue;
      importance.effects[j].decision_change += is_discrete ? 1 : squared_displacement;
      importance.effects[j].loss_increase += compute_item_loss(permuted_decision) - original_loss;
    }
    ++importance.item_count;
    if (report_progress) report_progress(static_cast<double>(i + 1) / static_cast<double>(item_count));
  }
  const auto divisor = static_cast<double>(std::max<std::size_t>(importance.item_count, 1));
  for (PermutationImportance::ColumnImportance& effect : importance.effects) {
    effect.decision_change /= divisor;
    effect.loss_increase /= divisor;
  }
  return importance;
}

}  // namespace askwhen
