#include "study/run.h"

#include <stdexcept>

#include "askwhen/learner.h"
#include "base/interrupt.h"

namespace askwhen {
namespace {

/// Returns a copy of `learner` with its deferred fitting completed. Finalizing `learner` would change its later
/// queries.
Learner make_finalized_copy(Learner& learner, const Study& study, const Settings& settings) {
  Snapshot snapshot;
  Archive::make_writer(snapshot)("learner", learner);
  Learner learner_copy(study.schema, study.problem, settings);
  Archive::make_reader(snapshot)("learner", learner_copy);
  learner_copy.finalize_fit();
  return learner_copy;
}

}  // namespace

double compute_mean_loss(const Learner& learner, const Dataset& data) {
  Decision decision;
  double total_loss = 0;
  for (std::size_t i = 0; i < data.size(); ++i) {
    learner.decide(data.items[i], decision);
    total_loss += learner.compute_loss(decision.solution, data.labels[i]);
  }
  return total_loss / static_cast<double>(data.size());
}

RunResult run_trial(const Study& study, const Trial& trial, Settings settings,
                    std::span<const std::uint64_t> checkpoints, const std::stop_token& stop_token,
                    const std::function<void(double)>& report_progress) {
  // The progress callback locks a mutex, so the callback is invoked only once per this many rows.
  constexpr std::size_t progress_interval = 256;
  const InterruptScope interrupt_scope(stop_token);
  const std::uint64_t budget = checkpoints.back();
  settings = apply_trial_budget(std::move(settings), budget, trial);
  Learner learner(study.schema, study.problem, settings);
  const auto compute_test_loss = [&] {
    return compute_mean_loss(make_finalized_copy(learner, study, settings), trial.test_set);
  };

  RunResult run;
  for (std::size_t i = 0; i < trial.training_set.size() && run.label_count < budget; ++i) {
    if (stop_token.stop_requested()) throw std::runtime_error("the trial was cancelled by a stop request");
    if (report_progress && i % progress_interval == progress_interval - 1) {
      report_progress(static_cast<double>(i) / static_cast<double>(trial.training_set.size()));
    }
    const std::optional<Ticket> ticket = learner.observe(trial.training_set.items[i]).ticket;
    if (!ticket) continue;
    learner.answer(*ticket, trial.training_set.labels[i]);
    if (++run.label_count == checkpoints[run.checkpoint_losses.size()])
      run.checkpoint_losses.push_back(compute_test_loss());
  }
  run.final_loss = run.label_count == budget ? run.checkpoint_losses.back() : compute_test_loss();
  run.status = learner.get_status();
  run.item_count = run.status.item_count;
  run.metrics = learner.get_rule().get_metrics();
  if (report_progress) report_progress(1);
  return run;
}

double compute_initial_loss(const Study& study, const Trial& trial, const Settings& settings) {
  return compute_mean_loss(Learner(study.schema, study.problem, settings), trial.test_set);
}

}  // namespace askwhen
