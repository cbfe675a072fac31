#include "learner/outlier_notices.h"

#include <algorithm>

#include "base/format.h"

namespace askwhen {

std::string format_outlier_notice(const Schema& schema, const LabelOutlier& outlier, std::string location) {
  if (location.empty() && !outlier.item_id.empty()) location = std::format("id '{}'", outlier.item_id);
  if (location.empty() && outlier.item_number > 0) location = std::format("item {}", outlier.item_number);
  if (location.empty()) location = "a taught row";
  return std::format(
      "{}, column '{}': the label {} is far outside the range of the other labels, {:.4g} to {:.4g}. The model does "
      "not learn this row unless such labels recur. If the label is wrong, correct it.",
      location, schema.labels.at(outlier.column_index), format_number(outlier.label.at(outlier.column_index)),
      outlier.inlier_minimum, outlier.inlier_maximum);
}

std::vector<std::string> format_new_outlier_notices(const Learner& learner,
                                                    const std::vector<LabelOutlier>& known_outliers) {
  std::vector<std::string> notices;
  for (const LabelOutlier& outlier : learner.get_model().list_outliers()) {
    const auto is_same_label = [&](const LabelOutlier& known_outlier) {
      return known_outlier.item_number == outlier.item_number && known_outlier.item_id == outlier.item_id &&
             known_outlier.label == outlier.label;
    };
    if (std::ranges::none_of(known_outliers, is_same_label))
      notices.push_back(format_outlier_notice(learner.get_schema(), outlier));
  }
  return notices;
}

void OutlierScanner::add_label(const Label& label, std::uint64_t row_number) {
  static const Item empty_item;
  if (const auto* numbers = std::get_if<Vector>(&label))
    filter_.add_example({.item = empty_item, .target = *numbers, .item_number = row_number});
}

std::vector<std::string> OutlierScanner::format_notices(const Schema& schema, const std::string& source_name) const {
  std::vector<std::string> notices;
  for (const LabelOutlier& outlier : filter_.list_outliers()) {
    notices.push_back(format_outlier_notice(
        schema, outlier, std::format("{}{}row {}", source_name, source_name.empty() ? "" : ", ", outlier.item_number)));
  }
  return notices;
}

}  // namespace askwhen
