#include "report/session_summary.h"

#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "report/cascade_text.h"
#include "report/output.h"

namespace askwhen {
namespace {

/// Limits the number of listed entries, so that an import summary fits on one screen.
constexpr std::size_t max_listed_corrections = 20;

/// A class is formatted as a JSON string, which makes extra spaces and line breaks visible.
std::string format_label_literal(const Label& label) {
  if (const auto* numbers = std::get_if<Vector>(&label)) return join(*numbers, ", ");
  return replace_control_characters(JsonWriter().add_value(std::get<std::string>(label)).get_text());
}

}  // namespace

std::string format_replay_text(const ScoredReplay& replay, const Settings& settings) {
  const Learner& learner = replay.get_learner();
  const Status status = learner.get_status();
  std::string text = std::format("Bought {} labels for {} items ({:.1f}%), with the {} model and the {} rule.\n",
                                 status.query_count, status.item_count,
                                 100 * static_cast<double>(status.query_count) / static_cast<double>(status.item_count),
                                 settings.model.name.value(), settings.rule.name.value());
  const bool is_cascade = settings.goal.cascade == true;
  text += std::format("Mean {} of {}: {:.4g}\n", get_loss_name(learner.get_problem()),
                      is_cascade ? "the model alone on all items, including those sent to the teacher"
                                 : "the local decisions, learning included",
                      replay.compute_mean_loss());
  text += format_loss_estimate(status, learner.get_problem(), is_cascade);
  if (const auto cascade = replay.make_cascade_summary()) text += format_cascade_text(*cascade);
  for (auto [name, value] : learner.get_rule().get_metrics()) {
    std::ranges::replace(name, '_', ' ');
    text += std::format("The rule's {}: {:.10g}\n", name, value);
  }
  return text;
}

std::string format_replay_json(const ScoredReplay& replay, const Settings& settings) {
  const Learner& learner = replay.get_learner();
  JsonWriter json;
  write_status_members(json.begin_object(), learner.get_status());
  if (const auto cascade = replay.make_cascade_summary()) write_cascade_members(json, *cascade);
  json.add_member("model", settings.model.name).add_member("rule", settings.rule.name);
  json.add_member("loss_name", get_loss_name(learner.get_problem()))
      .add_member("local_loss", replay.compute_mean_loss());
  for (const auto& [name, value] : learner.get_rule().get_metrics()) json.add_member(name, value);
  return json.end_object().end_line().get_text();
}

std::string format_import_text(const LabelImportSummary& summary, const Status& status) {
  std::string text =
      std::format("Labels taken: {} new, {} repeated, {} corrected. Rows left empty: {}.\n", summary.new_label_count,
                  summary.repeated_label_count, summary.corrections.size(), summary.unlabeled_row_count);
  for (const auto& [line_number, old_label, new_label] :
       summary.corrections | std::views::take(max_listed_corrections)) {
    text += std::format("Line {} corrects {} to {}.\n", line_number, format_label_literal(old_label),
                        format_label_literal(new_label));
  }
  if (!summary.corrections.empty()) text += "The old labels are kept; export --replaced writes them.\n";
  if (!summary.new_classes.empty()) {
    text +=
        std::format("New classes: {}\n", join(summary.new_classes | std::views::transform(format_label_literal), ", "));
  }
  return text + std::format("Labels held: {}. Tickets pending: {}.\n", status.label_count, status.pending_count);
}

std::string format_import_json(const LabelImportSummary& summary, const Status& status) {
  JsonWriter json;
  json.begin_object().add_member("taken", summary.new_label_count).add_member("repeated", summary.repeated_label_count);
  json.add_member("corrected", summary.corrections.size()).add_member("empty", summary.unlabeled_row_count);
  json.add_member("partly_filled", summary.incomplete_line_numbers).add_member("new_classes", summary.new_classes);
  if (!summary.warnings.empty()) json.add_member("warnings", summary.warnings);
  write_status_members(json.add_member("outdated", summary.outdated_line_numbers), status);
  return json.end_object().end_line().get_text();
}

std::string format_cancellation_text(const CancellationSummary& summary) {
  return std::format("Tickets cancelled: {}. Still pending: {}.\n", summary.cancelled_count, summary.pending_count);
}

std::string format_cancellation_json(const CancellationSummary& summary, const Status& status) {
  JsonWriter json;
  write_status_members(json.begin_object().add_member("cancelled", summary.cancelled_count), status);
  return json.end_object().end_line().get_text();
}

std::string format_run_text(const RunSummary& summary, const State& state, std::string_view state_name) {
  const Learner& learner = state.get_learner();
  const Status status = learner.get_status();
  std::string text =
      std::format("Read {} rows and got {} labels from the teacher. {} holds {} labels, with {} pending.\n",
                  summary.row_count, summary.answer_count, state_name, status.label_count, status.pending_count);
  if (summary.matched_row_count > 0) {
    text += std::format("{} rows had a label or a ticket already.\n", summary.matched_row_count);
  }
  if (summary.failure_count > 0) {
    text += std::format("{} queries failed, and their rows got the local decision.\n", summary.failure_count);
  }
  const GoalSettings& goal = state.get_task().settings.goal;
  text += format_loss_estimate(status, learner.get_problem(), goal.cascade == true);
  if (goal.cascade == true) text += format_cascade_text(summarize_cascade(learner, goal));
  return text;
}

}  // namespace askwhen
