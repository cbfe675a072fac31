#include "report/comparison_json.h"
#include "report/reproduction.h"

namespace askwhen {
namespace {

void write_claim(JsonWriter& json, const Claim& claim) {
  json.begin_object().add_member("claim", claim.statement);
  write_estimate_member(json, "difference", claim.difference);
  json.add_member("verdict", get_outcome_name(claim.outcome)).end_object();
}

void write_paper_figures(JsonWriter& json, const PaperFigures& figures) {
  json.begin_object().add_member("model", figures.model.name.value()).add_member("loss", figures.model.loss.value());
  write_array_member(json, "claims", figures.claims, write_claim);
  write_comparison(json.add_key("rules"), figures.rule_comparison);
  json.add_key("losses").begin_object();
  for (const LearningCurve& curve : figures.loss_curves)
    write_array_member(json, curve.name, curve.scores, write_score);
  json.end_object().end_object();
}

void write_fixed_slack_result(JsonWriter& json, const FixedSlackResult& result) {
  json.begin_object().add_member("slack", result.slack);
  write_score(json.add_key("score"), result.score);
  write_estimate_member(json, "patients", result.patient_count);
  write_estimate_member(json, "floor_binds", result.floor_fraction);
  write_claim(json.add_key("against_order"), result.sequential_baseline_claim);
  json.end_object();
}

void write_power_law_fit(JsonWriter& json, const PowerLawFit& fit) {
  json.begin_object().add_member("slope", fit.slope).add_member("zero_at", fit.first_zero_item_count);
  json.add_member("exponent", fit.exponent).add_member("verdict", get_outcome_name(fit.outcome));
  write_array_member(json, "values", fit.values, write_estimate);
  json.end_object();
}

void write_convergence_rates(JsonWriter& json, const ConvergenceRates& rates) {
  json.begin_object()
      .add_member("name", rates.name)
      .add_member("slack", rates.slack)
      .add_member("items", rates.item_counts);
  write_power_law_fit(json.add_key("risk"), rates.risk_fit);
  write_power_law_fit(json.add_key("labels"), rates.label_count_fit);
  json.end_object();
}

void write_follow_up_result(JsonWriter& json, const FollowUpResult& result) {
  json.begin_object().add_member("teacher", result.name).add_member("doses_measured", result.measured_dose_count);
  write_score(json.add_key("score"), result.score);
  json.end_object();
}

void write_epoch_score(JsonWriter& json, const EpochScore& score) {
  json.begin_object();
  write_estimate_member(json, "calls", score.call_count);
  write_estimate_member(json, "regret", score.regret);
  write_estimate_member(json, "excess", score.excess_call_ratio);
  json.end_object();
}

void write_abstention_epoch(JsonWriter& json, const AbstentionEpoch& epoch) {
  json.begin_object().add_member("items", epoch.item_count);
  write_estimate_member(json, "competitor_loss", epoch.competitor_loss);
  write_estimate_member(json, "benchmark_calls", epoch.benchmark_call_count);
  write_epoch_score(json.add_key("epoch"), epoch.epoch_rule_score);
  write_epoch_score(json.add_key("ledger"), epoch.ledger_rule_score);
  json.end_object();
}

void write_abstention_stream(JsonWriter& json, const AbstentionStream& stream) {
  json.begin_object()
      .add_member("name", stream.name)
      .add_member("shares", stream.context_probabilities)
      .add_member("noise", stream.noise_stddevs)
      .add_member("covered", stream.covered_trial_count)
      .add_member("sparing_epochs", stream.subsampled_epoch_count);
  if (stream.decay_slope) {
    write_estimate_member(json, "decay", *stream.decay_slope);
  } else {
    json.add_member("decay", std::nullopt);
  }
  json.add_member("decay_exponent", AbstentionStream::decay_exponent);
  write_array_member(json, "claims", stream.claims, write_claim);
  write_array_member(json, "epochs", stream.epochs, write_abstention_epoch);
  json.end_object();
}

}  // namespace

std::string format_reproduction_json(const AbstentionReproduction& reproduction) {
  JsonWriter json;
  json.begin_object()
      .add_member("headline", format_claim_summary(reproduction))
      .add_member("trials", reproduction.trial_count);
  write_array_member(json, "streams", reproduction.streams, write_abstention_stream);
  return json.end_object().get_text();
}

std::string format_reproduction_json(const TreatmentReproduction& reproduction) {
  JsonWriter json;
  json.begin_object().add_member("headline", format_claim_summary(reproduction));
  write_paper_figures(json.add_key("integer"), reproduction.integer_model_figures);
  write_paper_figures(json.add_key("ridge"), reproduction.ridge_model_figures);
  write_array_member(json, "slacks", reproduction.fixed_slack_results, write_fixed_slack_result);
  write_array_member(json, "rates", reproduction.convergence_rates, write_convergence_rates);
  write_array_member(json, "follow_ups", reproduction.follow_up_results, write_follow_up_result);
  return json.end_object().get_text();
}

}  // namespace askwhen
