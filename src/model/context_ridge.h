#pragma once

#include <optional>

#include "askwhen/model.h"
#include "features/append_only_encoder.h"
#include "features/context_map.h"
#include "math/least_squares.h"

namespace askwhen {

/// The linear model of the ledger rule. For each context, the fit is the exact minimizer of
///
///     Σ weight·‖y − b − Wᵀx‖² + λ·Σ_j r_j²·‖W_j‖²
///
/// The feature scale r_j starts at 0, and is set to |x_j| whenever |x_j| exceeds 2·r_j. The fit is therefore invariant
/// to the units of the inputs, and the penalty depends only on the items and never decreases.
class ContextRidge : public Model {
 public:
  /// λ is small because the penalty is added to the bound of the break-even guarantee.
  static constexpr double default_penalty = 0.01;

  struct ContextFit {
    AppendOnlyEncoder encoder;
    Vector feature_scales;
    LeastSquares fit;
    /// The contribution of historical labels to the minimum of the objective.
    double history_objective = 0;

    /// Returns the minimum of the objective, excluding `history_objective`.
    double get_stream_objective() const { return fit.get_residual_sum_of_squares() - history_objective; }
    void archive(Archive& archive);
  };

  /// `output_count` is the number of label columns, or 0 for classification, where the labels define the classes.
  ContextRidge(Schema schema, std::size_t output_count, std::optional<double> ridge_penalty);

  void validate_item(const Item& item) const override;
  void update_feature_statistics(const Item& item) override;
  void predict(const Item& item, Prediction& prediction) const override;
  void learn(const Example& example) override;
  /// Copies the contexts of `source_model` with the same indices, encoders and penalties.
  void copy_feature_statistics(const Model& source_model) override;
  void archive(Archive& archive) override;
  /// The break-even guarantee refers to this exact fit, which depends on unqueried items.
  ArchiveLayout get_layout() const override { return {StorageTier::account, 1}; }

  /// Contexts are indexed in insertion order. `item` must have been passed to `update_feature_statistics`.
  std::size_t get_context_index(const Item& item) const { return contexts_.get_index(item.context); }
  static VectorView get_inputs(const Prediction& prediction);
  static double get_leverage(const Prediction& prediction) { return prediction.encoding.back(); }
  const ContextMap<ContextFit>& get_contexts() const { return contexts_; }

  /// Returns the maximum loss of `prediction` over all classes, or over numeric labels within the observed range.
  double compute_max_loss(VectorView prediction) const;

 private:
  /// Increases the feature scale at `input_index` to `scale`, and increases the penalty accordingly.
  void increase_feature_scale(ContextFit& context, std::size_t input_index, double scale) const;

  Schema schema_;
  bool is_classification_;
  double penalty_;
  ContextMap<ContextFit> contexts_;
  std::size_t matrix_element_count_ = 0;  ///< The sum of the squared input counts of all contexts.

  // These statistics cover the labels of all contexts.
  double total_weight_ = 0;
  Vector target_means_;
  Vector min_targets_;
  Vector max_targets_;

  Vector inputs_;
};

}  // namespace askwhen
