#include "report/status.h"

#include "base/format.h"
#include "input.h"
#include "output_file.h"
#include "progress.h"

namespace askwhen::cli {

void execute_status(const Arguments& arguments) {
  const State state = open_state(arguments);
  if (arguments.report_path) {
    OutputFile report_file(*arguments.report_path, arguments);
    Report report = make_status_report(state);
    report.command = arguments.command_line;
    ProgressBar progress("writing the report");
    add_status_diagnostics(report, state, [&](double fraction) {
      if (progress.is_redraw_due()) progress.set_progress(fraction, "writing the report");
    });
    report_file.write_text(render_html(report));
    report_file.commit_file();
  }
  std::print("{}", arguments.prints_json ? format_status_json(state) + '\n' : format_status_text(state));
}

}  // namespace askwhen::cli
