#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <nanobind/stl/map.h>
#include <unordered_map>

#include "askwhen/decision_table.h"
#include "askwhen/error.h"
#include "base/class_counter.h"
#include "learner/decision_value.h"
#include "outlier_warnings.h"
#include "report/status.h"
#include "session/error_location.h"
#include "session/item_json.h"
#include "session/replay.h"
#include "value_conversion.h"

namespace askwhen::python {
namespace {

/// A copy of a Step that stays valid after the learner's next call.
struct OwnedStep {
  nb::object learner;
  Vector mean;
  Vector solution;
  double probability = 0;
  std::optional<std::uint64_t> ticket;
  DecisionSource source = DecisionSource::model;
};

template <bool leases_ticket>
OwnedStep observe_item(nb::handle self, nb::handle value) {
  auto& session = nb::cast<BoundSession&>(self);
  const Item item = convert_item(self, session, value);
  StreamObserver& observer = session.get_observer();
  ServedStep step = session.update_state([&](State& state) {
    ServedStep result = observer.observe_item(state, item);
    if (leases_ticket && result.ticket_number) state.lease_ticket(resolve_ticket_number(state, *result.ticket_number));
    return result;
  });
  if (step.ticket_number) observer.confirm_ticket(*step.ticket_number);
  return {nb::borrow(self),
          std::move(step.decision.prediction.mean),
          std::move(step.decision.solution),
          step.probability,
          step.ticket_number,
          step.source};
}

template <bool leases_ticket>
OwnedStep observe_with_current_schema(nb::handle self, nb::handle value) {
  try {
    return observe_item<leases_ticket>(self, value);
  } catch (const InputError&) {
    auto& session = nb::cast<BoundSession&>(self);
    if (session.get_schema() == nullptr || !session.refresh_schema()) throw;
  }
  return observe_item<leases_ticket>(self, value);
}

void answer_ticket(nb::handle self, std::optional<std::uint64_t> ticket, nb::handle value) {
  if (!ticket) throw InputError("the item was not queried, so it has no ticket; check `step.ask`, or use `teach`");
  auto& session = nb::cast<BoundSession&>(self);
  const UnparsedLabel label(self, session, value);
  update_labels(session, [&](State& state) {
    return state.answer(resolve_ticket_number(state, *ticket), label.parse_label(state.get_learner()));
  });
}

/// Throws InputError if `label_values` would exceed the class limit. Invalid labels are skipped, because the chunk that
/// contains one reports it with its row.
void validate_class_count(nb::handle self, const nb::list& label_values) {
  auto& session = nb::cast<BoundSession&>(self);
  std::vector<UnparsedLabel> unparsed_labels;
  for (const nb::handle value : label_values) unparsed_labels.emplace_back(self, session, value);
  session.read_state([&](State& state) {
    const auto try_parse_label = [&](const UnparsedLabel& label) {
      try {
        return label.parse_label(state.get_learner());
      } catch (const InputError&) {
        return Label();
      }
    };
    ClassCounter class_counter(state.get_learner().get_classes());
    for (const UnparsedLabel& label : unparsed_labels) class_counter.add_label(try_parse_label(label));
  });
}

/// Replays one chunk of a table as an atomic batch, and returns the indices of the queried rows within the chunk.
std::vector<std::size_t> replay_chunk(nb::handle self, const ItemChunk& chunk, const nb::list& label_values,
                                      std::size_t first_row_index) {
  auto& session = nb::cast<BoundSession&>(self);
  std::vector<UnparsedLabel> unparsed_labels;
  for (const nb::handle value : label_values) unparsed_labels.emplace_back(self, session, value);
  return update_labels(session, [&](State& state) {
    std::vector<Label> labels;
    for (const UnparsedLabel& label : unparsed_labels) {
      run_with_error_location([&] { return "row " + std::to_string(first_row_index + labels.size()); },
                              [&] { labels.push_back(label.parse_label(state.get_learner())); });
    }
    session.get_observer().prepare_tickets(state);
    return replay_batch(state, chunk.items, labels, first_row_index);
  });
}

/// Returns the predictions and solutions for `row_count` rows, and the indices of the rows whose solution comes from a
/// stored label. Each chunk is an ItemChunk or a numeric array.
std::tuple<OutputArray, OutputArray, std::vector<std::size_t>> decide_chunks(BoundSession& session,
                                                                             const nb::iterable& chunks,
                                                                             std::size_t row_count,
                                                                             unsigned thread_count) {
  DecisionTable table(row_count);
  std::vector<std::size_t> stored_row_indices;
  std::size_t row_index = 0;
  for (const nb::handle chunk : chunks) {
    if (nb::isinstance<ItemChunk>(chunk)) {
      const std::vector<Item>& items = nb::cast<const ItemChunk&>(chunk).items;
      session.read_state([&](State& state) {
        table.add(state.get_learner(), items, thread_count);
        StoredLabelFinder stored_labels(state);
        for (const Item& item : items) {
          if (const std::optional<Vector> solution = stored_labels.find_solution(item)) {
            std::ranges::copy(*solution, table.solutions().get_row(row_index).begin());
            stored_row_indices.push_back(row_index);
          }
          ++row_index;
        }
      });
    } else {
      const auto rows = nb::cast<InputMatrix>(chunk);
      row_index += rows.shape(0);
      session.read_state([&](State& state) {
        table.add(state.get_learner(), {rows.data(), rows.size()}, rows.shape(0), thread_count);
      });
    }
  }
  return {make_array(std::move(table.predictions())), make_array(std::move(table.solutions())), stored_row_indices};
}

nb::object convert_decision_value(const DecisionValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return nb::cast(*text);
  if (const auto* number = std::get_if<double>(&value)) return nb::cast(*number);
  if (const auto* numbers = std::get_if<VectorView>(&value))
    return nb::cast(make_array(Vector(numbers->begin(), numbers->end())));
  return nb::none();
}

/// Dictionary-encodes the decisions for `solutions`. Returns the distinct decisions, and each row's index into them.
/// The problem must not be a regression, whose decisions are the solutions themselves.
nb::tuple encode_decisions(BoundSession& session, const InputMatrix& solutions) {
  std::vector<DecisionValue> distinct_values;
  std::vector<std::size_t> value_indices(solutions.shape(0));
  session.read_state([&](State& state) {
    std::unordered_map<std::string, std::size_t> indices_by_text;
    const std::size_t column_count = solutions.shape(1);
    for (std::size_t i = 0; i < value_indices.size(); ++i) {
      const DecisionValue value =
          make_decision_value(state.get_learner(), {solutions.data() + i * column_count, column_count});
      // The solutions have equal lengths, so either every decision is a string or every decision is None.
      const auto* text = std::get_if<std::string>(&value);
      static const std::string no_text;
      const auto [entry, is_new] =
          indices_by_text.try_emplace(text != nullptr ? *text : no_text, distinct_values.size());
      if (is_new) distinct_values.push_back(value);
      value_indices[i] = entry->second;
    }
  });
  nb::list decisions;
  for (const DecisionValue& value : distinct_values) decisions.append(convert_decision_value(value));
  return nb::make_tuple(decisions, make_array(std::move(value_indices)));
}

nb::object get_step_decision(const OwnedStep& step) {
  auto& session = nb::cast<BoundSession&>(step.learner);
  // Regression skips the mutex and the GIL release, which would dominate the cost of this property.
  if (session.get_problem_form() == Problem::Form::regression)
    return convert_decision_value(make_regression_value(step.solution));
  return convert_decision_value(
      session.read_state([&](State& state) { return make_decision_value(state.get_learner(), step.solution); }));
}

std::vector<std::string> get_classes(BoundSession& session) {
  if (session.get_schema() == nullptr) return {};
  return session.read_state([](State& state) { return state.get_learner().get_classes(); });
}

nb::object get_step_prediction(const OwnedStep& step) {
  auto& session = nb::cast<BoundSession&>(step.learner);
  if (session.get_problem_form() != Problem::Form::classification) return nb::cast(make_array(step.mean));
  const std::vector<std::string> classes = get_classes(session);
  nb::dict probabilities;
  for (std::size_t k = 0; k < step.mean.size(); ++k) probabilities[nb::cast(classes.at(k))] = step.mean[k];
  return probabilities;
}

/// Returns a tuple for each record: the ticket, whether it is pending, the probability, the item as JSON, and the
/// label.
nb::list list_records(BoundSession& session) {
  // Another process may have extended the schema, so the schema is read together with the records.
  Schema schema;
  const std::vector<Record> records = session.read_state([&](State& state) {
    schema = state.get_schema();
    std::vector<Record> result;
    const TicketNumbering numbering(state);
    state.for_each_record([&](const Record& record) { result.push_back(numbering.renumber_record(record)); });
    return result;
  });
  nb::list rows;
  for (const Record& record : records) {
    JsonWriter item_json;
    write_item(item_json, schema, record.item);
    const nb::object label =
        record.label ? std::visit([](const auto& value) { return nb::cast(value); }, *record.label) : nb::none();
    const nb::object ticket = record.ticket ? nb::cast(static_cast<std::uint64_t>(*record.ticket)) : nb::none();
    rows.append(nb::make_tuple(ticket, record.is_pending(), record.query_probability, item_json.get_text(), label));
  }
  return rows;
}

void bind_step(nb::module_& module) {
  nb::class_<OwnedStep>(module, "Step", "The learner's decision for an item, and whether it requests the item's label.")
      .def_prop_ro("decision", &get_step_decision,
                   "A class (None before any label), the predicted number or numbers, or the chosen columns joined "
                   "by ';'.")
      .def_prop_ro("prediction", &get_step_prediction, "A number for each label column, or probabilities by class.")
      .def_prop_ro(
          "solution", [](const OwnedStep& step) { return make_array(step.solution); },
          "A number for each label column, and then for a linear program's other variables.", nb::rv_policy::move)
      .def_prop_ro(
          "ask", [](const OwnedStep& step) { return step.ticket.has_value(); },
          "Whether the learner requests the label.")
      .def_ro("probability", &OwnedStep::probability, "The probability with which the item was queried.")
      .def_ro("ticket", &OwnedStep::ticket, "The ticket to pass to `answer`, or None if `ask` is false.")
      .def_prop_ro(
          "source", [](const OwnedStep& step) { return get_source_name(step.source); },
          "The origin of the decision: 'model', or 'stored' if the item's id and features have a stored label.")
      .def("__repr__", [](const OwnedStep& step) {
        return nb::str("Step(decision={!r}, ask={}, probability={:.3g}, ticket={})")
            .format(get_step_decision(step), step.ticket.has_value(), step.probability, step.ticket);
      });
}

}  // namespace

void bind_learner(nb::module_& module) {
  using namespace nb::literals;
  bind_step(module);
  nb::class_<BoundSession> session_class(module, "Session");
  bind_annotation_methods(session_class);
  session_class.def(nb::init<>())
      .def("observe", &observe_with_current_schema<false>, "item"_a,
           "Decides for the next stream `item` (an array, a dict or a string), and may request its label.")
      .def("answer", &answer_ticket, "ticket"_a.none(), "label"_a.none(),
           "Submits the `label` for `ticket`, at any later time. A different second label is a correction.")
      .def(
          "cancel",
          [](BoundSession& session, std::uint64_t ticket, bool is_served) {
            session.update_state([&](State& state) {
              const Ticket resolved_ticket = resolve_ticket_number(state, ticket);
              return is_served ? state.cancel(resolved_ticket) : state.withdraw(resolved_ticket), 0;
            });
          },
          "ticket"_a, "served"_a = true,
          "Closes `ticket` without a label. Pass `served=False` if the local decision was not served either.")
      .def(
          "settle",
          [](BoundSession& session) { session.update_state([](State& state) { return state.finalize_fit(), 0; }); },
          "Completes any deferred model fitting. Call it before deciding for many items.")
      .def("close", &BoundSession::close,
           "Writes a checkpoint to the state file, so that the file is complete by itself.")
      .def_prop_ro("classes", &get_classes, "The observed classes, in order of first appearance.")
      .def_prop_ro("_schema", &BoundSession::get_schema)
      .def_rw("_is_schema_provisional", &BoundSession::is_schema_provisional)
      .def("_refresh_schema", &BoundSession::refresh_schema)
      .def("_extend_schema", &BoundSession::extend_schema)
      .def("_configure",
           [](BoundSession& session, std::string_view task_json, const ClassRenames& class_renames) {
             const Task changes = parse_task_json(task_json);
             session.update_state([&](State& state) {
               session.get_observer().clear_results();
               return state.configure(changes, class_renames), 0;
             });
           })
      .def("_observe_with_lease", &observe_with_current_schema<true>)
      .def("_create_state", &BoundSession::create_state)
      .def("_open_state", &BoundSession::open_state, "file"_a, "solver"_a.none(), "as_copy"_a)
      .def("_save_state",
           [](BoundSession& session, const std::filesystem::path& file) {
             session.read_state([&](State& state) { state.save(file); });
           })
      .def("_save_predictor",
           [](BoundSession& session, const std::filesystem::path& file) {
             session.read_state([&](State& state) { state.copy_for_prediction().save(file); });
           })
      .def("_get_task_json",
           [](BoundSession& session) {
             return session.read_state([](State& state) { return format_task_json(state.get_task()); });
           })
      .def("_get_status_json",
           [](BoundSession& session) {
             return session.read_state([](State& state) { return format_status_json(state); });
           })
      .def("_validate_class_count", &validate_class_count)
      .def("_replay_chunk", &replay_chunk)
      .def("_decide_chunks", &decide_chunks)
      .def("_encode_decisions", &encode_decisions)
      .def("_list_records", &list_records);
}

}  // namespace askwhen::python
