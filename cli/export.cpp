#include "base/format.h"
#include "input.h"
#include "progress.h"
#include "session/annotation_file.h"

namespace askwhen::cli {

void execute_export(const Arguments& arguments) {
  const State state = open_state(arguments, {.loads_learner = false});
  const AnnotationWriter writer(state, AnnotationWriter::Kind::labels, arguments.prints_json);
  std::print("{}", writer.format_header());
  ProgressBar progress;
  std::uint64_t label_count = 0;
  const auto print_record = [&](const Record& record) {
    std::print("{}", writer.format_record(record));
    ++label_count;
    if (progress.is_due_during_output()) progress.set_progress({}, std::format("{} labels", label_count));
  };
  if (arguments.annotation_options.writes_replaced_labels) {
    state.for_each_replaced_label([&](Record record, const Label& old_label) {
      record.label = old_label;
      print_record(record);
    });
    return;
  }
  state.for_each_record([&](const Record& record) {
    if (record.label) print_record(record);
  });
}

}  // namespace askwhen::cli
