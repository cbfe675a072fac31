#pragma once

#include <atomic>
#include <span>

#include "askwhen/problem.h"

namespace askwhen {

/// One learner's view of a problem for which `is_hard_for_negative_costs` is true. Until a label has a negative cost,
/// a negative predicted or sampled cost is an error of the model, so this problem solves it as a cost of zero.
class CostSignTracker final : public Problem {
 public:
  explicit CostSignTracker(ProblemPointer problem);

  /// Returns a new tracker for `problem`, or `problem` itself if it is a tracker or needs none.
  static ProblemPointer wrap_problem(ProblemPointer problem);
  /// Returns null if `problem` is not a tracker.
  static const CostSignTracker* find_tracker(const Problem& problem) {
    return problem.is_hard_for_negative_costs() ? dynamic_cast<const CostSignTracker*>(&problem) : nullptr;
  }

  const Problem& get_exact_problem() const { return *problem_; }
  bool has_negative_label() const { return has_negative_label_; }
  void set_negative_label(bool has_negative_label) const { has_negative_label_ = has_negative_label; }
  void record_label(VectorView label) const;
  /// Replaces the negative elements of `costs` with zero, unless a label had a negative cost.
  void clamp_costs(std::span<double> costs) const;

  bool is_hard_for_negative_costs() const override { return true; }
  void solve_relaxation(VectorView costs, Vector& solution) const override {
    problem_->solve_relaxation(costs, solution);
  }

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override;

 private:
  ProblemPointer problem_;
  /// Mutable because the learner's components share the tracker as a constant problem.
  mutable std::atomic<bool> has_negative_label_ = false;
};

}  // namespace askwhen
