#include "report/output.h"

#include <concepts>
#include <variant>

#include "base/format.h"

namespace askwhen {
namespace {

void write_named_numbers(JsonWriter& json, std::span<const std::string> names, VectorView numbers) {
  json.begin_object();
  for (std::size_t k = 0; k < numbers.size(); ++k) json.add_member(names[k], numbers[k]);
  json.end_object();
}

}  // namespace

void write_decision_members(JsonWriter& json, const Learner& learner, std::string_view id, const Decision& decision) {
  if (!id.empty()) json.add_member("id", id);
  const VectorView solution = decision.solution;
  const auto write_decision_value = [&]<class Value>(const Value& value) {
    if constexpr (std::same_as<Value, std::monostate>) {
      json.add_member("decision", std::nullopt);
    } else {
      json.add_member("decision", value);
    }
  };
  std::visit(write_decision_value, make_decision_value(learner, solution));

  json.add_key("prediction");
  if (learner.is_classification()) {
    write_named_numbers(json, learner.get_classes(), decision.prediction.mean);
    return;
  }
  json.add_value(decision.prediction.mean);
  if (learner.get_problem().is_regression()) return;
  const std::size_t label_column_count = learner.get_schema().labels.size();
  json.add_member("solution", solution.first(label_column_count));
  if (solution.size() == label_column_count) return;
  json.add_key("variables");
  write_named_numbers(json, learner.get_problem().get_auxiliary_variables(), solution.subspan(label_column_count));
}

void write_status_members(JsonWriter& json, const Status& status) {
  json.add_member("items", status.item_count).add_member("asked", status.query_count);
  json.add_member("labels", status.label_count).add_member("pending", status.pending_count);
  json.add_key("estimated_loss");
  if (const auto& loss = status.recent_loss) {
    json.begin_object()
        .add_member("mean", loss->mean)
        .add_member("low", loss->lower_bound)
        .add_member("high", loss->upper_bound);
    json.add_member("items", loss->item_count).end_object();
  } else {
    json.add_value(std::nullopt);
  }
  json.add_key("expected_saving");
  if (status.expected_loss_reduction) {
    json.begin_object()
        .add_member("labels", Status::forecast_label_count)
        .add_member("loss", *status.expected_loss_reduction)
        .end_object();
  } else {
    json.add_value(std::nullopt);
  }
}

std::string format_loss_estimate(const Status& status, const Problem& problem, bool is_cascade) {
  const auto& loss = status.recent_loss;
  const std::string population =
      !loss ? ""
      : is_cascade
          ? std::format("the model alone on the last {} items, including those sent to the teacher", loss->item_count)
          : std::format("the last {} local decisions", loss->item_count);
  std::string text =
      loss ? std::format("Estimated {} of {}: {:.3g} (95% interval {:.3g} to {:.3g})\n", get_loss_name(problem),
                         population, loss->mean, loss->lower_bound, loss->upper_bound)
           : std::format("There is no estimate of the recent {}: too few recent items were labelled at random.\n",
                         get_loss_name(problem));
  if (status.expected_loss_reduction) {
    text += std::format("The next {} labels are expected to lower the {} by {:.2g}.\n", Status::forecast_label_count,
                        get_loss_name(problem), *status.expected_loss_reduction);
  }
  return text;
}

}  // namespace askwhen
