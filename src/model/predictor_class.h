#pragma once

#include <string>
#include <vector>

#include "askwhen/model.h"
#include "model/loss.h"

namespace askwhen {

/// A model that selects one of finitely many linear predictors, and maintains a confidence set of them for IWAL-PU.
///
/// A predictor is a matrix with a row for the intercept, a row for each feature and a column for each label column.
/// The members are the predictors whose losses the model accumulates: the entire class, or a sample of it.
class PredictorClass : public Model {
 public:
  /// Throws InputError unless all features and labels are numeric. `model_name` appears in error messages.
  PredictorClass(std::string model_name, const Schema& schema, const Problem& problem, LossPointer loss);

  void validate_item(const Item& item) const override;
  void update_feature_statistics(const Item& /*item*/) override { ++item_count_; }
  /// Also sets `prediction.encoding` to (1, x).
  void predict(const Item& item, Prediction& prediction) const override;
  /// Restores only the item count, because IWAL-PU's slack uses no other statistic of the unlabeled items.
  void initialize_from_history(std::span<const Item> /*sample*/, std::uint64_t unlabeled_count) override {
    item_count_ = unlabeled_count;
  }
  void archive(Archive& archive) override;

  /// Returns ln |H|, where H is the predictor class.
  virtual double compute_log_class_size() const = 0;
  /// Returns whether the members are the entire class, in which case removal from the confidence set is permanent.
  virtual bool is_exact() const = 0;
  /// Returns the predictor that `predict` uses.
  virtual const Matrix& get_best_predictor() const = 0;

  /// Restricts the confidence set to the members whose total weighted loss is within `max_loss_gap` of the minimum.
  /// If `is_exact` is false, members that were removed earlier can reenter the set.
  void update_confidence_set(double max_loss_gap);
  /// Returns the indices of the members in the confidence set, in ascending order.
  const std::vector<std::uint32_t>& get_confidence_set() const { return confidence_set_; }
  /// Returns the indices of the `top_count` members with the lowest total loss, including ties.
  std::vector<std::uint32_t> find_top_members(std::size_t top_count) const;
  /// Sets row i of `predictions` to member i's prediction for `encoding`.
  void compute_member_predictions(VectorView encoding, Matrix& predictions) const;

  std::size_t get_member_count() const { return members_.size(); }
  /// The item and label counts include imported examples.
  std::uint64_t get_item_count() const { return item_count_; }
  std::uint64_t get_label_count() const { return label_count_; }
  double get_max_label_norm() const { return max_label_norm_; }
  const Loss& get_loss() const { return *loss_; }

 protected:
  static void encode_item(const Item& item, Vector& encoding);
  /// Replaces the members and their total weighted losses, and resets the confidence set to all members.
  void set_members(std::vector<Matrix> members, Vector total_losses);
  const Matrix& get_member(std::size_t index) const { return members_[index]; }
  /// Returns the index of the member of the confidence set with the lowest total loss. Ties select the lowest index.
  std::size_t find_min_loss_index() const;
  /// Adds each member's weighted loss on `example` to that member's total.
  void accumulate_losses(const Example& example);

 private:
  std::string model_name_;
  std::vector<Column> features_;
  LossPointer loss_;
  std::vector<Matrix> members_;
  Vector total_losses_;
  std::vector<std::uint32_t> confidence_set_;
  std::uint64_t item_count_ = 0;
  std::uint64_t label_count_ = 0;
  double max_label_norm_ = 0;
};

}  // namespace askwhen
