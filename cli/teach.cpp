#include "askwhen/error.h"
#include "base/format.h"
#include "input.h"
#include "progress.h"
#include "report/session_summary.h"
#include "session/annotation_file.h"

namespace askwhen::cli {
namespace {

AnnotationFile read_annotations(const Arguments& arguments, const State& state) {
  const std::string& na_flag = arguments.annotation_options.na_policy;
  const NaPolicy explicit_policy = na_flag == "class" ? NaPolicy::treat_as_class : NaPolicy::treat_as_empty;
  ProgressBar progress;
  return read_annotation_file(state, arguments.data_path, arguments.read_options,
                              na_flag.empty() ? NaPolicy::reject : explicit_policy,
                              [&](std::optional<double> fraction) {
                                if (progress.is_redraw_due()) progress.set_progress(fraction, "reading");
                              });
}

LabelImportSummary import_annotations(State& state, const AnnotationFile& annotations, const AnnotationOptions& flags) {
  const ImportOptions options{parse_reused_id_policy(flags.reused_id_policy), flags.replaces_labels};
  ProgressBar progress("validating the rows");
  return import_labels(state, annotations, options, [&](std::optional<double> fraction) {
    // A large import defers fitting until after the last row, and that fit takes most of the time.
    if (fraction == 1.0) {
      progress.set_progress({}, "fitting the model");
    } else if (progress.is_redraw_due()) {
      progress.set_progress(fraction, "importing labels");
    }
  });
}

}  // namespace

void execute_teach(const Arguments& arguments) {
  State state = open_state(arguments, {.access = State::Access::write});
  const AnnotationFile annotations = read_annotations(arguments, state);
  const LabelImportSummary summary = import_annotations(state, annotations, arguments.annotation_options);
  if (summary.new_label_count > 0 || !summary.corrections.empty()) {
    run_with_progress("fitting the model", [&] { state.finalize_fit(); });
    run_with_progress("saving", [&] { state.close(); });
  }
  const Status status = state.get_learner().get_status();
  std::print("{}", arguments.prints_json ? format_import_json(summary, status) : format_import_text(summary, status));
  print_warnings(summary.warnings);
  if (!summary.incomplete_line_numbers.empty()) {
    std::print(stderr, "Skipped because some label cells are empty: {} {}. Complete those rows, and run teach again.\n",
               annotations.location_prefix, join(summary.incomplete_line_numbers, ", "));
  }
  if (!summary.outdated_line_numbers.empty()) {
    std::print(stderr, "Skipped because a correction has replaced the label: {} {}. --replace reverts corrections.\n",
               annotations.location_prefix, join(summary.outdated_line_numbers, ", "));
  }
  if (summary.new_label_count + summary.repeated_label_count + summary.corrections.size() == 0)
    throw InputError(std::format("no row of {} has a label that can be imported", arguments.data_path));
}

}  // namespace askwhen::cli
