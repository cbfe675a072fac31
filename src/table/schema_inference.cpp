#include "table/schema_inference.h"

#include <fnmatch.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/name_matching.h"
#include "base/option_name.h"
#include "base/text.h"
#include "table/identifier_inference.h"
#include "table/structured_columns.h"
#include "table/type_inference.h"

namespace askwhen {
namespace {

bool is_glob(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

/// Brackets in `pattern` are a character class or literal text, so that "x[*]" matches the indexed name "x[a,1]".
bool matches_glob(const std::string& pattern, const std::string& name, int flags) {
  std::string escaped_pattern;
  for (const char character : pattern) escaped_pattern.append(character == '[' ? "\\" : "") += character;
  return fnmatch(pattern.c_str(), name.c_str(), flags) == 0 ||
         fnmatch(escaped_pattern.c_str(), name.c_str(), flags) == 0;
}

/// Tracks the role of each column. A glob matches only unassigned columns, whereas an exact name that conflicts with
/// an earlier role is an error.
class RoleAssigner {
 public:
  explicit RoleAssigner(const Header& header) : header_(header), roles_(header.get_names().size()) {}

  /// Returns the indices of the columns that match `pattern`, a name or a glob, in file order.
  /// Throws InputError, which mentions `role`, if no column matches.
  std::vector<std::size_t> find_columns(std::string_view role, const std::string& pattern) const {
    if (const auto column_index = header_.find_column(pattern)) {
      if (role == "id" || role == "context") return {*column_index};
      std::vector<std::size_t> member_indices = list_object_members(header_, *column_index);
      if (role != "label" || member_indices.empty()) member_indices.insert(member_indices.begin(), *column_index);
      return member_indices;
    }
    std::vector<std::size_t> column_indices;
    for (const int flags : {0, FNM_CASEFOLD}) {
      for (std::size_t i = 0; i < roles_.size(); ++i) {
        const std::string& name = header_.get_names()[i];
        if (!name.empty() && matches_glob(pattern, name, flags)) column_indices.push_back(i);
      }
      if (!column_indices.empty()) return column_indices;
    }
    throw InputError(header_.format_missing_column_error(role, pattern));
  }

  /// Assigns `role` to the unassigned columns that match `pattern`, and returns their indices.
  std::vector<std::size_t> assign_role(std::string_view role, const std::string& pattern) {
    std::vector<std::size_t> assigned_indices;
    for (const std::size_t column_index : find_columns(role, pattern)) {
      if (is_unassigned(column_index)) {
        roles_[column_index] = role;
        assigned_indices.push_back(column_index);
      } else if (roles_[column_index] != role && roles_[column_index] != "ignored" && header_.find_column(pattern)) {
        throw InputError(std::format("the column {} is specified as both {} and {}. Choose one role.",
                                     quote_text(header_.get_names()[column_index]), roles_[column_index], role));
      }
    }
    return assigned_indices;
  }

  bool is_unassigned(std::size_t column_index) const { return roles_[column_index].empty(); }

 private:
  const Header& header_;
  std::vector<std::string_view> roles_;
};

/// Returns the linear program's variables that match `pattern`, if `pattern` is a glob that matches no column.
std::vector<std::string> find_label_variables(const std::string& pattern, const Header& header,
                                              const VariableNameProvider& get_variable_names) {
  const auto is_match = [&](const std::string& name) { return matches_glob(pattern, name, FNM_CASEFOLD); };
  if (!get_variable_names || !is_glob(pattern) || std::ranges::any_of(header.get_names(), is_match)) return {};
  std::vector<std::string> variables = get_variable_names();
  std::erase_if(variables, std::not_fn(is_match));
  return variables;
}

/// Returns the label names. With `allow_absent_labels`, a label that is listed by name need not be in `header`.
std::vector<std::string> assign_labels(const ColumnRoles& roles, const Header& header, bool allow_absent_labels,
                                       const VariableNameProvider& get_variable_names, RoleAssigner& assigner) {
  std::vector<std::string> labels;
  for (const std::string& pattern : roles.label) {
    if (allow_absent_labels && !is_glob(pattern) && !header.find_column(pattern)) {
      labels.push_back(pattern);
    } else if (const auto variables = find_label_variables(pattern, header, get_variable_names); !variables.empty()) {
      labels.append_range(variables);
    } else {
      for (const std::size_t column_index : assigner.assign_role("label", pattern))
        labels.push_back(header.get_lookup_name(column_index));
    }
  }
  if (labels.empty())
    throw InputError(std::format("no label column is specified. Name it with {}, or set label in the task file.",
                                 format_option("label")));
  return labels;
}

/// Returns the indices of the feature columns.
std::vector<std::size_t> assign_features(const ColumnRoles& roles, const Header& header, RoleAssigner& assigner) {
  std::vector<std::size_t> feature_indices;
  for (const std::string& pattern : roles.features)
    feature_indices.append_range(assigner.assign_role("feature", pattern));
  for (std::size_t i = 0; roles.features.empty() && i < header.get_names().size(); ++i) {
    if (assigner.is_unassigned(i) && !header.get_names()[i].empty()) feature_indices.push_back(i);
  }
  return feature_indices;
}

/// Returns, for each column, the type that `roles.text` or `roles.categorical` specifies, if any.
std::vector<std::optional<ColumnType>> get_type_overrides(const ColumnRoles& roles, const Header& header,
                                                          const RoleAssigner& assigner) {
  std::vector<std::optional<ColumnType>> types(header.get_names().size());
  for (const std::string& pattern : roles.text) {
    for (const std::size_t column_index : assigner.find_columns("text", pattern))
      types[column_index] = ColumnType::text;
  }
  for (const std::string& pattern : roles.categorical) {
    for (const std::size_t column_index : assigner.find_columns("categorical", pattern))
      types[column_index] = ColumnType::category;
  }
  return types;
}

/// Throws InputError if a label is absent and a feature has nearly its name, since that feature is probably the label.
void reject_misspelled_labels(const Header& header, const std::vector<std::string>& labels,
                              const std::vector<std::size_t>& feature_indices) {
  for (const std::string& label : labels) {
    if (header.find_column(label)) continue;
    for (const std::size_t column_index : feature_indices) {
      const std::string& name = header.get_names()[column_index];
      if (!is_probable_typo(label, name)) continue;
      throw InputError(
          std::format("the label {0} is not a column. Did you mean {1}? If not, add an empty column {0}, "
                      "or list the features with {2}.",
                      quote_text(label), quote_text(name), format_option("features")));
    }
  }
}

/// Removes the identifiers and row indices from `feature_indices`, unless no feature would remain. If `id` is unset,
/// the first identifier becomes the id column.
void remove_identifier_columns(const Header& header, const ColumnSample& sample, const RoleAssigner& assigner,
                               const std::vector<std::optional<ColumnType>>& type_overrides,
                               std::vector<std::size_t>& feature_indices, std::optional<std::string>& id) {
  std::vector<std::size_t> remaining_indices = feature_indices;
  std::optional<std::string> inferred_id;
  for (std::size_t i = 0; i < header.get_names().size(); ++i) {
    if (!assigner.is_unassigned(i) || type_overrides[i]) continue;
    const std::string name = header.get_lookup_name(i);
    const IdentifierKind kind = infer_identifier_kind(name, sample.get_cells(i));
    if (kind != IdentifierKind::none) std::erase(remaining_indices, i);
    if (kind == IdentifierKind::item_id && !inferred_id) inferred_id = name;
  }
  if (remaining_indices.empty()) return;
  feature_indices = std::move(remaining_indices);
  if (!id) id = std::move(inferred_id);
}

}  // namespace

InferredSchema infer_sample_schema(const Header& header, const ColumnSample& sample, const ColumnRoles& roles,
                                   const std::optional<std::string>& problem_kind,
                                   const VariableNameProvider& get_variable_names) {
  const std::vector<std::string>& names = header.get_names();
  RoleAssigner assigner(header);
  Schema schema;
  if (roles.id) schema.id = header.get_lookup_name(assigner.assign_role("id", *roles.id).at(0));
  // Exact label names take precedence over `roles.ignore`, which takes precedence over label globs.
  const bool has_label_glob = std::ranges::any_of(roles.label, is_glob);
  const bool allow_absent_labels = problem_kind.has_value();
  if (!has_label_glob) schema.labels = assign_labels(roles, header, allow_absent_labels, get_variable_names, assigner);
  for (const std::string& pattern : roles.ignore) assigner.assign_role("ignored", pattern);
  if (has_label_glob) schema.labels = assign_labels(roles, header, allow_absent_labels, get_variable_names, assigner);

  std::vector<std::size_t> feature_indices = assign_features(roles, header, assigner);
  std::vector<std::optional<ColumnType>> type_overrides = get_type_overrides(roles, header, assigner);
  if (roles.context) {
    const std::size_t context_index = assigner.find_columns("context", *roles.context)[0];
    if (std::ranges::contains(schema.labels, names[context_index])) {
      throw InputError(
          std::format("the column {} is both label and context. Choose one role.", quote_text(names[context_index])));
    }
    if (!std::ranges::contains(feature_indices, context_index)) feature_indices.push_back(context_index);
    type_overrides[context_index] = ColumnType::category;
    schema.context = header.get_lookup_name(context_index);
  }
  if (roles.features.empty()) {
    reject_misspelled_labels(header, schema.labels, feature_indices);
    remove_identifier_columns(header, sample, assigner, type_overrides, feature_indices, schema.id);
  }
  const auto get_cells = [&](std::size_t column_index) { return sample.get_cells(column_index); };
  remove_structural_columns(header, get_cells, schema.labels, roles.features.empty(), feature_indices);
  if (feature_indices.empty())
    throw InputError("there are no feature columns. Add a column to predict the label from.");
  for (const std::size_t column_index : feature_indices) {
    const std::optional<ColumnType> type_override = type_overrides[column_index];
    if (!type_override && append_list_features(names[column_index], get_cells(column_index), schema.features)) continue;
    schema.features.push_back({.name = header.get_lookup_name(column_index),
                               .type = type_override ? *type_override : infer_column_type(get_cells(column_index))});
  }

  if (problem_kind != "classification") reject_vector_labels(header, get_cells, schema.labels);
  if (problem_kind) return {.schema = std::move(schema), .problem_kind = *problem_kind};
  if (schema.labels.size() > 1) return {.schema = std::move(schema), .problem_kind = "regression"};
  const std::size_t label_index = assigner.find_columns("label", schema.labels[0])[0];
  return {.schema = std::move(schema),
          .problem_kind = type_overrides[label_index]
                              ? "classification"
                              : infer_problem_kind(names[label_index], sample.get_cells(label_index))};
}

}  // namespace askwhen
