#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <string_view>

#include "askwhen/learner.h"

namespace askwhen::python {

namespace nb = nanobind;

/// nanobind converts arrays of other types or layouts to this one.
using InputMatrix = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using OutputArray = nb::ndarray<nb::numpy, double>;

/// Returns whether `value` is a NumPy array, and not a subclass such as a masked array.
inline bool is_plain_array(nb::handle value) {
  return std::string_view(Py_TYPE(value.ptr())->tp_name) == "numpy.ndarray";
}

inline Matrix copy_to_matrix(const InputMatrix& rows) {
  Matrix matrix(rows.shape(0), rows.shape(1));
  std::copy_n(rows.data(), rows.size(), matrix.get_elements().begin());
  return matrix;
}

/// Returns a NumPy array that owns `storage`, whose elements start at `get_data(storage)`.
template <class Storage, class Element>
nb::ndarray<nb::numpy, Element> make_owning_array(Storage storage, std::initializer_list<std::size_t> shape,
                                                  Element* (*get_data)(Storage&)) {
  auto* heap_storage = new Storage(std::move(storage));
  const nb::capsule owner(heap_storage, [](void* pointer) noexcept { delete static_cast<Storage*>(pointer); });
  return {get_data(*heap_storage), shape, owner};
}

template <class Element>
nb::ndarray<nb::numpy, Element> make_array(std::vector<Element> elements) {
  const std::size_t size = elements.size();
  return make_owning_array(std::move(elements), {size}, +[](std::vector<Element>& storage) { return storage.data(); });
}

inline OutputArray make_array(Matrix matrix) {
  const std::size_t row_count = matrix.get_row_count();
  const std::size_t column_count = matrix.get_column_count();
  return make_owning_array(
      std::move(matrix), {row_count, column_count}, +[](Matrix& storage) { return storage.get_elements().data(); });
}

/// Calls `function` with the GIL released.
template <class Function>
auto run_without_gil(Function function) {
  const nb::gil_scoped_release release;
  return function();
}

/// The Python handle of a problem.
struct Solver {
  ProblemPointer problem;
};

/// A chunk of a table's items. Refilling the chunk reuses its storage.
struct ItemChunk {
  std::vector<Item> items;
};

void bind_problem(nb::module_& module);
void bind_items(nb::module_& module);
void bind_learner(nb::module_& module);
void bind_study(nb::module_& module);
void bind_pool_partitions(nb::module_& module);

}  // namespace askwhen::python
