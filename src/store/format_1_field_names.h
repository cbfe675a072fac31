#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

// The accounts' fields that have another name in format 2 than in format 1.
namespace askwhen {

struct FieldRename {
  /// The end of the field's path in format 1, without list indices: "calibration/a". A leading slash anchors the path
  /// at the component. The first match applies.
  std::string_view old_path;
  /// Replaces the last segment of `old_path`.
  std::string_view new_name;
};

/// Applies `renames` to each segment of `path`, and prepends a slash.
std::string rename_field(std::string_view path, std::span<const FieldRename> renames);

extern const std::initializer_list<FieldRename> loss_estimator_renames;
extern const std::initializer_list<FieldRename> budget_renames;
extern const std::initializer_list<FieldRename> certified_rule_renames;
extern const std::initializer_list<FieldRename> iwal_rule_renames;
extern const std::initializer_list<FieldRename> ledger_rule_renames;
extern const std::initializer_list<FieldRename> epoch_rule_renames;
extern const std::initializer_list<FieldRename> context_ridge_renames;
extern const std::initializer_list<FieldRename> ogd_model_renames;

}  // namespace askwhen
