#include "compare.h"

#include "askwhen/compare_parts.h"
#include "base/format.h"
#include "input.h"
#include "learner/outlier_notices.h"
#include "output_file.h"
#include "progress.h"
#include "session/error_location.h"

namespace askwhen::cli {

CompareOptions parse_compare_options(const Arguments& arguments, const Settings& settings) {
  CompareOptions options = askwhen::make_compare_options(settings, arguments.rule_names);
  options.trial_count = arguments.trial_count.value_or(options.trial_count);
  options.thread_count = arguments.thread_count;
  return options;
}

void run_study(const Arguments& arguments, const char* phase_name,
               const std::function<StudyOutput(const ProgressCallback&)>& compute_output) {
  // The file is opened first, so an unwritable path is rejected before the study runs.
  std::optional<OutputFile> report_file;
  if (arguments.report_path) report_file.emplace(*arguments.report_path, arguments);
  StudyOutput output = [&] {
    ProgressBar progress(phase_name);
    return compute_output([&](double fraction) {
      if (progress.is_redraw_due()) progress.set_progress(fraction, phase_name);
    });
  }();
  output.report.command = arguments.command_line;
  if (report_file) {
    report_file->write_text(render_html(output.report));
    report_file->commit_file();
  }
  std::print("{}", arguments.prints_json ? output.json + '\n' : render_text(output.report));
  if (arguments.report_path && !arguments.prints_json) std::print("\nThe report is in {}\n", *arguments.report_path);
}

void run_comparison(const Arguments& arguments, const Study& study, CompareOptions options,
                    Report (*make_report)(const Comparison&)) {
  run_study(arguments, "comparing", [&](const ProgressCallback& on_progress) {
    // The approximate fraction of the time that the comparison takes when the report's diagnostics follow it.
    constexpr double weight_with_report = 0.85;
    const double comparison_weight = arguments.report_path ? weight_with_report : 1;
    options.report_progress = [&](double fraction) { on_progress(comparison_weight * fraction); };
    const Comparison comparison = askwhen::compare(study, options);
    StudyOutput output{make_report(comparison), format_comparison_json(comparison)};
    options.report_progress = [&](double fraction) {
      on_progress(comparison_weight + (1 - comparison_weight) * fraction);
    };
    if (arguments.report_path) add_comparison_diagnostics(output.report, study, options, comparison);
    return output;
  });
}

void execute_compare(const Arguments& arguments) {
  LabeledInput input(arguments);
  if (input.task.settings.goal.horizon) {
    std::print(stderr, "Note: the horizon is not used; compare spreads the budget over the training rows.\n");
  }
  Dataset data = read_dataset(input.table);
  OutlierScanner outlier_scanner(*input.problem);
  for (std::size_t i = 0; i < data.size(); ++i) outlier_scanner.add_label(data.labels[i], i + 1);
  print_warnings(outlier_scanner.format_notices(input.schema, arguments.data_path));
  Study study{.schema = input.schema, .problem = input.problem, .make_trial = {}};
  run_with_error_location(
      [&] { return arguments.data_path; },
      [&] { study.make_trial = make_shuffled_splits(std::move(data), arguments.holdout_fraction); });
  run_comparison(arguments, study, parse_compare_options(arguments, input.task.settings), make_comparison_report);
}

}  // namespace askwhen::cli
