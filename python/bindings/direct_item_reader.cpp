#include "direct_item_reader.h"

#include <cmath>
#include <span>

#include "table/vector_column.h"

namespace askwhen::python {
namespace {

bool read_number(PyObject* cell, double& number) {
  if (cell == Py_None) {
    number = NAN;
  } else if (PyFloat_Check(cell)) {
    number = PyFloat_AS_DOUBLE(cell) + 0.0;  // Adding zero converts −0 to 0, as the JSON path does.
  } else if (std::int64_t integer = 0; PyLong_CheckExact(cell) && nb::try_cast(nb::handle(cell), integer)) {
    number = static_cast<double>(integer);
  } else {
    return false;
  }
  return !std::isinf(number);
}

bool append_vector(PyObject* cell, std::size_t element_count, Vector& numbers) {
  const nb::object list = is_plain_array(cell) ? nb::handle(cell).attr("tolist")() : nb::borrow(cell);
  if ((!PyList_CheckExact(list.ptr()) && !PyTuple_CheckExact(list.ptr())) || nb::len(list) != element_count)
    return false;
  return std::ranges::all_of(std::span(PySequence_Fast_ITEMS(list.ptr()), element_count),
                             [&](PyObject* element) { return read_number(element, numbers.emplace_back()); });
}

bool read_string_feature(PyObject* cell, std::string& feature) {
  if (std::int64_t integer = 0; PyLong_CheckExact(cell) && nb::try_cast(nb::handle(cell), integer)) {
    feature = std::to_string(integer);
    return true;
  }
  feature.clear();
  if (!PyUnicode_Check(cell)) return cell == Py_None;
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(cell, &size);
  if (text == nullptr) {
    PyErr_Clear();
    return false;
  }
  // Strings that need trimming, or could exceed a size limit, take the JSON path.
  constexpr Py_ssize_t max_string_bytes = 1 << 16;
  const auto is_whitespace_at = [&](Py_ssize_t index) {
    const Py_UCS4 character = PyUnicode_ReadChar(cell, index);
    return Py_UNICODE_ISSPACE(character) || character == 0x200b || character == 0xfeff;
  };
  if (size > max_string_bytes || (size > 0 && (is_whitespace_at(0) || is_whitespace_at(PyUnicode_GetLength(cell) - 1))))
    return false;
  feature.assign(text, static_cast<std::size_t>(size));
  return true;
}

}  // namespace

DirectItemReader::DirectItemReader(const Schema& schema) {
  for (const TableColumn& column : list_table_columns(schema)) {
    const bool is_string = column.type == ColumnType::category || column.type == ColumnType::text;
    if (column.name == schema.context && is_string) context_index_ = column_types_.size();
    column_types_.push_back(column.type);
    element_counts_.push_back(column.element_count);
    keys_.emplace_back(column.name.data(), column.name.size());
  }
  if (schema.id) keys_.emplace_back(schema.id->data(), schema.id->size());
  supports_schema_ = schema.context.has_value() == context_index_.has_value() &&
                     std::ranges::count(column_types_, ColumnType::date) == 0;
}

template <class GetCell>
bool DirectItemReader::read_cells(GetCell get_cell, bool has_id, Item& item) const {
  item.numbers.clear();
  item.string_features.clear();
  item.id.clear();
  item.context.clear();
  item.numbers.reserve(column_types_.size());
  for (std::size_t j = 0; j < column_types_.size(); ++j) {
    PyObject* cell = get_cell(j);
    if (cell == nullptr) return false;
    if (column_types_[j] == ColumnType::vector_element) {
      if (!append_vector(cell, element_counts_[j], item.numbers)) return false;
      continue;
    }
    const bool is_number = column_types_[j] == ColumnType::number;
    if (!(is_number ? read_number(cell, item.numbers.emplace_back())
                    : read_string_feature(cell, item.string_features.emplace_back()))) {
      return false;
    }
    if (j == context_index_) item.context = item.string_features.back();
  }
  if (!has_id) return true;
  PyObject* id = get_cell(column_types_.size());
  return id != nullptr && read_string_feature(id, item.id);
}

bool DirectItemReader::try_read_item(nb::handle row, Item& item, bool has_trailing_id) const {
  PyObject* cells = row.ptr();
  if (!supports_schema_) return false;
  if (PyDict_CheckExact(cells)) {
    return read_cells([&](std::size_t j) { return PyDict_GetItem(cells, keys_[j].ptr()); },
                      keys_.size() > column_types_.size(), item);
  }
  if (PyUnicode_Check(cells))
    return column_types_.size() == 1 && read_cells([&](std::size_t) { return cells; }, false, item);
  if (!PyTuple_CheckExact(cells) && !PyList_CheckExact(cells)) return false;
  return nb::len(row) == column_types_.size() + (has_trailing_id ? 1 : 0) &&
         read_cells([&](std::size_t j) { return PySequence_Fast_ITEMS(cells)[j]; }, has_trailing_id, item);
}

}  // namespace askwhen::python
