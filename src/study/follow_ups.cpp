// Compares ways to obtain a complete label when the cost ratios between the doses of a drug are known.
#include <array>

#include "askwhen/learner.h"
#include "askwhen/treatment.h"
#include "study/estimate.h"
#include "study/experiments.h"
#include "study/run.h"
#include "study/trials.h"

namespace askwhen {
namespace {

struct SimulatedTeacher {
  const char* name;
  std::uint64_t measured_dose_count;
  /// Returns the label of a patient who has the true `costs` and received the plan `step.solution`.
  Vector (*make_label)(const Step& step, const Vector& costs);
};

constexpr std::array<SimulatedTeacher, 3> simulated_teachers{{
    {"measures every dose", 9, [](const Step&, const Vector& costs) { return costs; }},
    {"fills in by the ratios", 3,
     [](const Step& step, const Vector& costs) {
       return complete_label(step.solution, measure_plan(step.solution, costs));
     }},
    {"fills in the predictions", 3,
     [](const Step& step, const Vector& costs) {
       Vector label = costs;
       for (std::size_t i = 0; i < label.size(); ++i) {
         if (step.solution[i] == 0) label[i] = step.prediction.mean[i];
       }
       return label;
     }},
}};

/// Trains a ridge model on the labels of `teacher`, and returns its mean test regret.
double measure_teacher_regret(const SimulatedTeacher& teacher, const Study& study, std::uint64_t seed) {
  const Trial trial = study.make_trial(seed);
  Settings settings;
  settings.model.name = "linear";
  settings.model.loss = "squared";
  settings.rule.name = "iwal";
  settings.seed = seed;
  Learner learner(study.schema, study.problem, apply_trial_budget(settings, trial_label_budget, trial));
  for (std::size_t i = 0; i < trial.training_set.size(); ++i) {
    const Step& step = learner.observe(trial.training_set.items[i]);
    if (step.ticket)
      learner.answer(*step.ticket, teacher.make_label(step, std::get<Vector>(trial.training_set.labels[i])));
  }
  learner.finalize_fit();
  return compute_mean_loss(learner, trial.test_set);
}

}  // namespace

std::vector<FollowUpResult> compare_follow_ups(const ReproduceOptions& options) {
  const Study study = make_dose_ratio_study(trial_patient_count, trial_patient_count);
  std::vector<FollowUpResult> results;
  results.reserve(simulated_teachers.size());
  for (const SimulatedTeacher& teacher : simulated_teachers) {
    results.push_back(
        {teacher.name, teacher.measured_dose_count, {trial_label_budget, {}, Vector(options.trial_count)}});
  }
  for_each_trial(options, [&](std::size_t trial_index, std::uint64_t seed) {
    for (std::size_t i = 0; i < simulated_teachers.size(); ++i) {
      results[i].score.trial_losses[trial_index] = measure_teacher_regret(simulated_teachers.at(i), study, seed);
    }
  });
  for (FollowUpResult& result : results)
    result.score.loss = estimate_sample_mean(result.score.trial_losses, options.confidence);
  return results;
}

}  // namespace askwhen
