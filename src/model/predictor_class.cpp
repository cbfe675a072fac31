#include "model/predictor_class.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "askwhen/error.h"
#include "base/format.h"
#include "math/linear_algebra.h"

namespace askwhen {

PredictorClass::PredictorClass(std::string model_name, const Schema& schema, const Problem& problem, LossPointer loss)
    : model_name_(std::move(model_name)), features_(schema.features), loss_(std::move(loss)) {
  if (problem.is_classification()) {
    throw InputError(std::format("the {} model predicts numbers, not classes; use the linear model", model_name_));
  }
  for (const Column& column : features_) {
    if (column.type == ColumnType::number || column.type == ColumnType::vector_element) continue;
    throw InputError(std::format(
        "column '{}': the {} model has one coefficient for each feature, so it supports only number columns; "
        "remove the column, or use the linear model",
        column.name, model_name_));
  }
}

void PredictorClass::validate_item(const Item& item) const {
  for (std::size_t j = 0; j < features_.size(); ++j) {
    if (!std::isnan(item.numbers[j])) continue;
    throw InputError(std::format(
        "column '{}': the {} model has no coefficient for a missing value; supply the value, or use the linear model",
        features_[j].name, model_name_));
  }
}

void PredictorClass::encode_item(const Item& item, Vector& encoding) {
  encoding.assign(1, 1.0);
  encoding.insert(encoding.end(), item.numbers.begin(), item.numbers.end());
}

void PredictorClass::predict(const Item& item, Prediction& prediction) const {
  encode_item(item, prediction.encoding);
  multiply_row_by_matrix(prediction.encoding, get_best_predictor(), prediction.mean);
}

void PredictorClass::compute_member_predictions(VectorView encoding, Matrix& predictions) const {
  predictions = Matrix(members_.size(), get_best_predictor().get_column_count());
  for (std::size_t i = 0; i < members_.size(); ++i) {
    add_product(make_row_view(predictions.get_row(i)), 1, make_row_view(encoding), make_view(members_[i]));
  }
}

void PredictorClass::set_members(std::vector<Matrix> members, Vector total_losses) {
  members_ = std::move(members);
  total_losses_ = std::move(total_losses);
  confidence_set_.resize(members_.size());
  std::iota(confidence_set_.begin(), confidence_set_.end(), 0U);
}

void PredictorClass::accumulate_losses(const Example& example) {
  Vector encoding;
  encode_item(example.item, encoding);
  Matrix predictions;
  compute_member_predictions(encoding, predictions);
  for (std::size_t i = 0; i < total_losses_.size(); ++i) {
    total_losses_[i] += example.weight * loss_->compute_loss(predictions.get_row(i), example.target);
  }
  ++label_count_;
  max_label_norm_ = std::max(max_label_norm_, std::sqrt(compute_dot_product(example.target, example.target)));
}

std::size_t PredictorClass::find_min_loss_index() const {
  return std::ranges::min(confidence_set_, {}, [&](std::uint32_t i) { return total_losses_[i]; });
}

void PredictorClass::update_confidence_set(double max_loss_gap) {
  if (!is_exact()) {
    confidence_set_.resize(members_.size());
    std::iota(confidence_set_.begin(), confidence_set_.end(), 0U);
  }
  const double max_total_loss = total_losses_[find_min_loss_index()] + max_loss_gap;
  std::erase_if(confidence_set_, [&](std::uint32_t i) { return total_losses_[i] > max_total_loss; });
}

std::vector<std::uint32_t> PredictorClass::find_top_members(std::size_t top_count) const {
  Vector partitioned_losses = total_losses_;
  const auto cutoff_iterator =
      partitioned_losses.begin() + static_cast<std::ptrdiff_t>(std::min(top_count, partitioned_losses.size()) - 1);
  std::ranges::nth_element(partitioned_losses, cutoff_iterator);
  std::vector<std::uint32_t> member_indices;
  for (std::uint32_t i = 0; i < total_losses_.size(); ++i) {
    if (total_losses_[i] <= *cutoff_iterator) member_indices.push_back(i);
  }
  return member_indices;
}

void PredictorClass::archive(Archive& archive) {
  // The members of an exact class are recreated from the settings.
  if (!is_exact()) archive("members", members_);
  archive("total_losses", total_losses_)("confidence_set", confidence_set_)("item_count", item_count_);
  archive("label_count", label_count_)("max_label_norm", max_label_norm_);
}

}  // namespace askwhen
