#pragma once

#include <nanobind/stl/string.h>

#include "bound_session.h"
#include "session/item_json.h"

// Converts single items and labels from Python. Uncommon types are converted to JSON by methods of the Python Learner.
namespace askwhen::python {

/// Copies a contiguous float64 array of at most one dimension, for which a call into Python would dominate the cost.
/// Returns false for any other `value`.
inline bool try_read_float64_array(nb::handle value, Vector& numbers) {
  if (PyObject_CheckBuffer(value.ptr()) == 0) return false;
  // The buffer of a masked array includes the masked values.
  if (!is_plain_array(value) && nb::hasattr(value, "mask")) return false;
  Py_buffer view;
  if (PyObject_GetBuffer(value.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return false;
  }
  const bool is_float64_vector = view.ndim <= 1 && std::string_view(view.format) == "d";
  if (is_float64_vector)
    numbers.assign(static_cast<double*>(view.buf), static_cast<double*>(view.buf) + view.len / sizeof(double));
  PyBuffer_Release(&view);
  return is_float64_vector;
}

/// A converted label, or its JSON text. Parsing the JSON needs the learner, and therefore the session's mutex.
struct UnparsedLabel {
  UnparsedLabel(nb::handle self, const BoundSession& session, nb::handle value) {
    const bool is_classification = session.get_problem_form() == Problem::Form::classification;
    if (std::string class_name; is_classification && nb::try_cast(value, class_name)) {
      label = std::move(class_name);
    } else if (!is_classification && PyFloat_Check(value.ptr())) {
      label = Vector{PyFloat_AsDouble(value.ptr())};
    } else if (Vector numbers; !is_classification && try_read_float64_array(value, numbers)) {
      label = std::move(numbers);
    } else {
      json = nb::cast<std::string>(self.attr("_format_label_json")(value));
    }
  }

  Label parse_label(const Learner& learner) const {
    return json.empty() ? learner.resolve_label(label) : parse_label_json(json, learner);
  }

  Label label;
  std::string json;
};

inline Item convert_item(nb::handle self, const BoundSession& session, nb::handle value) {
  const Schema* schema = session.get_schema();
  Item item;
  if (schema != nullptr && try_read_float64_array(value, item.numbers) &&
      item.numbers.size() == schema->features.size() && std::ranges::all_of(schema->features, &Column::is_numeric)) {
    return item;
  }
  if (const DirectItemReader* reader = session.get_direct_reader();
      reader != nullptr && !session.is_schema_provisional && reader->try_read_item(value, item))
    return item;
  // For the first item, this call also infers the schema.
  const auto json = nb::cast<std::string>(self.attr("_format_item_json")(value));
  return parse_item_json(json, *session.get_schema());
}

}  // namespace askwhen::python
