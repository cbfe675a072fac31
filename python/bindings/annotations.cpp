#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "askwhen/error.h"
#include "outlier_warnings.h"
#include "pool.h"
#include "session/annotation_file.h"
#include "value_conversion.h"

namespace askwhen::python {
namespace {

PickedRows pick_rows(BoundSession& session, const nb::callable& make_chunks, std::size_t batch_size,
                     unsigned thread_count) {
  return session.update_state([&](State& state) {
    session.get_observer().prepare_tickets(state);
    return make_picked_rows(state, pick_batch(state, make_chunked_pool(make_chunks), batch_size, thread_count),
                            session.get_observer());
  });
}

nb::dict make_count_dict(const LabelImportSummary& summary) {
  nb::dict counts;
  counts["taken"] = summary.new_label_count;
  counts["repeated"] = summary.repeated_label_count;
  counts["corrected"] = summary.corrections.size();
  counts["empty"] = summary.unlabeled_row_count;
  if (!summary.outdated_line_numbers.empty()) counts["outdated"] = summary.outdated_line_numbers.size();
  return counts;
}

/// `chunks` yields the rows' ItemChunk objects, and may be empty if every ticket has a checksum. None is a missing
/// label.
nb::dict teach_rows(nb::handle self, const nb::iterable& chunks, const std::vector<std::string>& tickets,
                    const nb::list& label_values, const std::string& reused_ids, bool replaces_labels) {
  const ImportOptions options{parse_reused_id_policy(reused_ids), replaces_labels};
  auto& session = nb::cast<BoundSession&>(self);
  AnnotationFile annotations{"row", std::vector<AnnotationRow>(tickets.size())};
  std::size_t row_index = 0;
  for (const nb::handle chunk : chunks) {
    for (const Item& item : nb::cast<const ItemChunk&>(chunk).items) annotations.rows.at(row_index++).item = item;
  }
  std::vector<std::optional<UnparsedLabel>> labels(tickets.size());
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (!label_values[i].is_none()) labels[i].emplace(self, session, label_values[i]);
  }
  const LabelImportSummary summary = session.update_state([&](State& state) {
    for (std::size_t i = 0; i < labels.size(); ++i) {
      annotations.rows[i].ticket = tickets[i];
      annotations.rows[i].line_number = i;
      try {
        if (const auto& label = labels[i]) annotations.rows[i].label = label->parse_label(state.get_learner());
      } catch (const InputError& error) {
        throw InputError("row " + std::to_string(i) + ": " + error.what());
      }
    }
    LabelImportSummary result = import_labels(state, annotations, options);
    if (result.new_label_count + result.corrections.size() > 0) state.finalize_fit();
    return result;
  });
  issue_warnings(summary.warnings);
  return make_count_dict(summary);
}

nb::dict teach_item(nb::handle self, nb::handle item_value, nb::handle label_value, const std::string& reused_ids,
                    bool replaces_labels) {
  const ImportOptions options{parse_reused_id_policy(reused_ids), replaces_labels};
  auto& session = nb::cast<BoundSession&>(self);
  const Item item = convert_item(self, session, item_value);
  const UnparsedLabel label(self, session, label_value);
  return make_count_dict(update_labels(session, [&](State& state) {
    return import_label(state, item, label.parse_label(state.get_learner()), options);
  }));
}

}  // namespace

void bind_annotation_methods(nb::class_<BoundSession>& session) {
  session.def("_pick_rows", &pick_rows).def("_teach_rows", &teach_rows).def("_teach_item", &teach_item);
  session.def("_make_column_name", [](BoundSession& self, const std::string& name) {
    return self.read_state([&](State& state) { return make_generated_column_name(state, name); });
  });
}

}  // namespace askwhen::python
