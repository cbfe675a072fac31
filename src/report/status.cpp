#include "report/status.h"

#include <algorithm>
#include <limits>

#include "base/format.h"
#include "base/text.h"
#include "config/task_json.h"
#include "learner/loss_forecast.h"
#include "learner/outlier_notices.h"
#include "report/cascade_text.h"
#include "report/output.h"
#include "report/status_values.h"
#include "rule/reference_set.h"
#include "session/notes.h"

namespace askwhen {
namespace {

Status get_status_with_pool_estimate(const State& state) {
  Status status = state.get_learner().get_status();
  status.expected_loss_reduction = forecast_loss_reduction(state, status, Status::forecast_label_count);
  return status;
}

std::string format_status_estimates(const State& state, const Status& status) {
  const Problem& problem = state.get_learner().get_problem();
  std::string text = format_loss_estimate(status, problem, state.get_task().settings.goal.cascade == true);
  if (const auto import_loss = read_import_loss(state)) {
    text += std::format(
        "On the {} rows last taught, the {} was {:.3g} before their labels came. Picked rows tend to be harder than "
        "the rest.\n",
        import_loss->row_count, get_loss_name(problem), import_loss->mean_loss);
  }
  return text;
}

std::string format_status_counts(const Status& status) {
  return std::format("Labels held: {}. Tickets issued: {}, of which {} pending. Items observed: {}.",
                     status.label_count, status.query_count, status.pending_count, status.item_count);
}

}  // namespace

std::optional<double> forecast_loss_reduction(const State& state, const Status& status, double additional_label_count) {
  if (status.expected_loss_reduction) return rescale_loss_forecast(status, additional_label_count);
  const auto curve = read_pool_learning_curve(state);
  if (!curve) return std::nullopt;
  const Learner& learner = state.get_learner();
  double max_loss = learner.is_classification() ? 1 : std::numeric_limits<double>::infinity();
  if (status.recent_loss) max_loss = status.recent_loss->mean;
  if (const auto import_loss = read_import_loss(state)) max_loss = std::min(max_loss, import_loss->mean_loss);
  const double loss_reduction =
      extrapolate_loss_reduction(curve->scale, static_cast<double>(status.label_count), additional_label_count);
  return limit_loss_forecast(learner, status.label_count, loss_reduction, additional_label_count, max_loss);
}

std::optional<CascadeSummary> get_cascade_summary(const State& state) {
  const GoalSettings& goal = state.get_task().settings.goal;
  if (goal.cascade != true || state.get_learner().get_item_count() == 0) return std::nullopt;
  return summarize_cascade(state.get_learner(), goal);
}

std::string describe_task_components(const Task& task) {
  return std::format("The problem is {}, with the {} model and the {} rule.", task.problem.kind.value_or("custom"),
                     task.settings.model.name.value_or(""), task.settings.rule.name.value_or(""));
}

std::string format_status_text(const State& state) {
  const Status status = get_status_with_pool_estimate(state);
  std::string text = std::format("{}\n{}\n{}", format_status_counts(status), describe_task_components(state.get_task()),
                                 format_status_estimates(state, status));
  if (const auto cascade = get_cascade_summary(state)) text += format_cascade_text(*cascade);
  for (const std::string& notice : format_new_outlier_notices(state.get_learner(), {}))
    text += std::format("Warning: {}\n", replace_control_characters(notice));
  return text;
}

std::string format_configuration_text(const State& state) {
  return std::format("{}\n{}\nThe goal is {}.\n", format_status_counts(state.get_learner().get_status()),
                     describe_task_components(state.get_task()), format_goal_options(state.get_task().settings.goal));
}

std::string format_status_json(const State& state) {
  const Learner& learner = state.get_learner();
  const Task& task = state.get_task();
  JsonWriter json;
  write_status_members(json.begin_object(), get_status_with_pool_estimate(state));
  if (const auto import_loss = read_import_loss(state)) {
    json.add_key("last_taught").begin_object();
    json.add_member("rows", import_loss->row_count).add_member("loss", import_loss->mean_loss).end_object();
  }
  if (task.settings.goal.cascade == true) write_cascade_members(json, summarize_cascade(learner, task.settings.goal));
  if (const auto notices = format_new_outlier_notices(learner, {}); !notices.empty())
    json.add_member("warnings", notices);
  json.add_member("kind", task.problem.kind.value_or("custom"));
  json.add_member("model", task.settings.model.name.value_or(""));
  json.add_member("rule", task.settings.rule.name.value_or(""));
  return json.add_member("loss_name", get_loss_name(learner.get_problem())).end_object().get_text();
}

}  // namespace askwhen
