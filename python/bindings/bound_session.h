#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "direct_item_reader.h"
#include "session/session.h"
#include "session/stream_observer.h"

namespace askwhen::python {

/// The base of the Python Learner: a Session that is created once the schema is known, and is used without the GIL.
/// Every method must be called with the GIL held.
class BoundSession {
 public:
  BoundSession() = default;
  BoundSession(const BoundSession&) = delete;
  BoundSession& operator=(const BoundSession&) = delete;

  /// Creates an in-memory state. If `is_live`, a task with a loss limit and no seed gets a random seed.
  void create_state(std::string_view task_json, const Schema& schema, const Solver& solver, bool is_live);
  /// Opens `file` or, with `as_copy`, an in-memory copy of it. `solver` is required for a callback problem.
  void open_state(const std::filesystem::path& file, const Solver* solver, bool as_copy);
  void close();

  /// Returns null until a state is created or opened, as does `get_direct_reader`.
  const Schema* get_schema() const { return schemas_.empty() ? nullptr : &schemas_.back(); }
  const DirectItemReader* get_direct_reader() const { return direct_reader_ ? &*direct_reader_ : nullptr; }
  StreamObserver& get_observer() { return observer_; }
  Problem::Form get_problem_form() const { return problem_form_; }

  /// Adds the features that only `inferred_schema` has, and adopts its types for the features in `retyped_names`.
  void extend_schema(const Schema& inferred_schema, const std::vector<std::string>& retyped_names);
  /// Adopts the state's schema, which another thread or process may have extended. Returns whether it changed.
  bool refresh_schema();
  /// While true, every item is converted in Python, which may extend the schema for it.
  bool is_schema_provisional = false;

  /// Calls `Session::read_state` with the GIL released, because a Python solver may need the GIL on another thread.
  template <class Reader>
  auto read_state(const Reader& read) {
    Session& session = get_session();
    return run_without_gil([&] { return session.read_state(read); });
  }

  /// Calls `update` with the GIL released, commits, and returns the result of `update`.
  template <class Update>
  auto update_state(const Update& update) {
    Session& session = get_session();
    const nb::gil_scoped_release release;
    std::invoke_result_t<Update, State&> result{};
    session.update_state([&](State& state) {
      result = update(state);
      return Durability::committed;
    });
    return result;
  }

 private:
  Session& get_session();
  void attach_session(std::unique_ptr<Session> session);

  std::unique_ptr<Session> session_;
  std::deque<Schema> schemas_;  ///< The last is current. Python objects may still refer to the earlier ones.
  StreamObserver observer_;
  std::optional<DirectItemReader> direct_reader_;
  Problem::Form problem_form_ = Problem::Form::regression;
};

void bind_annotation_methods(nb::class_<BoundSession>& session);

}  // namespace askwhen::python
