#include "study/reproduce.h"

#include <map>

#include "askwhen/error.h"
#include "base/format.h"
#include "compare.h"
#include "input.h"
#include "report/reproduction.h"
#include "study/abstention.h"

namespace askwhen::cli {
namespace {

StudyOutput run_abstention_experiment(ReproduceOptions options, const Arguments& arguments) {
  options.trial_count = arguments.trial_count.value_or(AbstentionReproduction::default_trial_count);
  const AbstentionReproduction reproduction =
      reproduce_abstention(options, arguments.epoch_count.value_or(AbstentionReproduction::default_epoch_count));
  return {make_reproduction_report(reproduction), format_reproduction_json(reproduction)};
}

StudyOutput run_treatment_experiment(ReproduceOptions options, const Arguments& arguments) {
  if (arguments.epoch_count) throw InputError("the treatment experiment has no epochs; remove --epochs");
  options.trial_count = arguments.trial_count.value_or(options.trial_count);
  const TreatmentReproduction reproduction = reproduce_treatment(options);
  return {make_reproduction_report(reproduction), format_reproduction_json(reproduction)};
}

}  // namespace

void execute_reproduce(const Arguments& arguments) {
  const std::map<std::string, StudyOutput (*)(ReproduceOptions, const Arguments&)> experiments{
      {"abstention", run_abstention_experiment}, {"treatment", run_treatment_experiment}};
  const auto experiment = experiments.find(arguments.experiment_name);
  if (experiment == experiments.end()) {
    std::vector<std::string> names;
    names.reserve(experiments.size());
    for (const auto& entry : experiments) names.push_back(entry.first);
    throw InputError(
        std::format("there is no experiment '{}'; choose from {}", arguments.experiment_name, join(names, ", ")));
  }
  ReproduceOptions options;
  options.seed = load_task(arguments).settings.seed;
  options.thread_count = arguments.thread_count;
  run_study(arguments, "reproducing", [&](const ProgressCallback& on_progress) {
    options.report_progress = on_progress;
    return experiment->second(options, arguments);
  });
}

}  // namespace askwhen::cli
