#include "session/replay.h"

#include <utility>

#include "base/class_counter.h"
#include "base/format.h"
#include "session/atomic_batch.h"
#include "session/error_location.h"

namespace askwhen {
namespace {

// The class count at which the later rows are checked against the class limit. The check parses a file again, which is
// negligible only beside the training of the auto model.
constexpr std::size_t auto_model_class_check_count = 32;
constexpr std::size_t other_model_class_check_count = 400;
/// This many rows exceed the class limit if the label column contains identifiers or free text.
constexpr std::size_t max_buffered_row_count = 2 * max_class_count;
constexpr std::size_t max_buffered_byte_count = std::size_t{64} << 20U;

struct BufferedRow {
  Item item;
  Label label;
  std::string location;
};

/// Reads `table`, which throws InputError at the class limit, to its end.
void validate_remaining_rows(Table& table) {
  Item item;
  Label label;
  while (table.read_row(item, label)) continue;
}

std::vector<BufferedRow> buffer_next_rows(Table& table) {
  std::vector<BufferedRow> rows;
  BufferedRow row;
  for (std::size_t byte_count = 0; rows.size() < max_buffered_row_count && byte_count < max_buffered_byte_count &&
                                   table.read_row(row.item, row.label);) {
    row.location = table.get_source_location();
    rows.push_back(row);
    byte_count += sizeof(double) * row.item.numbers.size();
    for (const std::string& text : row.item.string_features) byte_count += sizeof(std::string) + text.size();
  }
  return rows;
}

/// Observes `item`, calls `visit_step`, and answers with `label` if the item is queried. `Target` is Learner or State.
template <class Target, class VisitStep>
void replay_item(Target& target, const Item& item, const Label& label, const VisitStep& visit_step) {
  const Step& step = target.observe(item);
  visit_step(step);
  if (step.ticket) target.answer(*step.ticket, label);
}

}  // namespace

std::vector<std::size_t> replay_batch(State& state, std::span<const Item> items, std::span<const Label> labels,
                                      std::size_t first_row_index) {
  if (items.size() != labels.size()) {
    throw InputError(std::format("there are {} rows but {} labels", items.size(), labels.size()));
  }
  std::vector<std::size_t> queried_indices;
  const auto validate_row = [&](std::size_t i) {
    run_with_error_location([&] { return std::format("row {}", first_row_index + i); },
                            [&] {
                              state.get_learner().validate_input(items[i]);
                              state.get_learner().validate_input(labels[i]);
                            });
  };
  apply_atomic_batch(items.size(), validate_row, [&](std::size_t i) {
    replay_item(state, items[i], labels[i], [&](const Step& step) {
      if (step.ticket) queried_indices.push_back(i);
    });
  });
  return queried_indices;
}

ScoredReplay::ScoredReplay(const Task& task, const Schema& schema, const ProblemPointer& problem, bool stores_labels)
    : goal_(task.settings.goal),
      class_check_count_(task.settings.model.name == "auto" ? auto_model_class_check_count
                                                            : other_model_class_check_count),
      outlier_scanner_(*problem) {
  if (stores_labels) {
    state_.emplace(task, schema, problem);
  } else {
    learner_.emplace(schema, problem, task.settings);
  }
  if (goal_.cascade == true) cascade_metrics_.emplace(goal_);
}

void ScoredReplay::replay_row(const Item& item, const Label& label, std::uint64_t row_number,
                              const StepCallback& on_step) {
  const Learner& learner = get_learner();
  const auto score_step = [&](const Step& step) {
    const double loss = learner.compute_loss(step.solution, label);
    total_loss_ += loss;
    outlier_scanner_.add_label(label, row_number);
    if (cascade_metrics_) cascade_metrics_->add_item(learner, item, step, loss);
    on_step(row_number, step);
  };
  if (state_) {
    replay_item(*state_, item, label, score_step);
  } else {
    replay_item(learner_.value(), item, label, score_step);
  }
}

void ScoredReplay::replay_table(Table& table, const StepCallback& on_step, const TableOpener& reopen_table) {
  bool is_class_count_checked = false;
  Item item;
  Label label;
  for (std::uint64_t row_number = 1; table.read_row(item, label); ++row_number) {
    run_with_error_location([&] { return table.get_source_location(); },
                            [&] { replay_row(item, label, row_number, on_step); });
    if (get_learner().get_classes().size() < class_check_count_ || std::exchange(is_class_count_checked, true))
      continue;
    if (std::optional<Table> reopened_table = reopen_table ? reopen_table() : std::nullopt) {
      validate_remaining_rows(*reopened_table);
      continue;
    }
    for (const BufferedRow& row : buffer_next_rows(table)) {
      run_with_error_location([&] { return row.location; },
                              [&] { replay_row(row.item, row.label, ++row_number, on_step); });
    }
  }
}

void ScoredReplay::replay_shuffled(const Dataset& dataset, std::uint64_t seed, std::string_view source_name,
                                   const StepCallback& on_step) {
  for (const std::size_t i : make_row_permutation(dataset.size(), seed)) {
    run_with_error_location([&] { return std::format("{}, row {}", source_name, i + 1); },
                            [&] { replay_row(dataset.items[i], dataset.labels[i], i + 1, on_step); });
  }
}

std::optional<CascadeSummary> ScoredReplay::make_cascade_summary() const {
  if (!cascade_metrics_) return std::nullopt;
  return summarize_cascade(get_learner(), goal_, &*cascade_metrics_);
}

}  // namespace askwhen
