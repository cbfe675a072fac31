#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "askwhen/archive.h"
#include "askwhen/item.h"
#include "askwhen/posterior.h"
#include "askwhen/problem.h"
#include "askwhen/settings.h"

namespace askwhen {

/// A model's output for one item.
struct Prediction {
  /// The expected label: a number for each label column, or a probability for each class observed so far.
  Vector mean;
  /// The model's feature vector for the item, cached so that posterior computations do not encode the item again.
  Vector encoding;
  /// Cached intermediate values of a model whose encoding is not a numeric vector.
  std::any model_cache;
};

/// A training example. A class label is one-hot encoded, so `target` grows by one element when a new class appears.
/// Earlier examples are treated as zero in that element.
struct Example {
  const Item& item;
  VectorView target;
  /// The inverse of the query probability, or 1 if the rule does not use importance weights.
  double weight = 1;
  /// Whether the label answers a query, and therefore reflects the stream's current distribution. Imported labels can
  /// arrive in any order.
  bool is_queried = false;
  /// The item's 1-based position in the stream, or 0 for an item outside the stream.
  std::uint64_t item_number = 0;
};

/// A numeric label that a model does not learn, because one of its cells is far outside the range of the other labels.
struct LabelOutlier {
  std::string item_id;            ///< The item's id, or empty.
  std::uint64_t item_number = 0;  ///< See Example::item_number.
  Vector label;                   ///< A number for each label column.
  std::size_t column_index = 0;   ///< The index of the most extreme cell of `label`.
  double inlier_minimum = 0;      ///< The minimum of the learned labels with which that cell is compared.
  double inlier_maximum = 0;      ///< The maximum of the same labels.
};

/// Predicts labels and their uncertainty. The const methods may be called from several threads concurrently.
class Model {
 public:
  virtual ~Model() = default;

  /// Throws InputError if `item` conforms to the schema but the model does not support it. Called before any other
  /// method receives `item`.
  virtual void validate_item(const Item& /*item*/) const {}

  /// Updates the statistics that need no label. Called once for each item, before `predict`.
  virtual void update_feature_statistics(const Item& /*item*/) {}

  /// Writes the prediction for `item` to `prediction`, whose storage is reused. The mean is zero until the first label.
  virtual void predict(const Item& item, Prediction& prediction) const = 0;

  /// Predicts for an item that is not the stream's next item, such as a row of another table. A model overrides this
  /// method if `predict` uses the correlation between consecutive items.
  virtual void predict_outside_stream(const Item& item, Prediction& prediction) const { predict(item, prediction); }

  /// Updates the model with one labeled example.
  virtual void learn(const Example& example) = 0;

  /// Returns the labels that `learn` received and that the model currently excludes as outliers, oldest first.
  virtual std::vector<LabelOutlier> list_outliers() const { return {}; }

  /// Called on a new model in the cache tier before it is rebuilt from a state's labels. `sample` is a random sample of
  /// the stream, and `unlabeled_count` is the number of stream items without a label. Each labeled item is then passed
  /// to `update_feature_statistics` and `learn`.
  virtual void initialize_from_history(std::span<const Item> sample, std::uint64_t /*unlabeled_count*/) {
    for (const Item& item : sample) update_feature_statistics(item);
  }

  /// Called in place of `initialize_from_history` on a model in the account tier, when it is retrained after a
  /// correction. `source` is the model that it replaces, which has the same type and settings.
  virtual void copy_feature_statistics(const Model& /*source*/) {}

  /// While `is_deferred` is true, no prediction is requested, so the model may postpone fitting imported labels.
  virtual void set_fit_deferred(bool /*is_deferred*/) {}

  /// Completes any fitting that `learn` postponed for speed.
  virtual void finalize_fit() {}

  /// Removes the stored items and labels that `predict` does not need. The model is not trained afterwards.
  virtual void discard_training_data() {}

  /// Returns the standard error of `prediction`, in units of the label noise. For a linear model this is ‖x‖ in the
  /// (λI + Σ xxᵀ/p)⁻¹ norm. Returns std::nullopt if the model has no uncertainty estimate.
  virtual std::optional<double> compute_uncertainty(const Item& /*item*/, const Prediction& /*prediction*/) const {
    return std::nullopt;
  }

  /// Returns the posterior covariance of the predictions, or null if the model has none.
  virtual const Posterior* get_posterior() const { return nullptr; }

  /// Saves or loads the model's fields, so that a loaded model continues exactly as the saved one would.
  virtual void archive(Archive& archive) = 0;

  /// Identifies the fields of `archive`. By default a model is stored in the cache tier, which a state rebuilds from
  /// its labels.
  virtual ArchiveLayout get_layout() const { return {StorageTier::cache, 1}; }
};

/// The arguments from which a descriptor creates a model or a rule. The references are valid during that call only.
struct MethodContext {
  const Schema& schema;
  const ProblemPointer& problem;
  const Settings& settings;  ///< The settings, with defaults applied.

  /// Returns the number of label columns, or 0 for classification, where classes are added as labels arrive.
  std::size_t get_output_count() const { return problem->is_classification() ? 0 : schema.labels.size(); }
};

/// The name, options and factory of a model, for task files and states. See register_model.
struct ModelDescriptor {
  std::string name;
  std::string help;  ///< A short description for `--help`.
  std::vector<ModelOption> options{};
  /// Throws InputError if the model does not support the schema, the problem or the settings.
  std::function<std::unique_ptr<Model>(const MethodContext&)> create;
  /// The rule that is used with this model under a budget, unless the settings name another.
  std::string default_rule = "random";
};

}  // namespace askwhen
