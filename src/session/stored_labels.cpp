#include "session/stored_labels.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "askwhen/row_key.h"
#include "learner/decision_value.h"

namespace askwhen {

std::string_view get_source_name(DecisionSource source) {
  if (source == DecisionSource::model) return "model";
  return source == DecisionSource::teacher ? "teacher" : "stored";
}

std::optional<Record> find_item_record(const State& state, const Item& item, std::size_t max_record_count) {
  std::optional<Record> match;
  if (item.id.empty()) return match;
  state.visit_records_with_id(item.id, [&](const Record& record) {
    if (!record.is_cancelled && (record.label || !match) && has_same_features(record.item, item)) match = record;
    return --max_record_count > 0 && !(match && match->label);
  });
  return match;
}

bool serves_stored_labels(const Learner& learner) {
  return learner.is_classification() || learner.get_problem().is_regression();
}

std::optional<Label> StoredLabelFinder::query_label(const Item& item) {
  std::optional<Label> label;
  ++query_cost_;
  state_.visit_records_with_id(item.id, [&](const Record& record) {
    ++query_cost_;
    if (record.label && has_same_features(record.item, item)) label = record.label;
    return !label;
  });
  return label;
}

std::optional<Label> StoredLabelFinder::find_label(const Item& item) {
  // A single item is always queried, so it never pays for counting or loading the labels.
  if (query_cost_ == 0) return query_label(item);
  if (!label_count_) label_count_ = state_.get_learner().get_status().label_count;
  if (query_cost_ < *label_count_) return query_label(item);
  if (!std::exchange(is_loaded_, true)) {
    state_.for_each_record([&](const Record& record) {
      if (record.label) records_by_id_[record.item.id].push_back(record);
    });
  }
  const auto entry = records_by_id_.find(item.id);
  if (entry == records_by_id_.end()) return std::nullopt;
  for (const Record& record : entry->second | std::views::reverse) {
    if (has_same_features(record.item, item)) return record.label;
  }
  return std::nullopt;
}

std::optional<Vector> StoredLabelFinder::find_solution(const Item& item) {
  const Learner& learner = state_.get_learner();
  if (item.id.empty() || !serves_stored_labels(learner)) return std::nullopt;
  const std::optional<Label> label = find_label(item);
  if (!label) return std::nullopt;
  // Another process can commit a new class after this process has loaded its learner.
  const auto* class_name = std::get_if<std::string>(&*label);
  if (class_name != nullptr && !std::ranges::contains(learner.get_classes(), *class_name)) return std::nullopt;
  return solve_for_label(learner, *label);
}

DecisionSource StoredLabelFinder::apply_stored_label(const Item& item, Decision& decision) {
  std::optional<Vector> solution = find_solution(item);
  if (!solution) return DecisionSource::model;
  decision.solution = std::move(*solution);
  return DecisionSource::stored;
}

}  // namespace askwhen
