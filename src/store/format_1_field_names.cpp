#include "store/format_1_field_names.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace askwhen {

std::string rename_field(std::string_view path, std::span<const FieldRename> renames) {
  std::string old_prefix;
  std::string new_path;
  for (const auto segment_range : path | std::views::split('/')) {
    std::string_view segment(segment_range);
    if (!std::ranges::all_of(segment, is_digit)) {
      (old_prefix += '/') += segment;
      const auto match = std::ranges::find_if(renames, [&](const FieldRename& rename) {
        if (rename.old_path.starts_with('/')) return old_prefix == rename.old_path;
        return old_prefix.ends_with('/' + std::string(rename.old_path));
      });
      if (match != renames.end()) segment = match->new_name;
    }
    (new_path += '/') += segment;
  }
  return new_path;
}

const std::initializer_list<FieldRename> loss_estimator_renames{
    {"/items", "item_count"},
    {"/barred", "zero_probability_count"},
    {"/numbers", "item_numbers"},
    {"/barred_by_then", "cumulative_zero_counts"},
};

const std::initializer_list<FieldRename> budget_renames{
    {"/typical_score", "score_scale"},
    {"/scores_seen", "score_count"},
};

const std::initializer_list<FieldRename> certified_rule_renames{
    {"/calibration", "calibrator"},
    {"calibration/a", "intercept"},
    {"calibration/b", "slope"},
    {"calibration/variance_a", "intercept_variance"},
    {"calibration/variance_b", "slope_variance"},
    {"calibration/squares", "squared_residual_sum"},
    {"calibration/widest_squares", "bernoulli_variance_sum"},
    {"calibration/answers", "label_count"},
    {"/groups", "controllers"},
    {"values/limit", "max_mean_loss"},
    {"values/risk", "failure_probability"},
    {"values/carried", "loss_before_restart"},
    {"values/threshold", "query_threshold"},
    {"values/estimate", "served_loss_estimate"},
    {"values/items", "item_count"},
    {"values/asked", "query_count"},
    {"values/open", "pending_count"},
    {"values/failed", "failed_query_count"},
    {"values/uncovered", "uncovered_failure_count"},
    {"values/holds", "is_guarantee_valid"},
    {"values/certificate", "confidence_sequence"},
    {"certificate/costs", "compensators"},
    {"certificate/bound", "running_bound"},
    {"certificate/level", "current_bound"},
    {"certificate/slope", "effective_lambda"},
    {"/open", "pending_assessments"},
    {"/open/number", "item_number"},
    {"/open/group", "group_index"},
    {"/open/score", "risk_score"},
    {"/open/guess", "predicted_loss"},
};

const std::initializer_list<FieldRename> iwal_rule_renames{
    {"/largest_label", "max_label_norm"},           {"/widest", "max_diameter"},
    {"/longest_prediction", "max_prediction_norm"}, {"/lipschitz", "lipschitz_constant"},
    {"/floored", "min_probability_item_count"},
};

const std::initializer_list<FieldRename> ledger_rule_renames{
    {"accounts/items", "item_count"},
    {"accounts/asked", "query_count"},
    {"accounts/served", "served_loss"},
    {"accounts/assured", "balance_lower_bound"},
    {"accounts/samples", "noise_sample_count"},
    {"accounts/say", "context_weight"},
    {"accounts/lapsed", "is_invalidated"},
    {"accounts/worst", "worst_case"},
    {"worst/open", "pending_rows"},
    {"/outdated", "stale_context_indices"},
    {"/cancelled", "canceled_query_count"},
    {"/overruled", "overridden_item_count"},
    {"/labels_lag", "has_delayed_labels"},
    {"/assured", "balance_lower_bound"},
    {"/say", "context_weight_sum"},
    {"/said_noise", "weighted_noise_sum"},
    {"/changes", "incremental_update_count"},
};

const std::initializer_list<FieldRename> epoch_rule_renames{
    {"/length", "epoch_length"},
    {"/epoch", "epoch_number"},
    {"/items_before", "epoch_offset"},
    {"/overruled", "is_overridden"},
    {"values/rate", "query_rate"},
    {"values/owed", "query_deficit"},
    {"values/lower", "loss_lower_bound"},
    {"values/upper", "loss_upper_bound"},
    {"values/items", "epoch_item_count"},
    {"values/error", "epoch_weighted_error"},
    {"values/missing", "epoch_missing_weight"},
    {"values/all_items", "item_count"},
    {"values/all_asked", "query_count"},
    {"values/all_unchecked", "unanswered_weight"},
    {"values/all_weight", "weight_sum"},
    {"values/all_error", "weighted_error"},
    {"values/all_passed_error", "served_error"},
};

const std::initializer_list<FieldRename> context_ridge_renames{
    {"/mean", "target_means"},
    {"/lowest", "min_targets"},
    {"/highest", "max_targets"},
    {"values/reach", "feature_scales"},
    {"values/from_history", "history_objective"},
    {"encoder/flags", "indicator_count"},
    {"fit/minimum", "residual_sum_of_squares"},
    {"fit/rows", "row_count"},
};

const std::initializer_list<FieldRename> ogd_model_renames{
    {"/labels", "label_count"},
    {"/centre", "label_center"},
    {"/reach", "label_radius"},
    {"values/squares", "squared_gradient_sum"},
    {"encoder/items", "item_count"},
    {"encoder/first_items", "warmup_items"},
    {"encoder/factors", "inverse_scales"},
    {"encoder/length", "max_norm"},
    {"encoder/flags", "indicator_keys"},
    {"first_items/words", "string_features"},
    {"moments/count", "sample_count"},
    {"moments/scatter", "squared_deviation_sum"},
};

}  // namespace askwhen
