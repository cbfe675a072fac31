#include "bound_session.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "askwhen/error.h"
#include "base/text.h"
#include "signal_polling.h"

namespace askwhen::python {

Session& BoundSession::get_session() {
  reject_call_from_signal_handler();
  if (!session_) throw InputError("the learner has no columns yet; observe or teach an item first");
  return *session_;
}

void BoundSession::attach_session(std::unique_ptr<Session> session) {
  // Other threads use `session_` without the GIL, so it must never be replaced.
  if (session_) throw std::logic_error("the learner already has a state");
  problem_form_ = session->read_state([](const State& state) { return state.get_learner().get_problem().get_form(); });
  direct_reader_.emplace(schemas_.emplace_back(session->get_schema()));
  session_ = std::move(session);
}

void BoundSession::create_state(std::string_view task_json, const Schema& schema, const Solver& solver, bool is_live) {
  Task task = parse_task_json(task_json);
  if (is_live) draw_seed_if_required(task);
  attach_session(std::make_unique<Session>(State(std::move(task), schema, solver.problem)));
}

void BoundSession::open_state(const std::filesystem::path& file, const Solver* solver, bool as_copy) {
  const ProblemPointer problem = solver == nullptr ? nullptr : solver->problem;
  if (!as_copy && !session_) observer_ = StreamObserver(file);
  attach_session(run_without_gil([&] {
    if (as_copy) return std::make_unique<Session>(State(file, {.access = State::Access::copy, .problem = problem}));
    return std::make_unique<Session>(std::filesystem::absolute(file), Session::Options{.problem = problem});
  }));
}

void BoundSession::extend_schema(const Schema& inferred_schema, const std::vector<std::string>& retyped_names) {
  update_state([&](State& state) {
    Schema schema = state.get_schema();
    for (const Column& column : inferred_schema.features) {
      const auto stored_column = std::ranges::find(schema.features, column.name, &Column::name);
      if (column.type == ColumnType::vector_element) {
        // The elements replace the column that stood for the vector while all its cells were empty.
        if (std::string_view name = column.name; consume_suffix(name, "[0]"))
          std::erase_if(schema.features, [&](const Column& stored) { return stored.name == name; });
        if (!std::ranges::contains(schema.features, column)) schema.features.push_back(column);
      } else if (stored_column == schema.features.end()) {
        schema.features.push_back(column);
      } else if (std::ranges::contains(retyped_names, column.name)) {
        stored_column->type = column.type;
      }
    }
    return state.extend_schema(schema), 0;
  });
  refresh_schema();
}

bool BoundSession::refresh_schema() {
  Schema schema = read_state([](const State& state) { return state.get_schema(); });
  if (schema == schemas_.back()) return false;
  direct_reader_.emplace(schemas_.emplace_back(std::move(schema)));
  return true;
}

void BoundSession::close() {
  reject_call_from_signal_handler();
  observer_.invalidate_cache();
  if (Session* session = session_.get()) run_without_gil([&] { session->close(); });
}

}  // namespace askwhen::python
