// Copies the parts of a state that decisions depend on.
#include <utility>

#include "askwhen/state.h"
#include "learner/learner_recovery.h"
#include "problem/cost_sign_tracker.h"
#include "store/state_impl.h"
#include "store/stored_problem.h"

namespace askwhen {

State State::copy_for_prediction() {
  impl_->apply_corrections();
  State copy(impl_->task, impl_->schema, impl_->problem);
  LearnerRecovery source(impl_->get_learner());
  LearnerRecovery destination(copy.impl_->get_learner());
  LearnerFacts facts = source.get_facts();
  facts.pending_queries.clear();
  facts.counters.pending_count = 0;
  destination.set_facts(std::move(facts));
  // The rule is not copied, because it may store a sample of the items.
  Model& model = *destination.get_components().model;
  copy_archived_fields(*source.get_components().model, model);
  model.discard_training_data();
  const CostSignTracker* tracker = CostSignTracker::find_tracker(*impl_->problem);
  if (tracker != nullptr && tracker->has_negative_label()) copy.set_note(negative_label_note, "1");
  return copy;
}

}  // namespace askwhen
