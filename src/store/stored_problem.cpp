#include "store/stored_problem.h"

#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "problem/cost_sign_tracker.h"

namespace askwhen {

ProblemPointer make_stored_problem(const Task& task, const Schema& schema) try {
  return make_problem(task.problem, schema.labels);
} catch (const InputError& error) {
  if (!task.problem.file) throw;
  throw InputError(
      std::format("the state's copy of {}. The labels are intact: create a state with init from a corrected file, and "
                  "teach it the labels from export",
                  error.what()));
}

ProblemPointer track_stored_labels(ProblemPointer problem, Journal& journal) {
  problem = CostSignTracker::wrap_problem(std::move(problem));
  if (const CostSignTracker* tracker = CostSignTracker::find_tracker(*problem)) {
    if (journal.read_note(negative_label_note)) tracker->set_negative_label(true);
    journal.for_each_record([&](const Record& record) {
      if (record.label) tracker->record_label(std::get<Vector>(*record.label));
    });
  }
  return problem;
}

}  // namespace askwhen
