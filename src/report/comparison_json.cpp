#include "report/comparison_json.h"

#include <array>
#include <utility>

#include "askwhen/learner.h"
#include "report/comparison.h"

namespace askwhen {
namespace {

void write_label_saving(JsonWriter& json, const LabelSaving& saving) {
  constexpr std::array outcome_names{"saved", "saved_more", "within_noise", "worse"};
  json.begin_object().add_member("verdict", outcome_names.at(std::to_underlying(saving.outcome)));
  write_estimate_member(json, "advantage", saving.loss_difference);
  json.add_member("random_labels", saving.baseline_label_count).end_object();
}

void write_learning_curve(JsonWriter& json, const LearningCurve& curve) {
  json.begin_object().add_member("name", curve.name);
  write_score(json.add_key("end"), curve.final_score);
  if (curve.label_saving) write_label_saving(json.add_key("saving"), *curve.label_saving);
  write_array_member(json, "scores", curve.scores, write_score);
  json.add_member("unreached", curve.unreached_checkpoints);

  json.add_key("expected_saving");
  if (curve.expected_loss_reduction) {
    json.begin_object()
        .add_member("labels", Status::forecast_label_count)
        .add_member("loss", *curve.expected_loss_reduction);
    json.end_object();
  } else {
    json.add_value(std::nullopt);
  }
  json.add_key("estimated_loss");
  if (const std::optional<LossEstimate>& loss = curve.recent_loss) {
    json.begin_object()
        .add_member("mean", loss->mean)
        .add_member("low", loss->lower_bound)
        .add_member("high", loss->upper_bound);
    json.add_member("items", loss->item_count).add_member("trials", curve.loss_estimate_count).end_object();
  } else {
    json.add_value(std::nullopt);
  }
  json.end_object();
}

void write_near_degeneracy(JsonWriter& json, const std::optional<NearDegeneracy>& curve) {
  if (!curve) {
    json.add_value(std::nullopt);
    return;
  }
  json.begin_object().add_member("distance", curve->distances).add_member("share", curve->cumulative_fractions);
  json.add_member("exact", curve->is_exact).end_object();
}

}  // namespace

void write_estimate(JsonWriter& json, const Estimate& interval) {
  json.begin_object().add_member("mean", interval.mean);
  json.add_member("low", interval.get_lower_bound()).add_member("high", interval.get_upper_bound()).end_object();
}

void write_estimate_member(JsonWriter& json, std::string_view key, const Estimate& interval) {
  write_estimate(json.add_key(key), interval);
}

void write_score(JsonWriter& json, const Score& score) {
  json.begin_object().add_member("labels", score.label_count);
  write_estimate_member(json, "loss", score.loss);
  json.add_member("trials", score.trial_losses).end_object();
}

void write_comparison(JsonWriter& json, const Comparison& comparison) {
  json.begin_object()
      .add_member("headline", format_saving_sentence(comparison, find_best_curve(comparison)))
      .add_member("loss", comparison.loss_name)
      .add_member("training_rows", comparison.training_row_count)
      .add_member("held_out_rows", comparison.test_row_count)
      .add_member("budget", comparison.budget)
      .add_member("trials", comparison.trial_count)
      .add_member("confidence", comparison.confidence);
  write_estimate_member(json, "untaught", comparison.initial_loss);
  write_array_member(json, "contenders", comparison.method_curves, write_learning_curve);
  write_learning_curve(json.add_key("baseline"), comparison.baseline_curve);
  write_near_degeneracy(json.add_key("near_degeneracy"), comparison.near_degeneracy);
  json.end_object();
}

std::string format_comparison_json(const Comparison& comparison) {
  JsonWriter json;
  write_comparison(json, comparison);
  return json.get_text();
}

}  // namespace askwhen
