#pragma once

#include "askwhen/model.h"
#include "askwhen/settings.h"
#include "features/context_map.h"
#include "features/unit_norm_encoder.h"

namespace askwhen {

/// A linear model for each context, fitted to the squared error by projected online gradient descent:
///
///     g = weight·∇f;  G += ‖g‖²;  W ← Π(W − D·g/√(2G))
///
/// Inputs have a norm of at most 1, labels are scaled by their maximum norm so far, and W is projected onto a ball of
/// diameter D. The squared error over (1 + D/2)² is therefore a loss in [0, 1] with smoothness H = 2/(1 + D/2)².
class OgdModel : public Model {
 public:
  /// A smaller D lowers the query rates of the epoch rule, but restricts the weights more.
  static constexpr double default_diameter = 4;
  /// Numeric labels are centered on the mean of this many initial labels. The regret bound requires a fixed center.
  static constexpr double warmup_label_count = 256;

  /// `output_count` is the number of label columns, or 0 for classification, where the labels define the classes.
  OgdModel(const Schema& schema, std::size_t output_count, const ModelSettings& settings);

  void validate_item(const Item& item) const override {
    contexts_.check_capacity(item.context, label_center_.size() * encoder_.size());
  }
  void update_feature_statistics(const Item& item) override { encoder_.update_feature_statistics(item); }
  void predict(const Item& item, Prediction& prediction) const override;
  void learn(const Example& example) override;
  void discard_training_data() override { encoder_.discard_warmup_items(); }
  void archive(Archive& archive) override;
  /// The break-even guarantee refers to this exact fit, which depends on unqueried items.
  ArchiveLayout get_layout() const override { return {StorageTier::account, 1}; }

  /// Resets the step sizes, and leaves the weights unchanged.
  void reset_step_sizes();

  double get_diameter() const { return diameter_; }
  double get_smoothness() const { return smoothness_; }
  /// Returns the squared error that corresponds to a loss of 1. The result is 0 while all labels equal the center.
  double get_loss_scale() const;
  /// Returns the squared error on the last label, computed before the gradient step.
  double get_last_squared_error() const { return last_squared_error_; }

 private:
  struct OptimizerState {
    Matrix weights;                   ///< One row per output, in the unit of the labels.
    double squared_gradient_sum = 0;  ///< The accumulator G.

    void archive(Archive& archive) { archive("weights", weights)("squared_gradient_sum", squared_gradient_sum); }
  };

  /// Returns the smoothness of the loss when its range is scaled to exactly [0, 1].
  double compute_normalized_smoothness() const;
  void update_label_scale(VectorView target);

  bool is_classification_;
  double diameter_;
  double smoothness_;
  UnitNormEncoder encoder_;
  ContextMap<OptimizerState> contexts_;
  double label_count_ = 0;
  Vector label_center_;
  double label_radius_ = 0;  ///< The maximum distance of a label from `label_center_`.
  double last_squared_error_ = 0;
};

}  // namespace askwhen
