#pragma once

#include "arguments.h"
#include "askwhen/compare.h"
#include "report/report.h"

namespace askwhen::cli {

/// Returns options that compare the rules from --rule, or else the rule in `settings`, with random labeling.
CompareOptions parse_compare_options(const Arguments& arguments, const Settings& settings);

/// The result of a study, as a report and as JSON.
struct StudyOutput {
  Report report;
  std::string json;
};

using ProgressCallback = std::function<void(double)>;

/// Calls `compute_output` under a progress bar, prints the output, and writes the HTML report if --report is set.
void run_study(const Arguments& arguments, const char* phase_name,
               const std::function<StudyOutput(const ProgressCallback&)>& compute_output);

/// Runs a comparison through `run_study`.
void run_comparison(const Arguments& arguments, const Study& study, CompareOptions options,
                    Report (*make_report)(const Comparison&));

}  // namespace askwhen::cli
