#pragma once

#include <map>
#include <vector>

#include "askwhen/problem.h"
#include "askwhen/settings.h"
#include "features/context_map.h"
#include "goal/loss_calibrator.h"
#include "goal/loss_limit_controller.h"
#include "math/random.h"

namespace askwhen {

/// Keeps the mean served loss at most `goal.max_loss` after every item, for the entire stream or for each group.
/// The group name of a predicted class is its index in the learner's class list.
class CertifiedRule : public Rule, public Guarantee {
 public:
  /// Throws InputError if `settings.goal` is incompatible with `problem` or `schema`.
  CertifiedRule(const Model& model, ProblemPointer problem, const Schema& schema, const Settings& settings);

  void validate_item(const Item& item) const override;
  QueryScore assess(const QueryContext& query_context) override;
  void on_query_issued(const PendingQuery& query) override;
  void on_item_skipped(double probability) override;
  void on_query_canceled(const PendingQuery& query) override;
  void on_query_withdrawn(const PendingQuery& query) override;
  void on_label_received(const PendingQuery& query, VectorView target, double loss) override;
  /// Query probabilities depend only on the features, and importance weights in the hundreds would only add variance.
  bool uses_importance_weights() const override { return false; }
  Metrics get_metrics() const override;
  Guarantee* get_guarantee() override { return this; }
  std::vector<GuaranteeStatus> get_statuses() const override;
  DrawParameters get_draw_parameters() const override;
  void restore_draw_parameters(const std::optional<DrawParameters>& parameters) override;
  void on_items_lost(std::uint64_t max_item_count) override;
  void restart_bound() override;
  void archive(Archive& archive) override;

 private:
  /// The values computed for an item before its Bernoulli draw.
  struct Assessment {
    std::uint64_t item_number = 0;
    std::uint64_t group_index = 0;
    double risk_score = 0;
    SamplingRecord sampling_record;

    void archive(Archive& archive);
  };

  /// Returns a score on the log-odds scale that increases with the expected loss of the local decision.
  double compute_risk_score(const QueryContext& query_context);
  /// Returns the index of the item's group, and creates the group's controller if the group is new.
  std::size_t find_or_create_group(const QueryContext& query_context);
  Assessment extract_assessment(const PendingQuery& query);

  const Model& model_;
  ProblemPointer problem_;
  double loss_cap_;
  double max_mean_loss_;  ///< The loss limit as a fraction of `loss_cap_`.
  double failure_probability_;
  std::optional<GroupBy> group_by_;
  Random random_;
  LossCalibrator calibrator_;
  ContextMap<LossLimitController> controllers_;
  Assessment last_assessment_;
  std::map<std::uint64_t, Assessment> pending_assessments_;
  /// The number of withdrawn queries since the last label or cancellation. A nonzero count indicates a teacher outage.
  std::uint64_t consecutive_withdrawal_count_ = 0;
  /// The original parameters of the item that is being replayed.
  std::optional<DrawParameters> restored_parameters_;
  /// Whether the query that is being replayed has lost its parameters.
  bool has_lost_parameters_ = false;
  PointPosterior point_posterior_;
  Vector noise_stddevs_;
};

}  // namespace askwhen
