#include "report/decision_rows.h"

#include <algorithm>

#include "report/output.h"

namespace askwhen {

void DecisionRowFormatter::begin_header() {
  csv_.write_text("row");
  if (learner_.get_schema().id) csv_.write_text("id");
  csv_.write_text("decision");
}

void DecisionRowFormatter::begin_row(std::uint64_t row_number, std::string_view id, const Decision& decision) {
  if (is_json_) {
    json_.clear();
    json_.begin_object().add_member("row", row_number);
    write_decision_members(json_, learner_, id, decision);
    return;
  }
  csv_.write_integer(row_number);
  if (learner_.get_schema().id) csv_.write_text(id);
  csv_.write_text(format_decision(learner_, decision.solution));
}

std::string_view DecisionRowFormatter::format_decide_header() {
  if (is_json_) return "";
  begin_header();
  if (learner_.is_classification()) return csv_.write_text("confidence").write_text("source").end_row();
  for (const std::string& label_column : learner_.get_schema().labels) csv_.write_text("predicted_" + label_column);
  for (const std::string& variable : learner_.get_problem().get_auxiliary_variables()) csv_.write_text(variable);
  return csv_.write_text("source").end_row();
}

std::string_view DecisionRowFormatter::format_decide_row(std::uint64_t row_number, std::string_view id,
                                                         const Decision& decision, DecisionSource source) {
  const std::string_view source_name = get_source_name(source);
  begin_row(row_number, id, decision);
  if (is_json_) return json_.add_member("source", source_name).end_object().end_line().get_text();
  const Vector& mean = decision.prediction.mean;
  if (learner_.is_classification()) {
    const double model_confidence = mean.empty() ? 0 : std::ranges::max(mean);
    return csv_.write_number(source == DecisionSource::model ? model_confidence : 1).write_text(source_name).end_row();
  }
  for (const double value : mean) csv_.write_number(value);
  for (const double value : VectorView(decision.solution).subspan(mean.size())) csv_.write_number(value);
  return csv_.write_text(source_name).end_row();
}

std::string_view DecisionRowFormatter::format_run_header() {
  if (is_json_) return "";
  begin_header();
  return csv_.write_text("asked").write_text("source").end_row();
}

std::string_view DecisionRowFormatter::format_run_row(const RowDecision& row) {
  const std::string_view source = get_source_name(row.source);
  begin_row(row.row_number, row.id, row.decision);
  if (!is_json_) return csv_.write_integer(row.is_queried ? 1 : 0).write_text(source).end_row();
  return json_.add_member("asked", row.is_queried).add_member("source", source).end_object().end_line().get_text();
}

}  // namespace askwhen
